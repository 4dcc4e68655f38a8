// What is in a job's way, in words. src/client/wait_text.c says the same at a terminal.
import { site } from "./api.js";
import { amount, moment, number, resources, size } from "./format.js";
import { el, link } from "./html.js";
import { jobLink } from "./job-table.js";
import { describePause } from "./overview.js";
import { sentence } from "./components.js";
import { rich, t } from "./i18n.js";

/** @param {Blocker} blocker */
function relief({ label, stuck, time }) {
  if (!label) return null;
  const values = { job: jobLink(label), time: moment(time) };
  if (stuck)
    return rich("Job {job} cannot be killed, and keeps its hardware until an admin clears it.", values);
  return time
    ? rich("Job {job} frees enough by {time}.", values)
    : rich("Job {job} frees enough when it ends, but has no time limit.", values);
}

/** @param {Blocker} blocker @param {Job} job */
function shortage(blocker, { user, qos }) {
  const of = (/** @type {number} */ count) => amount(blocker.resource, count);
  const values = {
    user,
    qos,
    used: (blocker.resource.startsWith("memory") ? size : number)(blocker.in_use),
    limit: of(blocker.limit),
    needed: of(blocker.needed),
    kept: of(blocker.kept),
  };
  const text =
    blocker.kind === "cap"
      ? t("QoS {qos} allows each user {limit}. {user} is using {used}, and this needs {needed}.", values)
      : blocker.kind === "hardware"
        ? t("Running jobs hold {used} of {limit}, and this needs {needed}.", values)
        : t("It must leave {kept} for the GPUs that stay free, and it needs {needed}.", values);
  return [text, " ", relief(blocker)];
}

/** @param {Blocker} blocker */
function dependency({ parent, condition, failed, dead_end: deadEnd, one_is_enough: hasOthers }) {
  const values = {
    job: parent ? jobLink(parent.label) : "?",
    condition: el("code", condition),
    other: deadEnd && jobLink(deadEnd.label),
  };
  const text = failed
    ? rich("It depends on job {job} with {condition}, which can no longer be met.", values)
    : deadEnd
      ? rich("It waits for job {job} in vain: the dependency of job {other} can never be met.", values)
      : rich("It depends on job {job} with {condition}.", values);
  return [text, hasOthers && ` ${t("Any one of its conditions is enough.")}`];
}

/** @param {Blocker} blocker */
function quota(blocker) {
  const left = Math.max(blocker.limit_gpu_hours - blocker.used_gpu_hours - blocker.held_gpu_hours, 0);
  return [
    t("It could use {needed} GPU-hours, and {left} are left of the quota.", {
      needed: number(blocker.needed_gpu_hours),
      left: number(left),
    }),
    " ",
    blocker.needs_top_up
      ? t("It needs a shorter time limit, or a top-up from an admin.")
      : t("Running jobs give back what they do not use."),
  ];
}

/** @param {Blocker} blocker @param {Job} job */
function reservation({ kind, reservation: it }, job) {
  const about = link(`/reservations/${it.id}`, it.purpose);
  const values = {
    about,
    group: it.group,
    what: resources(it),
    start: moment(it.start_time),
    end: moment(it.end_time),
  };
  if (it.maintenance) return rich("Maintenance from {start} to {end}: {about}", values);
  if (kind === "reserved")
    return rich("The reservation {about}, of {group}, holds {what} from {start} to {end}.", values);
  if (it.state !== "active")
    return rich("It waits for the reservation {about}, which begins {start}.", values);
  return site.now + (job.time_limit_seconds ?? Infinity) + 60 > it.end_time
    ? rich("It could outlast the reservation {about}, which ends {end}.", values)
    : rich("Too little of the reservation {about} is free.", values);
}

/** @param {Blocker} blocker @param {Job} job @returns {View} */
export function describeBlocker(blocker, job) {
  const other = {
    job: blocker.label && jobLink(blocker.label),
    user: blocker.user,
    time: moment(blocker.time),
  };
  if (blocker.resource) return shortage(blocker, job);
  if (blocker.reservation) return reservation(blocker, job);
  switch (blocker.kind) {
    case "held":
      return job.reason === "JobHeldAdmin"
        ? t("An admin has held it.")
        : rich("It is held; {command} lets it start.", {
            command: el("code", `scontrol release ${job.label}`),
          });
    case "begin":
      return rich("It is not to begin before {time}.", other);
    case "dependency":
      return dependency(blocker);
    case "throttle":
      return t("Its array may run only {n} at once.", { n: blocker.limit });
    case "drained":
      return describePause(t("The node has been drained"), blocker.pause);
    case "gpu_withheld":
      return describePause(t("A GPU that it needs has been withheld"), blocker.pause);
    case "partition_down":
      return describePause(t("Partition {name} has been down", { name: job.partition }), blocker.pause);
    case "quota":
      return quota(blocker);
    case "cap_held":
      return rich("It would take the room under the caps that the earlier job {job} needs.", other);
    case "planned":
      return rich(
        "What is free is kept for job {job} of {user}, which is ahead and starts by {time}.",
        other,
      );
    case "no_backfill":
      return rich("Jobs start strictly in order here, and job {job} of {user} is first.", other);
    case "slurm":
      return blocker.message;
    case "private":
      return blocker.maintenance
        ? t("There is maintenance, and Slurm keeps its details private.")
        : t("A job, a reservation or a node that Slurm keeps private is in its way.");
    case "owner":
      return sentence(blocker.message);
    case "scattered":
      return t("Enough is free in all, but not together on the nodes that it may use.");
    default:
      return `${t("The policy no longer allows it")}. ${sentence(blocker.message)}`;
  }
}
