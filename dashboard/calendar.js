// Some weeks of reservations, as bars under each node.
import { argument, here } from "./address.js";
import { isPrivate, site } from "./api.js";
import { amount, dateOf, day, dayNumber, daysAfter, resources } from "./format.js";
import { el } from "./html.js";
import { card, useApi, switcher, width } from "./components.js";
import { datesOf } from "./reservation.js";
import { t } from "./i18n.js";

const WEEKS = 8;
const DAYS = 7 * WEEKS;

/** Returns the calendar's first day, by default the Monday of last week. */
function firstDay() {
  const given = argument("from") ?? "";
  const date =
    /^[12]\d{3}-\d\d-\d\d$/.test(given) && Date.parse(given) ? given : daysAfter(dateOf(site.now), -7);
  return daysAfter(date, -((new Date(date).getUTCDay() + 6) % 7));
}

/** @param {Reservation} it @param {Resources} part @param {string} first */
function lane(it, part, first) {
  const what = part.gpus ? amount("gpus", part.gpus) : amount("cpus", part.cpus);
  const text = `${it.purpose} · ${it.maintenance ? t("Maintenance") : `${it.group} · ${what}`}`;
  /** @param {Days} days @param {string} className */
  const bar = ({ start, end }, className) => {
    const [left, right] = [dayNumber(start), dayNumber(end) + 1].map((n) => (n - dayNumber(first)) / DAYS);
    const style = { left: width(left), right: width(1 - right) };
    return right > 0 && left < 1 && el("i", { class: className, style });
  };
  const held = { start: it.start, end: dateOf(it.end_time - 1) }; // an early end cuts it short
  const bars = [
    bar(held, it.maintenance ? "maintenance" : it.state),
    it.renewal && bar(it.renewal, "requested"),
    ...(it.recurrences ?? []).map((days) => bar(days, it.maintenance ? "maintenance" : "approved")),
  ];
  const offset = (dayNumber(it.start) - dayNumber(first)) / DAYS;
  const style =
    offset < 0.5
      ? { paddingLeft: width(offset) }
      : { paddingRight: width(1 - (dayNumber(held.end) + 1 - dayNumber(first)) / DAYS), textAlign: "right" };
  return (
    bars.some(Boolean) &&
    el("a.lane", { href: `/reservations/${it.id}`, title: datesOf(it) }, el("span", { style }, text), bars)
  );
}

/** @param {Machine} node @param {Reservation[]} reservations @param {string} first */
function nodeRows({ name, total }, reservations, first) {
  const lanes = reservations
    .filter((it) => it.state !== "rejected" && it.end_time > it.start_time)
    .sort((a, b) => a.start_time - b.start_time)
    .flatMap((it) => it.nodes.flatMap((part) => (part.name === name && lane(it, part, first)) || []));
  return [
    el("h3", name, el("small.quiet", ` ${resources(total)}`)),
    lanes.length
      ? lanes
      : el(
          "p.quiet",
          isPrivate("reservations")
            ? t("Nothing that you may see is reserved in these weeks.")
            : t("Nothing is reserved in these weeks."),
        ),
  ];
}

/** @param {Reservation[]} reservations */
export function calendar(reservations) {
  const first = firstDay();
  const today = (dayNumber(dateOf(site.now)) + 0.5 - dayNumber(first)) / DAYS;
  const mondays = Array.from({ length: WEEKS }, (_, week) => daysAfter(first, 7 * week));
  const draw = (/** @type {Status} */ { nodes }) => [
    el(
      ".calendar",
      el(
        ".weeks",
        mondays.map((date) => el("small.quiet", day(date, { day: "numeric", month: "short" }))),
      ),
      today > 0 && today < 1 && el("b.today", { style: { left: width(today) } }),
      nodes.map((node) => nodeRows(node, reservations, first)),
    ),
    el(
      "p.key",
      [
        ["active", t("Approved")],
        ["requested", t("Requested")],
        ["maintenance", t("Maintenance")],
        ["ended", t("Over")],
        ["today", t("Today")],
      ].map(([className, text]) => el("small.quiet", el("i", { class: className }), text)),
    ),
  ];
  const action = switcher(t("Period"), [
    [t("Earlier"), here({ from: daysAfter(first, -DAYS / 2) }), false],
    [t("Today"), here({ from: null }), !argument("from")],
    [t("Later"), here({ from: daysAfter(first, DAYS / 2) }), false],
  ]);
  return card(t("Calendar"), useApi("status", draw), {
    action,
    lead: day(first, { year: "numeric", month: "long" }),
  });
}
