// A summary of the machine: each GPU, my jobs and the queue.
import { withQuery } from "./address.js";
import { ask, isPrivate, site } from "./api.js";
import { moment, number, percent, period, resources, size } from "./format.js";
import { el, link } from "./html.js";
import { jobAddress, jobLink, jobTable, until } from "./job-table.js";
import { badge, card, empty, heading, meter, useApi, note, stat } from "./components.js";
import { language, rich, t } from "./i18n.js";

const SHOWN = 8;
const IDLE = 0.1;

/** @param {string} what @param {Drain} pause */
const describeDrain = (what, { since, user, reason }) =>
  t("{what} since {time}, by {user}: {reason}", { what, time: moment(since), user, reason });

/** @param {Reservation} reservation */
function announce(reservation) {
  const { id, group, purpose, start_time: start, end_time: end } = reservation;
  const about = link(`/reservations/${id}`, purpose);
  return reservation.maintenance
    ? rich("Maintenance from {start} to {end}: {about}", { start: moment(start), end: moment(end), about })
    : rich("{group} has reserved {what}, {period}: {about}", {
        group,
        what: resources({ gpus: reservation.gpus, cpus: reservation.cpus }),
        period: period(reservation),
        about,
      });
}

/** @param {Status} status */
const machineWarnings = ({ nodes, partitions, stuck }) =>
  [
    ...nodes.map(
      ({ name, drained }) => drained && describeDrain(t("{name} has been drained", { name }), drained),
    ),
    ...partitions.map(
      ({ name, down }) => down && describeDrain(t("Partition {name} has been down", { name }), down),
    ),
    ...stuck.map(({ label }) =>
      rich("Job {job} cannot be killed, and keeps its hardware until an admin clears it.", {
        job: jobLink(label),
      }),
    ),
  ].map((text) => text && note("warning", text));

/** @param {Status} status */
function totals({ nodes, running, waiting }) {
  /** @param {string} label @param {keyof Resources} key @param {(value: number) => string} format */
  const inUse = (label, key, format) => {
    const used = nodes.reduce((sum, node) => sum + node.allocated[key], 0);
    const all = nodes.reduce((sum, node) => sum + node.total[key], 0);
    return all > 0 && stat(label, [format(used), el("small.quiet", ` / ${format(all)}`)], meter(used / all));
  };
  return el(
    ".stats",
    inUse(t("GPUs taken"), "gpus", number),
    inUse(t("CPUs taken"), "cpus", number),
    inUse(t("Memory taken"), "memory_bytes", size),
    stat(t("Jobs running"), link("/jobs?state=running", number(running))),
    stat(t("Jobs waiting"), link("/jobs?state=waiting", number(waiting))),
  );
}

/** @param {GpuSample | undefined} sample @param {boolean} isTaken */
function gauge(sample, isTaken) {
  if (!sample || sample.utilisation === null)
    return el(".gauge", meter(0), el("small.quiet", t("Not measured")));
  const { utilisation, memory_bytes: memory, total_memory_bytes: all, watts } = sample;
  return el(
    ".gauge",
    meter(utilisation),
    el(
      "small",
      { class: isTaken && utilisation < IDLE ? "idle" : "" },
      t("{percent} busy", { percent: percent(utilisation) }),
    ),
    el("small.quiet", `${size(memory)} / ${size(all)}`, watts && ` · ${number(watts)} W`),
  );
}

/** @param {Gpu} gpu @param {GpuSample | undefined} sample */
function tile({ index, model, type, job, withheld }, sample) {
  const outsiders = [...new Set(sample?.outsiders.map(({ user }) => user))].join(", ");
  const holder = job?.private
    ? [el("strong", t("Taken")), el("small.quiet", t("By a private job"))]
    : job
      ? [
          el("strong", job.user, el("span.quiet", ` ${job.account}`)),
          link(jobAddress(job.label), job.name),
          el("small.quiet", until(job)),
        ]
      : withheld
        ? [el("strong", t("Withheld")), el("small.quiet", withheld.reason)]
        : el("strong", t("Free"));
  return el(
    "li.gpu",
    { class: job?.user === site.session.user ? "own" : job ? "" : withheld ? "withheld" : "free" },
    el("small.quiet.label", el("b", `GPU ${index}`), el("span", model ?? type)),
    holder,
    outsiders && badge(t("Used outside a job by {users}", { users: outsiders }), "warning"),
    gauge(sample, Boolean(job)),
  );
}

/** @param {Status} status */
function machines(status) {
  /** @type {Top | undefined} */
  const top = ask("top").data;
  const tiles = (/** @type {Machine} */ node) =>
    el(
      "ul.gpus",
      node.gpus.map((gpu) =>
        tile(
          gpu,
          top?.gpus.find(({ uuid }) => uuid === gpu.uuid),
        ),
      ),
    );
  const reserved = status.reservations.slice(0, SHOWN).map((each) => el("li", announce(each)));
  return [
    machineWarnings(status),
    totals(status),
    status.nodes.map(
      (node) => node.gpus.length > 0 && card(node.name, tiles(node), { lead: resources(node.total) }),
    ),
    reserved.length > 0 && note("info", el("ul.plain", reserved)),
  ];
}

/** @param {string} title @param {import("./address.js").Query} filter @param {View} none */
function jobCard(title, filter, none) {
  const draw = (/** @type {Jobs} */ { jobs }) => (jobs.length ? jobTable(jobs) : none);
  const action = link(withQuery("/jobs", filter), t("See all"));
  return card(title, useApi(withQuery("jobs", { ...filter, limit: SHOWN, language }), draw), { action });
}

/** @returns {Page} */
export function overviewPage() {
  const title = t("Overview");
  const hint = rich("Submit one with {command}.", { command: el("code", "sbatch") });
  const body = [
    heading(title, t("As of {time}", { time: moment(site.session.stale?.as_of ?? site.now) })),
    useApi("status", machines),
    jobCard(t("My jobs"), { user: site.session.user }, empty(t("You have no jobs"), hint)),
    jobCard(
      t("The queue"),
      { state: "waiting" },
      empty(isPrivate("jobs") ? t("No job that you may see is waiting") : t("Nobody is waiting")),
    ),
  ];
  return { title, body };
}
