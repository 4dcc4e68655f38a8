// One reservation: its terms, its approvals, its use, and what the reader may do about it.
import { ask } from "./api.js";
import { daysAfter, moment, number, percent, period, resources } from "./format.js";
import { action, input } from "./forms.js";
import { el } from "./html.js";
import {
  badge,
  card,
  columns,
  empty,
  facts,
  heading,
  meter,
  useApi,
  note,
  sentence,
  table,
  twoLines,
} from "./components.js";
import { t } from "./i18n.js";

/** @type {Record<string, [text: string, tone: string]>} */
const STATES = {
  requested: [t("Requested"), "warning"],
  approved: [t("Approved"), "info"],
  active: [t("Active"), "good"],
  ended: [t("Over"), ""],
  released: [t("Released"), ""],
  revoked: [t("Revoked"), "bad"],
  rejected: [t("Rejected"), "bad"],
};

/** @param {Reservation} reservation */
export const stateOf = ({ state }) => badge(...STATES[state]);

/** @param {Reservation} it */
export const datesOf = (it) =>
  it.maintenance || it.external ? `${moment(it.start_time)} – ${moment(it.end_time)}` : period(it);

/** @param {Reservation} reservation */
export const holdersOf = ({ accounts, users }) => [...accounts, ...users].join(", ");

/** @param {Reservation} reservation */
export const warningsOf = ({ warnings }) => warnings.map((text) => note("warning", sentence(text)));

/** @param {Reservation} reservation */
export const approvalsOf = ({ approvals }) =>
  table(approvals, [
    [t("From"), ({ group, managers }) => twoLines(group ?? t("An admin"), managers.join(", ")), "name"],
    [
      t("Answer"),
      ({ by }) => (by ? badge(t("Approved by {user}", { user: by }), "good") : badge(t("Missing"))),
    ],
  ]);

/** @param {Reservation} it */
function actionsOf(it) {
  const reason = (required = false) =>
    input(required ? t("Reason") : t("Reason, if any"), "reason", { required });
  const asked = `${resources(it)}, ${period(it.renewal ?? it)}`;
  /** @type {Record<string, Omit<import("./forms.js").Confirmation, "title" | "path">>} */
  const questions = {
    approve: { verb: t("Approve"), text: asked, fields: reason(), body: { end: (it.renewal ?? it).end } },
    reject: { verb: t("Reject"), text: asked, fields: reason(), isDestructive: true },
    renew: {
      verb: t("Renew"),
      text: t("A renewal holds the same hardware, and needs the same approvals again."),
      fields: [
        input(t("New last day"), "end", { type: "date", required: true, min: daysAfter(it.end, 1) }),
        reason(),
      ],
    },
    release: {
      verb: t("Release"),
      text:
        it.state === "requested"
          ? t("This withdraws the request.")
          : t("This gives the hardware back now. Running jobs go on."),
      fields: reason(),
      isDestructive: true,
    },
    revoke: {
      verb: t("Revoke"),
      text: t("This ends it after the notice. Running jobs go on."),
      fields: [reason(true), input(t("Notice"), "notice", {}, t("Such as 2d or 12h; none if empty."))],
      isDestructive: true,
    },
  };
  return it.you_may.map((name) => {
    const confirmation = questions[name];
    const title = `${confirmation.verb}: ${it.purpose}`;
    return action(
      confirmation.verb,
      { ...confirmation, title, path: `reservations/${it.id}/${name}` },
      name === "approve" ? "primary" : "",
    );
  });
}

/** @param {Reservation} it */
const termsOf = (it) =>
  facts([
    [t("Dates"), datesOf(it)],
    [t("Holds"), resources(it)],
    [t("Nodes"), it.nodes.map(({ name }) => name).join(", ")],
    [t("For"), holdersOf(it)],
    [t("Group"), it.group],
    [t("Asked by"), it.requester],
    [t("Notes"), it.notes],
    [
      t("Closed by"),
      it.closed && [it.closed.by, moment(it.closed.time), it.closed.reason].filter(Boolean).join(" · "),
    ],
  ]);

/** @param {Reservation} reservation */
function useOf({ use, gpus }) {
  if (!use || use.fraction === null) return empty(t("There is no usage to show"));
  const hours = gpus
    ? t("{used} of {all} GPU-hours", { used: number(use.gpu_hours), all: number(use.reserved_gpu_hours) })
    : t("{used} of {all} CPU-hours", { used: number(use.cpu_hours), all: number(use.reserved_cpu_hours) });
  const bar = (/** @type {string} */ label, /** @type {number | null} */ part) =>
    el("li", el("span", label), meter(part), el("span.figure", percent(part)));
  return [
    el("p.large", hours),
    el("ul.bars", bar(t("Given to jobs"), use.fraction), bar(t("Kept busy"), use.measured_fraction)),
  ];
}

/** @param {Reservation} it */
const describe = (it) => [
  it.renewal && note("info", t("A renewal was requested: {period}.", { period: period(it.renewal) })),
  warningsOf(it),
  el(".card", termsOf(it)),
  !it.maintenance &&
    !it.external &&
    columns(card(t("Approvals"), approvalsOf(it)), card(t("Use so far"), useOf(it))),
];

/** @param {string} id @returns {Page} */
export function reservationPage(id) {
  /** @type {Reservation | undefined} */
  const it = ask(`reservations/${id}`).data;
  const title = `${it?.maintenance ? t("Maintenance") : t("Reservation")} ${id}`;
  const head = it ? heading([it.purpose, " ", stateOf(it)], title, actionsOf(it)) : heading(title, null);
  return { title, body: [head, useApi(`reservations/${id}`, describe)] };
}
