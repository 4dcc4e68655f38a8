// Jobs in a line each.
import { site } from "./api.js";
import { duration, isForeseen, MINUTE, moment, resources, timeLimit } from "./format.js";
import { el, link } from "./html.js";
import { badge, table, twoLines } from "./components.js";
import { t } from "./i18n.js";

/** @type {Record<string, [text: string, tone: string]>} */
const STATES = {
  PENDING: [t("Waiting"), "warning"],
  RUNNING: [t("Running"), "good"],
  COMPLETING: [t("Stopping"), "info"],
  COMPLETED: [t("Completed"), "info"],
  FAILED: [t("Failed"), "bad"],
  CANCELLED: [t("Cancelled"), ""],
  TIMEOUT: [t("Out of time"), "bad"],
  OUT_OF_MEMORY: [t("Out of memory"), "bad"],
  NODE_FAIL: [t("Node failed"), "bad"],
  PREEMPTED: [t("Preempted"), "bad"],
  REQUEUED: [t("Requeued"), ""],
  DEADLINE: [t("Missed its deadline"), "bad"],
};

/** Slurm's words; the first that fits. @type {[RegExp, string][]} */
const REASONS = [
  [/^Resources|May be reserved/, t("The hardware is busy")],
  [/^Priority/, t("Others are ahead")],
  [/^JobHeldUser/, t("Held by its owner")],
  [/^JobHeldAdmin/, t("Held by an admin")],
  [/^BeginTime/, t("Not yet due")],
  [/^DependencyNever/, t("Its dependency failed")],
  [/^Dependency/, t("Depends on another job")],
  [/^JobArrayTaskLimit/, t("Its array is at its limit")],
  [/^PartitionDown/, t("Its partition is down")],
  [/maintenance/, t("Maintenance")],
  [/^ReqNodeNotAvail/, t("The hardware is unavailable")],
  [/^QOSGrpBillingMinutes/, t("Not enough quota")],
  [/^Reservation/, t("Waits for its reservation")],
  [/^QOSMax.*PerUser/, t("Its owner is at a cap")],
  [/^(Invalid|QOSMaxWall|Partition)/, t("The policy no longer allows it")],
  [/^(Assoc|QOS|Max)/, t("At a limit of Slurm's")],
  [/^None/, ""],
];

/** @param {Job} job */
export const stateOf = ({ state }) => badge(...(STATES[state] ?? [state]));

/** @param {Job} job */
const reasonOf = ({ reason }) => REASONS.find(([pattern]) => pattern.test(reason))?.[1] ?? reason;

/** The tasks of an array that wait go by its id. @param {string | number} label */
export const jobAddress = (label) => `/jobs/${`${label}`.replace(/_\[.*/, "")}`;

/** @param {string | number} label */
export const jobLink = (label) => link(jobAddress(label), label);

/** @param {Job} job */
export const until = ({ start_time: start, time_limit_seconds: limit }) =>
  start && limit ? t("until {time} at the latest", { time: moment(start + limit) }) : t("no limit");

/** @param {Forecast} forecast @returns {[likely: string, range: string]} */
export function describeStart({ p10, p50, p90 }) {
  if (isForeseen(p90) && p90 <= site.now + MINUTE) return [t("within a minute"), ""];
  const [early, late] = [moment(p10), moment(p90)];
  const range = isForeseen(p90) ? `${early} – ${late}` : t("{time} or later", { time: early });
  return [t("about {time}", { time: moment(p50) }), early === late ? "" : range];
}

/** @param {Job} job */
function timesOf(job) {
  const { start_time: start, end_time: end, forecast } = job;
  if (end) return twoLines(t("Ended {time}", { time: moment(end) }), start && duration(end - start));
  if (start) return twoLines(t("Has run {duration}", { duration: duration(site.now - start) }), until(job));
  if (!forecast) return el("span.quiet", t("No forecast"));
  const [likely, range] = describeStart(forecast);
  return twoLines(t("Starts {when}", { when: likely }), range);
}

/** @param {Job[]} jobs */
export const jobTable = (jobs) =>
  el(
    ".jobs",
    table(jobs, [
      [t("Job"), (job) => twoLines(link(jobAddress(job.label), job.name), job.label), "name"],
      [
        t("User"),
        (job) =>
          twoLines(
            el("span", { class: job.user === site.session.user ? "mine" : "" }, job.user),
            job.account,
          ),
      ],
      [t("Asks for"), (job) => twoLines(resources(job), timeLimit(job.time_limit_seconds))],
      [t("State"), (job) => twoLines(stateOf(job), job.state === "PENDING" && reasonOf(job))],
      [t("When"), timesOf],
    ]),
  );
