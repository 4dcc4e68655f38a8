// Use and waits by group and period, demand, the forecasts' record, and next year's shares.
import { argument, go, here, withQuery } from "./address.js";
import { isPrivate, site } from "./api.js";
import { chart } from "./chart.js";
import { dateOf, DAY, day, dayNumber, daysAfter, duration, number, percent } from "./format.js";
import { input, valuesOf } from "./forms.js";
import { el, link } from "./html.js";
import { card, columns, empty, heading, meter, useApi, stat, switcher, table } from "./components.js";
import { t } from "./i18n.js";

const DEFAULT_DAYS = 30;
const MAX_ROWS = 50;

/** @type {Record<Grouping, string>} */
const GROUPINGS = { account: t("Group"), user: t("User"), qos: "QoS", month: t("Month") };

function query() {
  const by = Object.keys(GROUPINGS).find((key) => key === argument("by")) ?? "account";
  const today = dateOf(site.now);
  return {
    by,
    from: argument("from") ?? daysAfter(today, 1 - DEFAULT_DAYS),
    to: argument("to") ?? today,
    account: argument("account"),
  };
}

function filters() {
  const { by, from, to, account } = query();
  const onSubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    go(here(valuesOf(/** @type {HTMLFormElement} */ (event.target))));
  };
  return el(
    "form.filters",
    { onSubmit, key: from + to },
    switcher(
      t("Rows"),
      Object.entries(GROUPINGS).map(([key, text]) => [text, here({ by: key }), key === by]),
    ),
    account && el("a.button", { href: here({ account: null }), title: t("Everyone") }, `${account} ×`),
    input(t("First day"), "from", { type: "date", required: true, defaultValue: from }),
    input(t("Last day"), "to", { type: "date", required: true, defaultValue: to }),
    el("button", t("Show")),
  );
}

/** @param {UseReport} report */
function useAndWaits({ by, rows, total }) {
  if (!rows.length) return el(".card", empty(t("No job ran in this period")));
  const shown = rows.slice(0, MAX_ROWS);
  const most = Math.max(...shown.map((row) => row.charge));
  /** @type {[string, (row: UseReport["rows"][0]) => View, string]} */
  const name = [
    GROUPINGS[by],
    (row) =>
      by === "month"
        ? day(`${row.month}-01`, { month: "long", year: "numeric" })
        : by === "account"
          ? link(here({ by: "user", account: row.account }), row.account)
          : row[by],
    "name",
  ];
  const use = table(shown, [
    name,
    [
      t("Part of the charge"),
      (row) => el(".bar", meter(row.charge / most), percent(row.charge / total.charge || 0)),
    ],
    [t("Jobs"), (row) => number(row.jobs), "figure"],
    [t("GPU-hours"), (row) => number(row.reserved_gpu_hours), "figure"],
    [t("GPUs busy"), (row) => percent(row.gpu_efficiency), "figure"],
    [t("CPU-hours"), (row) => number(row.reserved_cpu_hours), "figure"],
    [t("CPUs busy"), (row) => percent(row.cpu_efficiency), "figure"],
  ]);
  const longest = Math.max(...shown.map((row) => row.mean_wait_seconds ?? 0));
  const waits = table(shown, [
    name,
    [
      t("Mean wait"),
      (row) =>
        el(".bar.wide", meter((row.mean_wait_seconds ?? 0) / longest), duration(row.mean_wait_seconds)),
    ],
    [t("Half within"), (row) => duration(row.median_wait_seconds), "figure"],
    [t("9 in 10 within"), (row) => duration(row.p90_wait_seconds), "figure"],
  ]);
  const lead =
    rows.length > MAX_ROWS &&
    t("The first {n} of {all}; the CSV has them all.", { n: MAX_ROWS, all: number(rows.length) });
  return [
    el(
      ".stats",
      stat(t("Jobs"), number(total.jobs)),
      stat(t("GPU-hours"), number(total.reserved_gpu_hours)),
      stat(t("GPUs busy"), percent(total.gpu_efficiency)),
      stat(t("CPU-hours"), number(total.reserved_cpu_hours)),
      stat(t("Mean wait"), duration(total.mean_wait_seconds)),
    ),
    card(t("Use"), use, { lead }),
    card(t("Waits"), waits, { lead: t("From when a job could start until it did.") }),
  ];
}

/** @param {UseReport} report */
function demand({ capacity: { gpus, cpus } }) {
  const { capacity = 0, months = [], projection = [] } = (gpus?.capacity ? gpus : cpus) ?? {};
  /** Noon is in the same month in any time zone. @param {Demand[]} list @param {"demand" | "low" | "high"} key @returns {[number, number | null][]} */
  const pointsOf = (list, key) =>
    list.map((it) => [(dayNumber(`${it.month}-01`) + 0.5) * DAY, it[key] ?? it.demand]);
  if (months.length < 2) return empty(t("There is no history yet"));
  const ahead = [...months.slice(-1), ...projection];
  const title = gpus?.capacity
    ? t("How many GPUs were wanted at once, on average, in each month.")
    : t("How many CPUs were wanted at once, on average, in each month.");
  const projected = [
    { label: t("Projected"), points: pointsOf(ahead, "demand"), colour: "--accent", isDashed: true },
    { label: t("Low"), points: pointsOf(ahead, "low"), colour: "--faint", isDashed: true },
    { label: t("High"), points: pointsOf(ahead, "high"), colour: "--faint", isDashed: true },
  ];
  const lines = [
    { label: t("Demand"), points: pointsOf(months, "demand") },
    ...(projection.length ? projected : []),
  ];
  return [
    el("p.quiet", title),
    chart({ title, lines, format: number, isMonthly: true, rule: { label: t("Capacity"), value: capacity } }),
  ];
}

/** @param {Accuracy} accuracy */
function record(accuracy) {
  const { under_10_minutes: short, under_2_hours: middling, longer } = accuracy.by_forecast_wait;
  /** @type {[string, Score][]} */
  const rows = [
    [t("Under 10 minutes"), short],
    [t("Under 2 hours"), middling],
    [t("Longer"), longer],
    [t("All"), accuracy],
  ];
  if (!accuracy.jobs) return empty(t("No forecast can be checked yet"));
  return table(rows, [
    [t("Forecast wait"), ([name]) => name, "name"],
    [t("Jobs"), ([, score]) => number(score.jobs), "figure"],
    [t("In the range"), ([, score]) => percent(score.hit_rate), "figure"],
    [t("Not after it"), ([, score]) => percent(score.p90_coverage), "figure"],
    [t("Mean error"), ([, score]) => duration(score.mae_s), "figure"],
  ]);
}

/** @param {Proposal} proposal */
function yearlyShares({ year, accounts, policy_weights: weights }) {
  const most = Math.max(...accounts.map(({ fraction }) => fraction));
  return [
    el(
      "p.quiet",
      t(
        "For {year}, by staff ({staff}), past use ({use}) and funded hardware ({funded}). An admin approves it.",
        {
          year,
          staff: percent(weights.staff),
          use: percent(weights.past_usage),
          funded: percent(weights.funded_hardware),
        },
      ),
    ),
    table(accounts, [
      [t("Group"), ({ account }) => account, "name"],
      [t("Staff"), ({ fractions }) => percent(fractions?.staff), "figure"],
      [t("Past use"), ({ fractions }) => percent(fractions?.past_usage), "figure"],
      [t("Funded hardware"), ({ fractions }) => percent(fractions?.funded_hardware), "figure"],
      [t("Today"), (row) => percent(row.current_fraction, 1), "figure"],
      [t("Proposed"), ({ fraction }) => el(".bar", meter(fraction / most), percent(fraction, 1))],
    ]),
  ];
}

/** @returns {Page} */
export function reportsPage() {
  const title = t("Reports");
  const download = (/** @type {string} */ text, by = query().by) =>
    el("a.button", { href: withQuery("/api/v1/report.csv", { ...query(), by }) }, text);
  const accuracy = card(t("Forecast accuracy"), useApi("forecast", record), {
    lead: t("The aim is 80% in the range, and 90% not after it."),
  });
  const body = [
    heading(
      title,
      t("Who used the machine, how well, and how long they waited."),
      download(t("Download CSV")),
      download(t("Every job, as CSV"), "job"),
    ),
    filters(),
    useApi(withQuery("report", query()), useAndWaits),
    columns(
      !isPrivate("jobs") && !isPrivate("usage") && card(t("Demand"), useApi("report?by=month", demand)),
      accuracy,
    ),
    !isPrivate("usage") &&
      !isPrivate("accounts") &&
      card(t("Yearly share proposal"), useApi("shares/proposal", yearlyShares)),
  ];
  return { title, body };
}
