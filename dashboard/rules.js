// The daemon writes the policy in words, in the reader's language.
import { el } from "./html.js";
import { card, heading, useApi, table } from "./components.js";
import { language, t } from "./i18n.js";

/** @param {string} text */
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", part) : part));

/** @param {string[][]} rows */
const tableOf = ([titles, ...rows]) =>
  table(
    rows,
    titles.map((title, i) => [title.replaceAll("`", ""), (row) => withCode(row[i]), i ? "" : "name"]),
  );

/** @param {Rules} rules */
const sections = ({ sections }) =>
  sections.map(({ title, paragraphs, table: rows }) =>
    card(
      title,
      el(
        ".stack",
        paragraphs.map((text) => el("p", withCode(text))),
        rows?.length ? tableOf(rows) : null,
      ),
    ),
  );

/** @returns {Page} */
export function rulesPage() {
  const title = t("Rules");
  return {
    title,
    body: [
      heading(title, t("The policy in force, in plain words.")),
      el(".stack.rules", useApi(`rules?language=${language}`, sections)),
    ],
  };
}
