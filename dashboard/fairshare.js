// Who is entitled to what, who has used what, and the factor that results.
import { argument, here, withQuery } from "./address.js";
import { site } from "./api.js";
import { chart } from "./chart.js";
import { dateOf, DAY, day, duration, factor, number, percent } from "./format.js";
import { el } from "./html.js";
import { TERMS } from "./job-wait.js";
import { card, columns, empty, heading, useApi, switcher } from "./components.js";
import { bars, isMe, isOpen, visibleRows } from "./share-tree.js";
import { t } from "./i18n.js";

const EVEN = { label: t("Exactly one's share"), value: 0.5 };
const MAX_LINES = 8;
const DEFAULT_DAYS = 30;

/** @param {Recovery} recovery @param {Fairshare} report */
function myFactor({ account, time, points }, { associations }) {
  const me = associations.find((row) => isMe(row) && row.account === account);
  const recoveryText =
    (me?.factor ?? 0) >= EVEN.value
      ? t("That is at or above 0.5, so there is nothing to recover.")
      : time
        ? t("If you stop now and the others go on, it is back at 0.5 in about {duration}, on {date}.", {
            duration: duration(time - site.now),
            date: day(dateOf(time)),
          })
        : t("Stopping would not bring it back to 0.5 by itself; that depends on the others.");
  const line = {
    label: t("If you stop now"),
    colour: "--accent",
    points: points.map((point) => /** @type {[number, number]} */ ([point.time, point.factor])),
  };
  const lead = t("Your share is {share}, and your recent use {use}.", {
    share: percent(me?.share),
    use: percent(me?.usage_fraction),
  });
  return card(t("Your factor in {account}", { account }), [
    el(".headline", el("strong.mine", factor(me?.factor)), el("p", lead, " ", recoveryText)),
    chart({ title: line.label, lines: [line], format: factor, rule: EVEN, top: 1, height: 130 }),
  ]);
}

/** @param {Fairshare} report */
function explanation({ algorithm, billing, weights, half_life_seconds: halfLife }) {
  const terms = TERMS.flatMap(([key, name]) => (weights?.[key] ? [`${name} × ${number(weights[key])}`] : []));
  const points = [
    t(
      "Jobs are charged for what they hold. Each hour, a GPU costs {gpu} points, a CPU {cpu}, and 1G of memory {memory}.",
      { gpu: number(billing.gpu, 3), cpu: number(billing.cpu, 3), memory: number(billing.memory_gb, 3) },
    ),
    billing.rule === "MAX_TRES" && t("A job pays only for the most expensive of its GPUs, CPUs and memory."),
    billing.rule === "MAX_TRES_GRES" &&
      t("A job pays for its GPUs, and for the more expensive of its CPUs and memory."),
    t("Use fades: after {duration} it counts half.", { duration: duration(halfLife) }),
    algorithm === "fair_tree"
      ? t("The factor is a rank: members of the group that has used least of its share come first, with 1.")
      : t(
          "The factor compares recent use with the share. It is 0.5 for exactly one's share, nearer 1 for less, and nearer 0 for more. Your group's use counts too.",
        ),
    algorithm === "group_first" &&
      t(
        "Groups are compared first, and then their members. The next 6 hours of each running job count as used, and use over one's share while others wait counts for months.",
      ),
    weights
      ? t("Waiting jobs go by priority: {terms}.", { terms: terms.join(" + ") })
      : t("Here jobs start in order of arrival, whatever the factor."),
    t("The factor only orders the queue; it forbids nothing."),
  ];
  return card(
    t("How it works"),
    el(
      "ul.points",
      points.map((text) => text && el("li", text)),
    ),
  );
}

/**
 * An open group is replaced by its members. So is any group under Fair Tree, where it has no factor.
 * @param {Association[]} all @param {keyof ShareValues} key
 */
function othersIn(all, key) {
  const shown = visibleRows(all).filter((row) => !isOpen(row));
  const rows = shown.some((row) => row[key] === null) ? all.filter((row) => row.user && row.share) : shown;
  return rows.filter((row) => !isMe(row));
}

/** @param {ShareHistory} history @param {Association[]} all @param {keyof ShareValues} key @param {string} title */
function timeChart({ associations }, all, key, title) {
  const others = othersIn(all, key);
  const heaviest = others.toSorted((a, b) => b.usage_fraction - a.usage_fraction).slice(0, MAX_LINES);
  // The reader's lines come last, so that they are drawn on top.
  const rows = [
    ...others.filter((row) => heaviest.includes(row)),
    ...all.filter((row) => isMe(row) && row.share),
  ];
  /** @type {import("./chart.js").Line[]} */
  const lines = rows.map((row) => ({
    label: row.user ? `${row.user} (${row.account})` : row.account,
    colour: isMe(row) ? "--accent" : undefined,
    points: (
      associations.find(({ account, user }) => account === row.account && user === row.user)?.points ?? []
    ).map((point) => [point.time, point[key]]),
  }));
  if (!lines.some(({ points }) => points.length > 1)) return empty(t("There is no history yet"));
  const scale = key === "factor" ? { format: factor, rule: EVEN, top: 1 } : { format: percent };
  return [
    chart({ title, lines, height: 280, ...scale }),
    others.length > MAX_LINES &&
      el(
        "p.quiet",
        t("Of {n} lines, these are yours and those with the most recent use.", {
          n: others.length + rows.length - MAX_LINES,
        }),
      ),
  ];
}

/** @param {Association[]} associations */
function overTime(associations) {
  /** @type {[keyof ShareValues, string][]} */
  const measures = [
    ["factor", t("Factor")],
    ["share", t("Entitlement")],
    ["usage_fraction", t("Recent use")],
  ];
  const [key, title] = measures.find(([name]) => name === argument("chart")) ?? measures[0];
  const spans = [7, DEFAULT_DAYS, 90, 365];
  const days = spans.find((n) => `${n}` === argument("days")) ?? DEFAULT_DAYS;
  const action = el(
    ".actions",
    switcher(
      t("Measure"),
      measures.map(([name, text]) => [text, here({ chart: name }), name === key]),
    ),
    switcher(
      t("Period"),
      spans.map((n) => [t("{n} days", { n }), here({ days: n }), n === days]),
    ),
  );
  const path = withQuery("fairshare/history", { from: dateOf(site.now - days * DAY) });
  const draw = (/** @type {ShareHistory} */ history) => timeChart(history, associations, key, title);
  return card(t("Over time"), useApi(path, draw), { action });
}

/** @param {Fairshare} report */
function sharesView(report) {
  const rows = visibleRows(report.associations);
  const top = Math.max(...rows.flatMap((row) => [row.share, row.usage_fraction]));
  const present = el(
    ".columns.three",
    card(t("Entitlement"), bars(rows, "share", percent, top), {
      lead: t("Each one's share of the machine. A group opens into its members."),
    }),
    card(t("Recent use"), bars(rows, "usage_fraction", percent, top), {
      lead: t("Each one's part of all the recent use, on the same scale."),
    }),
    card(t("Factor"), bars(rows, "factor", factor, 1), {
      lead: t("The higher, the sooner one's jobs start. The line is 0.5."),
    }),
  );
  return [
    columns(
      report.recovery.map((recovery) => myFactor(recovery, report)),
      explanation(report),
    ),
    rows.length ? [present, overTime(report.associations)] : el(".card", empty(t("Nobody has a share yet"))),
  ];
}

/** @returns {Page} */
export function fairsharePage() {
  const title = t("Fair-share");
  return {
    title,
    body: [
      heading(title, t("Whoever has recently used less of their share goes first.")),
      useApi("fairshare", sharesView),
    ],
  };
}
