// Why a job waits, for how long, and its priority factor by factor.
// The sentences are the daemon's: src/text/wait_text.c writes them in the reader's language.
import { site } from "./api.js";
import { factor, isForeseen, MINUTE, number } from "./format.js";
import { el, link } from "./html.js";
import { jobLink } from "./job-table.js";
import { card, columns, meter, note, table, width } from "./components.js";
import { t } from "./i18n.js";

/** @type {[keyof Factors, string][]} */
export const TERMS = [
  ["fairshare", t("Fair-share")],
  ["age", t("Time waited")],
  ["qos", "QoS"],
  ["size", t("Size")],
];

/** Draws the forecast on an axis from now to a little past its range. @param {Forecast} forecast */
function timeline({ p10, p50, p90 }) {
  if (!isForeseen(p90) || p90 <= site.now + MINUTE || p90 - p10 < MINUTE) return null;
  const position = (/** @type {number} */ time) => (time - site.now) / ((p90 - site.now) * 1.15);
  return el(
    ".timeline",
    { "aria-hidden": true },
    el("i", { style: { left: width(position(p10)), right: width(1 - position(p90)) } }),
    el("b", { style: { left: width(position(p50)) } }),
    el("small.quiet", t("now")),
  );
}

/** Returns the text, with the ids of jobs and reservations as links. @param {Paragraph} paragraph */
function withLinks({ text, links }) {
  const characters = [...text];
  const slice = (start = 0, end = Infinity) => characters.slice(start, end).join("");
  const views = links.map(({ kind, start, end }, i) => {
    const id = slice(start, end);
    const view = kind === "job" ? jobLink(id) : link(`/reservations/${encodeURIComponent(id)}`, id);
    return [slice(links[i - 1]?.end, start), view];
  });
  return [views, slice(links.at(-1)?.end)];
}

/** @param {Paragraph[]} paragraphs */
const points = (paragraphs) =>
  el(
    "ul.points",
    paragraphs.map((paragraph) => el("li", withLinks(paragraph))),
  );

/** @param {Why} why @param {Sentences} sentences */
const forecastView = ({ forecast, can_never_start: isHopeless }, { start: [first, ...rest], plan }) => [
  isHopeless ? note("bad", first.text) : [el("p", el("strong", first.text)), forecast && timeline(forecast)],
  rest.map((paragraph) => el("p", withLinks(paragraph))),
  plan.map((paragraph) => el("p.quiet", withLinks(paragraph))),
];

/** @param {Priority} priority @param {Job} job */
function breakdown({ factors, weights, nice }, job) {
  const terms = TERMS.filter(([key]) => weights[key] > 0);
  const body = table(terms, [
    [t("Term"), ([key, name]) => (key === "fairshare" ? link("/fairshare", name) : name), "name"],
    [t("Factor"), ([key]) => el(".bar", meter(factors[key]), factor(factors[key]))],
    [t("Weight"), ([key]) => number(weights[key]), "figure"],
    [t("Points"), ([key]) => number(weights[key] * factors[key], 0), "figure"],
  ]);
  const lead = t("Each factor times its weight; the total is {n}.", { n: number(job.priority, 0) });
  return card(t("Priority"), body, {
    lead: [lead, nice !== 0 && ` ${t("Its nice value subtracts {n}.", { n: number(nice) })}`],
  });
}

/** @param {Why} why @param {Sentences} sentences */
export function waitOf(why, sentences) {
  const { causes, advice, ahead } = sentences;
  const hints = advice.map(({ text }) => note("info", text));
  return [
    columns(
      card(t("Why it waits"), [points(causes), hints]),
      card(t("When it will start"), forecastView(why, sentences)),
    ),
    columns(
      why.priority && breakdown(why.priority, why.job),
      ahead.length > 0 && card(t("Ahead of it"), points(ahead)),
    ),
  ];
}
