// Why a job waits, for how long, and its priority factor by factor.
import { isPrivate, site } from "./api.js";
import { describeBlocker } from "./blockers.js";
import { amount, duration, factor, isForeseen, moment, number } from "./format.js";
import { el, link } from "./html.js";
import { describeStart, jobLink } from "./job-table.js";
import { card, columns, empty, meter, note, table, twoLines, width } from "./components.js";
import { rich, t } from "./i18n.js";

const MOST_RIVALS = 8;

/** @type {Record<string, string>} */
const LEADS = {
  promise: t("A promised start, after a long wait"),
  fairshare: t("Less recent use"),
  age: t("A longer wait"),
  qos: t("A QoS of higher priority"),
  size: t("A larger size"),
  nice: t("A lower nice value"),
};

/** @type {[keyof Factors, string][]} */
export const TERMS = [
  ["fairshare", t("Fair-share")],
  ["age", t("Time waited")],
  ["qos", "QoS"],
  ["size", t("Size")],
];

/** From now to a little past the range. @param {Forecast} forecast */
function timeline({ p10, p50, p90 }) {
  const place = (/** @type {number} */ time) => (time - site.now) / ((p90 - site.now) * 1.15);
  return el(
    ".timeline",
    { "aria-hidden": true },
    el("i", { style: { left: width(place(p10)), right: width(1 - place(p90)) } }),
    el("b", { style: { left: width(place(p50)) } }),
    el("small.quiet", t("now")),
  );
}

/** @param {Why} why */
function nextPromise({ promise, unlimited_jobs: unlimited }) {
  if (unlimited?.length)
    return t("It waits for a job with no time limit, so later jobs may start before it.");
  if (promise?.held_by)
    return rich("Its group holds one promised start at a time, and job {job} has that now.", {
      job: jobLink(promise.held_by.label),
    });
  if (!promise?.due || promise.due <= site.now) return null;
  return t("If it still waits at {time}, it can get a start that cannot slip.", {
    time: moment(promise.due),
  });
}

/** @param {Why} why */
function outlook(why) {
  const { job, blockers, forecast, promise, can_never_start: isHopeless } = why;
  if (isHopeless) return note("bad", t("As things are, it can never start."));
  if (!forecast && blockers?.[0]?.kind === "slurm") return empty(t("No forecast"));
  if (!forecast) return empty(t("No forecast"), t("Its start depends on someone's decision."));
  const [likely, range] = describeStart(forecast);
  const planned = job.planned_start;
  const isKept = promise?.start && planned && planned <= promise.start + 60;
  return [
    el("p.large", t("Starts {when}", { when: likely })),
    range && isForeseen(forecast.p90) && timeline(forecast),
    range &&
      el(
        "p",
        t("8 times in 10: {range}.", { range }),
        forecast.first_guess && ` ${t("This is a first guess.")}`,
      ),
    isKept
      ? el("p", t("It is promised a start by {time}.", { time: moment(promise.start) }))
      : isForeseen(planned) &&
        !isPrivate("jobs") &&
        (why.ahead ?? []).every(({ jobs }) => jobs <= 1) &&
        el(
          "p.quiet",
          t("If every job runs to its limit, and none of higher priority comes, it starts by {time}.", {
            time: moment(planned),
          }),
        ),
    !promise?.start && el("p.quiet", nextPromise(why)),
  ];
}

/** @param {Why} why */
function obstacles({ job, blockers = [], would_start_now: fits }) {
  const smaller = Object.entries(fits ?? {}).flatMap(([key, most]) =>
    most ? [key === "time_limit_seconds" ? duration(most) : amount(key, most)] : [],
  );
  return [
    blockers.length
      ? el(
          "ul.points",
          blockers.map((blocker) => el("li", describeBlocker(blocker, job))),
        )
      : el("p", t("Nothing is in its way.")),
    smaller.map((what) => note("good", t("Submitted with at most {what}, it would fit now.", { what }))),
  ];
}

/** @param {Priority} priority @param {Job} job */
function breakdown({ factors, weights, nice }, job) {
  const terms = TERMS.filter(([key]) => weights[key] > 0);
  const body = table(terms, [
    [t("Term"), ([key, name]) => (key === "fairshare" ? link("/fairshare", name) : name), "name"],
    [t("Factor"), ([key]) => el(".bar", meter(factors[key]), factor(factors[key]))],
    [t("Weight"), ([key]) => number(weights[key]), "figure"],
    [t("Points"), ([key]) => number(weights[key] * factors[key], 0), "figure"],
  ]);
  const lead = t("Each factor times its weight, in all {n}.", { n: number(job.priority, 0) });
  return card(t("Priority"), body, {
    lead: [lead, nice !== 0 && ` ${t("Its nice value takes off {n}.", { n: number(nice) })}`],
  });
}

/** @param {Rival} rival */
function jobsOf({ first, jobs }) {
  const more = jobs - (first.array_tasks ?? 1);
  return [jobLink(first.label), more > 0 && ` + ${number(more)}`];
}

/** @param {Rival[]} ahead */
function rivals(ahead) {
  const untold = ahead.slice(MOST_RIVALS).reduce((sum, { jobs }) => sum + jobs, 0);
  const body = table(ahead.slice(0, MOST_RIVALS), [
    [t("User"), ({ first }) => twoLines(first.user, first.account), "name"],
    [t("Jobs"), jobsOf],
    [
      t("Because of"),
      ({ because, first }) =>
        twoLines(LEADS[because], because === "fairshare" && `${t("Factor")} ${factor(first.fairshare)}`),
    ],
  ]);
  const rest = untold > 0 && el("p.quiet", t("And {jobs} of other users.", { jobs: amount("jobs", untold) }));
  const none = isPrivate("jobs")
    ? t("No job that you may see is ahead of it")
    : t("No waiting job is ahead of it");
  return card(t("Ahead of it"), ahead.length ? [body, rest] : empty(none));
}

/** @param {Why} why */
export const waitOf = (why) => [
  columns(card(t("Why it waits"), obstacles(why)), card(t("When it will start"), outlook(why))),
  columns(why.priority && breakdown(why.priority, why.job), why.ahead && rivals(why.ahead)),
];
