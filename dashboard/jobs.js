// All the jobs, a page at a time.
import { argument, here, withQuery } from "./address.js";
import { isPrivate, site } from "./api.js";
import { number } from "./format.js";
import { el } from "./html.js";
import { jobTable } from "./job-table.js";
import { empty, heading, useApi, switcher } from "./components.js";
import { language, t } from "./i18n.js";

const PAGE_SIZE = 50;

function describeNone() {
  if (["state", "user", "offset"].some((name) => argument(name))) return t("No job matches these filters");
  return isPrivate("jobs")
    ? t("No job that you may see is running or waiting")
    : t("No job is running or waiting");
}

/** @param {Jobs} page @param {number} offset */
function list({ jobs, has_more: hasMore }, offset) {
  const pages = el(
    ".pager",
    el("span.quiet", jobs.length > 0 && `${number(offset + 1)} – ${number(offset + jobs.length)}`),
    offset > 0 && el("a.button", { href: here({ offset: Math.max(offset - PAGE_SIZE, 0) }) }, t("Previous")),
    hasMore && el("a.button", { href: here({ offset: offset + PAGE_SIZE }) }, t("Next")),
  );
  return [jobs.length ? jobTable(jobs) : empty(describeNone()), (offset > 0 || hasMore) && pages];
}

/** @param {string} label @param {string} name @param {[text: string, value: string | null][]} choices */
const filter = (label, name, choices) =>
  switcher(
    label,
    choices.map(([text, value]) => [text, here({ [name]: value, offset: null }), argument(name) === value]),
  );

/** @returns {Page} */
export function jobsPage() {
  const title = t("Jobs");
  const [state, user, offset] = [argument("state"), argument("user"), Number(argument("offset"))];
  const me = site.session.user;
  const filters = [
    filter(t("State"), "state", [
      [t("All"), null],
      [t("Running"), "running"],
      [t("Waiting"), "waiting"],
      [t("Ended"), "ended"],
    ]),
    filter(t("User"), "user", [[t("Everyone"), null], user && user !== me ? [user, user] : [t("Mine"), me]]),
  ];
  const lead =
    state === "ended"
      ? t("The jobs of the last week, latest first.")
      : t("Running jobs, then waiting jobs in queue order.");
  const page = useApi(
    withQuery("jobs", { state, user, offset, limit: PAGE_SIZE, language }),
    (/** @type {Jobs} */ jobs) => list(jobs, offset),
  );
  return { title, body: [heading(title, lead, filters), el("section.card", page)] };
}
