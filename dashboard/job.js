import { ask, site } from "./api.js";
import { moment, resources, timeLimit } from "./format.js";
import { action } from "./forms.js";
import { el, link } from "./html.js";
import { stateOf } from "./job-table.js";
import { useOf } from "./job-use.js";
import { waitOf } from "./job-wait.js";
import { facts, heading, useApi, note, sentence } from "./components.js";
import { language, t } from "./i18n.js";

/** The page of an array cancels all of it. @param {string} id @param {Job} job */
function cancel(id, job) {
  if (job.end_time || !(site.session.admin || job.user === site.session.user)) return null;
  const isArray = job.label.startsWith(`${id}_`);
  return action(t("Cancel the job"), {
    title: t("Cancel job {id}?", { id }),
    text: isArray
      ? t("This cancels every task of the array, running ones too.")
      : t("This cannot be undone."),
    verb: t("Cancel the job"),
    isDestructive: true,
    path: `jobs/${id}/cancel`,
  });
}

/** @param {Why} why */
const details = ({ job, outcome }) =>
  facts([
    [t("User"), link(`/jobs?user=${encodeURIComponent(job.user)}`, job.user)],
    [t("Account"), job.account],
    [t("Asks for"), resources(job)],
    [t("Time limit"), timeLimit(job.time_limit_seconds)],
    [t("Partition"), job.partition],
    ["QoS", job.qos],
    [t("Reservation"), job.reservation && link(`/reservations/${job.reservation}`, job.reservation)],
    [t("Submitted"), moment(job.submit_time)],
    [t("Started"), job.start_time && moment(job.start_time)],
    [t("Ended"), job.end_time && moment(job.end_time)],
    [
      outcome?.signal ? t("Signal") : t("Exit code"),
      outcome && job.start_time && `${outcome.signal || outcome.exit_code}`,
    ],
  ]);

/** @param {string} id @returns {Page} */
export function jobPage(id) {
  const path = `jobs/${id}/why?language=${language}`;
  /** @type {Job | undefined} */
  const job = ask(path).data?.job;
  const title = t("Job {id}", { id: job?.label ?? id });
  const draw = (/** @type {Why} */ why) => [
    [why.job.notice, why.outcome?.failure].map((text) => text && note("warning", sentence(text))),
    el(".card", details(why)),
    why.sentences ? waitOf(why, why.sentences) : why.job.start_time && useApi(`jobs/${why.job.label}`, useOf),
  ];
  const head = job ? heading([job.name, " ", stateOf(job)], title, cancel(id, job)) : heading(title, null);
  return { title, body: [head, useApi(path, draw)] };
}
