// The components that the pages share.
import { ask, refreshAll, site } from "./api.js";
import { el } from "./html.js";
import { t } from "./i18n.js";

/** @param {string} text */
export function sentence(text) {
  const isName = text.split(/[ ']/)[0] === site.session.user;
  return (isName ? text : text.charAt(0).toUpperCase() + text.slice(1)) + (/[.?]$/.test(text) ? "" : ".");
}

/** The daemon names a command's options, which are a form's fields here. @type {Record<string, string>} */
const FIELDS = {
  start: t("First day"),
  from: t("First day"),
  end: t("Last day"),
  to: t("Last day"),
  until: t("Last day"),
  for: t("For"),
  group: t("Group"),
  node: t("Where"),
  gpus: t("GPUs"),
  cpus: t("CPUs"),
};

/** @param {string} text */
const nameFields = (text) =>
  text.replace(/--(\w+)/g, (flag, name) => (FIELDS[name] ? `“${FIELDS[name]}”` : flag));

/** @param {import("./api.js").ApiError} error */
export const explain = (error) =>
  error.isOutage
    ? t("Fatia is not answering. Running jobs are not affected.")
    : sentence(nameFields(error.message));

/** @param {string} title @param {View} [hint] */
export const empty = (title, hint) => el(".empty", el("strong", title), hint && el("p", hint));

/** @param {"warning" | "bad" | "good" | "info"} tone @param {...View} children */
export const note = (tone, ...children) => el(`.note.${tone}`, ...children);

/** @param {string} text @param {() => unknown} onClick */
export const button = (text, onClick, className = "") =>
  el("button", { type: "button", onClick, class: className, key: text }, text);

/**
 * Draws a reply of the API, or a placeholder while it loads or if it fails.
 * @template T @param {string} path @param {(data: T) => View} draw
 */
export function useApi(path, draw) {
  const { data, error } = ask(path);
  if (data) return draw(data);
  if (!error)
    return el(".loading", { role: "status", "aria-label": t("Loading") }, el("i"), el("i"), el("i"));
  return el(
    ".empty.failed",
    { role: "alert" },
    el("strong", error.status === 404 ? t("Not found") : t("This cannot be shown")),
    el("p", explain(error)),
    error.isOutage && button(t("Try again"), refreshAll),
  );
}

/** @param {View} title @param {View} lead @param {...View} actions */
export const heading = (title, lead, ...actions) =>
  el(
    "header.heading",
    el("div", el("h1", { tabIndex: -1 }, title), lead && el("p.quiet", lead)),
    el(".actions", ...actions),
  );

/** @param {string} title @param {View} body @param {{lead?: View, action?: View}} more */
export const card = (title, body, { lead, action } = {}) =>
  el(
    "section.card",
    { "aria-label": title },
    el("header", el("div", el("h2", title), lead && el("p.quiet", lead)), action),
    body,
  );

/** Puts the cards side by side, if the screen is wide enough. @param {...View} cards */
export const columns = (...cards) => el(".columns", ...cards);

/** @param {string} text @param {string} tone */
export const badge = (text, tone = "") => el("span.badge", { class: tone }, text);

/** @param {number} fraction */
export const width = (fraction) => `${Math.min(Math.max(fraction || 0, 0), 1) * 100}%`;

/** Draws a bar. Screen readers skip it, because the number is beside it. @param {number | null | undefined} fraction */
export const meter = (fraction, className = "") =>
  el(
    "span.meter",
    { class: className, "aria-hidden": true },
    el("i", { style: { width: width(fraction ?? 0) } }),
  );

/** @param {string} label @param {View} value @param {View} [below] */
export const stat = (label, value, below) => el(".stat", el("span.quiet", label), el("strong", value), below);

/** Lists labels and values, without the pairs that have no value. @param {[string, View][]} pairs */
export const facts = (pairs) =>
  el(
    "dl.facts",
    pairs.map(([name, value]) => value && el("div", el("dt", name), el("dd", value))),
  );

/** @param {View} main @param {View} detail */
export const twoLines = (main, detail) => [el("div", main), detail && el("small.quiet", detail)];

/**
 * On a phone each row becomes a block, with the headings beside its cells.
 * @template T @param {T[]} rows @param {[title: string, cell: (row: T) => View, className?: string][]} cells
 */
export const table = (rows, cells) =>
  el(
    "table",
    el(
      "thead",
      el(
        "tr",
        cells.map(([title, , className]) => el("th", { class: className, scope: "col" }, title)),
      ),
    ),
    el(
      "tbody",
      rows.map((row) =>
        el(
          "tr",
          cells.map(([title, cell, className]) =>
            el("td", { class: className, "data-title": title }, cell(row)),
          ),
        ),
      ),
    ),
  );

/** @param {string} label @param {[text: string, href: string, isCurrent: boolean][]} choices */
export const switcher = (label, choices) =>
  el(
    "nav.switcher",
    { "aria-label": label },
    choices.map(([text, href, isCurrent]) => el("a", { href, "aria-current": isCurrent || null }, text)),
  );
