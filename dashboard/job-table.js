// A table with one row for each job.
import { site } from "./api.js";
import { duration, moment, resources, timeLimit } from "./format.js";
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

/** @param {Job} job */
export const stateOf = ({ state }) => badge(...(STATES[state] ?? [state]));

/** An array's waiting tasks use the array's id. @param {string | number} label */
export const jobAddress = (label) => `/jobs/${`${label}`.replace(/_\[.*/, "")}`;

/** @param {string | number} label */
export const jobLink = (label) => link(jobAddress(label), label);

/** @param {Job} job */
export const until = ({ start_time: start, time_limit_seconds: limit }) =>
  start && limit ? t("until {time} at the latest", { time: moment(start + limit) }) : t("no limit");

/** @param {Job} job */
function timesOf(job) {
  const { start_time: start, end_time: end, forecast } = job;
  if (end) return twoLines(t("Ended {time}", { time: moment(end) }), start && duration(end - start));
  if (start) return twoLines(t("Has run {duration}", { duration: duration(site.now - start) }), until(job));
  return el("div", { class: forecast ? "" : "quiet" }, job.start_text);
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
      [t("State"), (job) => twoLines(stateOf(job), job.reason_text)],
      [t("When"), timesOf],
    ]),
  );
