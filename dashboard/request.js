// The form for a reservation. The daemon checks it as it is typed, by the same rules as when it is sent.
import { go } from "./address.js";
import { ask, post, redraw, ApiError } from "./api.js";
import { period, resources } from "./format.js";
import { choice, Form, input, valuesOf } from "./forms.js";
import { el } from "./html.js";
import { card, columns, empty, explain, heading, useApi, note } from "./components.js";
import { approvalsOf, warningsOf } from "./reservation.js";
import { fundingTable } from "./reservations.js";
import { t } from "./i18n.js";

const DEBOUNCE_MS = 250; // milliseconds without a key

/** @type {Reservation | ApiError | null} */
let checked = null;
let pause = 0;

/** @param {import("./forms.js").Values} values */
function requestOf({ place, ...terms }) {
  const [kind, name] = place.split(" ");
  return { for: terms.group, ...terms, [kind]: name };
}

const form = new Form(async (values) =>
  go(`/reservations/${(await post("reservations", requestOf(values))).id}`),
);

/** @param {HTMLFormElement} element */
function checkSoon(element) {
  clearTimeout(pause);
  const mine = (pause = setTimeout(async () => {
    const request = { purpose: "…", ...requestOf(valuesOf(element)) };
    const answer = await post("reservations/check", request).catch((error) => error);
    if (mine !== pause) return;
    [checked, form.error] = [answer, null];
    redraw();
  }, DEBOUNCE_MS));
}

/** @param {HTMLFormElement | null} element */
function begin(element) {
  [checked, form.error] = [null, null];
  if (element) checkSoon(element);
}

function describeCheck() {
  if (!checked) return el("p.quiet", t("Checking…"));
  if (checked instanceof ApiError) return note("bad", explain(checked));
  return [
    note(
      "good",
      t("This meets the rules. It would hold {what}, {period}.", {
        what: resources(checked),
        period: period(checked),
      }),
    ),
    warningsOf(checked),
  ];
}

/** @param {string[]} groups @param {Funding} report */
function fields(groups, { funding, earliest_with_notice: earliest }) {
  const pieces = funding
    .filter(({ by }) => by.some((group) => groups.includes(group)))
    .sort((a, b) => Number(b.by.includes(groups[0])) - Number(a.by.includes(groups[0])));
  /** @type {Map<string, string>} */
  const places = new Map(
    pieces.map(({ node, partition }) =>
      node ? [`node ${node}`, node] : [`partition ${partition}`, `${t("Partition")} ${partition}`],
    ),
  );
  const [{ node, gpus, cpus }] = pieces;
  return el(
    ".fields",
    input(t("Purpose"), "purpose", { required: true }),
    choice(
      t("Group"),
      "group",
      groups.map((name) => [name, name]),
    ),
    choice(t("Where"), "place", [...places]),
    input(t("For"), "for", {}, t("Users or groups, with commas between. The whole group if empty.")),
    input(t("GPUs"), "gpus", { type: "number", min: 0, defaultValue: (node && gpus) || "" }),
    input(
      t("CPUs"),
      "cpus",
      { type: "number", min: 1, defaultValue: (node && !gpus && cpus) || "" },
      t("If empty, those that come with the GPUs."),
    ),
    input(t("First day"), "start", { type: "date", required: true, defaultValue: earliest.start }),
    input(t("Last day"), "end", { type: "date", required: true, defaultValue: earliest.end }),
    input(t("Notes"), "notes"),
  );
}

/** @param {Funding} report @param {Whoami} me */
function draw(report, me) {
  const funders = report.funding.flatMap(({ by }) => by);
  const mine = [...me.accounts.map(({ name }) => name), ...me.manages];
  // A member of a subgroup may ask too, so the daemon decides about the other groups.
  const groups = [...new Set([...mine.filter((name) => funders.includes(name)), ...funders])];
  if (!groups.length)
    return el(".card", empty(t("No group has funded hardware here"), t("So there is nothing to reserve.")));
  const onInput = (/** @type {Event} */ event) =>
    checkSoon(/** @type {HTMLFormElement} */ (event.currentTarget));
  return columns(
    card(
      t("Request"),
      form.draw(
        [fields(groups, report), !form.error && el(".stack", { role: "status" }, describeCheck())],
        el("button.primary", t("Send the request")),
        { ref: begin, onInput },
      ),
    ),
    el(
      ".stack",
      card(t("Funded hardware"), fundingTable(report)),
      checked && !(checked instanceof ApiError) && card(t("Approvals"), approvalsOf(checked)),
    ),
  );
}

/** @returns {Page} */
export function requestPage() {
  const title = t("Request a reservation");
  ask("whoami");
  const body = useApi("funding", (/** @type {Funding} */ report) =>
    useApi("whoami", (/** @type {Whoami} */ me) => draw(report, me)),
  );
  return {
    title,
    body: [
      heading(title, t("It needs a manager of each group that funded the hardware, and an admin.")),
      body,
    ],
  };
}
