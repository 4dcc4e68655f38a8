import { argument, here } from "./address.js";
import { calendar } from "./calendar.js";
import { percent, resources } from "./format.js";
import { el, link } from "./html.js";
import { card, empty, heading, meter, useApi, note, switcher, table, twoLines } from "./components.js";
import { datesOf, holdersOf, stateOf } from "./reservation.js";
import { rich, t } from "./i18n.js";

/** @param {Reservation} reservation */
const linkTo = ({ id, purpose }) => link(`/reservations/${id}`, purpose);

/** @param {Reservation[]} reservations */
function list(reservations) {
  const isPast = Boolean(argument("past"));
  const rows = reservations.filter(
    ({ state }) => ["requested", "approved", "active"].includes(state) !== isPast,
  );
  const body = table(isPast ? rows.reverse() : rows, [
    [t("Purpose"), (it) => twoLines(linkTo(it), it.maintenance ? t("Maintenance") : holdersOf(it)), "name"],
    [t("Holds"), (it) => twoLines(resources(it), it.nodes.map(({ name }) => name).join(", "))],
    [t("Dates"), datesOf],
    [t("State"), (it) => twoLines(stateOf(it), it.renewal && t("Renewal requested"))],
    [t("Use so far"), ({ use }) => use && el(".bar", meter(use.fraction), percent(use.fraction))],
  ]);
  const action = switcher(t("State"), [
    [t("Current"), here({ past: null }), !isPast],
    [t("Past"), here({ past: 1 }), isPast],
  ]);
  return card(t("Reservations and requests"), rows.length ? body : empty(t("There are none")), { action });
}

/** @param {Funding} report */
export const fundingTable = ({ funding }) =>
  funding.length
    ? table(funding, [
        [t("Funded by"), ({ by }) => by.join(" + "), "name"],
        [t("Hardware"), (piece) => resources(piece) || t("All of it")],
        [t("Where"), ({ node, partition }) => node ?? partition],
      ])
    : empty(t("No group has funded hardware here"), t("So there is nothing to reserve."));

/** @param {Reservations} report */
const overview = ({ reservations }) => [
  reservations.map(
    (it) =>
      it.you_may.includes("approve") &&
      note("warning", rich("{about} awaits your approval.", { about: linkTo(it) })),
  ),
  calendar(reservations),
  list(reservations),
];

/** @returns {Page} */
export function reservationsPage() {
  const title = t("Reservations");
  const body = [
    heading(
      title,
      t("A group may reserve the hardware that it funded."),
      el("a.button.primary", { href: "/reservations/new" }, t("Request a reservation")),
    ),
    useApi("reservations", overview),
    card(t("Funded hardware"), useApi("funding", fundingTable)),
  ];
  return { title, body };
}
