// The frame around the pages, and the loop that draws them.
import { accountPage } from "./account.js";
import { go } from "./address.js";
import { ask, dropUnusedEntries, redraw, refreshDueEntries, site } from "./api.js";
import { fairsharePage } from "./fairshare.js";
import { moment } from "./format.js";
import { closeDialog, dialog } from "./forms.js";
import { el, link } from "./html.js";
import { jobPage } from "./job.js";
import { jobsPage } from "./jobs.js";
import { loginPage } from "./login.js";
import { overviewPage } from "./overview.js";
import { empty, heading, useApi } from "./components.js";
import { render } from "./preact.module.js";
import { reportsPage } from "./reports.js";
import { requestPage } from "./request.js";
import { reservationPage } from "./reservation.js";
import { reservationsPage } from "./reservations.js";
import { rulesPage } from "./rules.js";
import { locale, t } from "./i18n.js";

/** src/web/assets.c knows the same paths. @type {[RegExp, (id: string) => Page][]} */
const ROUTES = [
  [/^\/$/, overviewPage],
  [/^\/jobs$/, jobsPage],
  [/^\/jobs\/([^/]+)$/, jobPage],
  [/^\/fairshare$/, fairsharePage],
  [/^\/reservations$/, reservationsPage],
  [/^\/reservations\/new$/, requestPage],
  [/^\/reservations\/([^/]+)$/, reservationPage],
  [/^\/account$/, accountPage],
  [/^\/reports$/, reportsPage],
  [/^\/rules$/, rulesPage],
];

/** @returns {Page} */
function findPage() {
  for (const [pattern, page] of ROUTES) {
    const found = pattern.exec(location.pathname);
    if (found) return page(found[1]);
  }
  const title = t("Not found");
  return { title, body: [heading(title, null), empty(t("There is no such page"), link("/", t("Overview")))] };
}

/** @param {string} href @param {...View} children */
function tab(href, ...children) {
  const isCurrent = href.slice(1) === location.pathname.split("/")[1];
  return el("a", { href, "aria-current": isCurrent ? "page" : null }, ...children);
}

/** @param {Session} session */
const masthead = ({ cluster, user, alerts }) =>
  el(
    "header.masthead",
    el("a.brand", { href: "/" }, el("img", { src: "/assets/logo.svg", alt: "Fatia" }), cluster),
    el(
      "nav.pages",
      { "aria-label": t("Pages") },
      tab("/", t("Overview")),
      tab("/jobs", t("Jobs")),
      tab("/fairshare", t("Fair-share")),
      tab("/reservations", t("Reservations")),
      tab("/reports", t("Reports")),
      tab("/rules", t("Rules")),
    ),
    el(
      "nav.me",
      { "aria-label": t("My account") },
      tab(
        "/account",
        el("span.avatar", { "aria-hidden": true }, [...user][0]),
        user,
        alerts > 0 && el("span.count", { title: t("Alerts") }, alerts),
      ),
    ),
  );

/** @returns {Page} */
function frame() {
  const { data: session, error } = ask("session");
  if (error?.status === 401) {
    closeDialog();
    return loginPage(Boolean(error.takesPasswords));
  }
  if (!session)
    return {
      title: t("Loading"),
      body: el(
        "main",
        useApi("session", () => null),
      ),
    };
  if (location.pathname === "/login") history.replaceState(null, "", "/");
  const { title, body } = findPage();
  const stale = error
    ? t("Fatia is not answering, so this is as of {time}. Running jobs are not affected.", {
        time: moment(site.now),
      })
    : session.stale?.as_of
      ? t("Slurm is not answering, so this is as of {time}.", { time: moment(session.stale.as_of) })
      : session.stale && t("Slurm has not answered yet.");
  return {
    title: `${title} · ${session.cluster}`,
    body: [
      el("a.skip", { href: "#content" }, t("Skip to the content")),
      masthead(session),
      session.notice && el("p.banner", session.notice),
      el(".outage", { role: "status" }, stale && el("p.banner", stale)),
      el(
        "main",
        { id: "content", key: location.pathname },
        body,
        session.private &&
          el("p.quiet", t("Slurm keeps some data private, so you see only what it shows you.")),
      ),
      el(
        "footer.quiet",
        "Fatia",
        site.zone && ` · ${t("Times are in {zone}", { zone: site.zone })}`,
        " · ",
        link("/api/v1/openapi.json", "API"),
      ),
      dialog(),
    ],
  };
}

let shownPath = location.pathname;
/** This is the scroll position to restore once a revisited page has loaded. */
let awaitedScroll = 0;
/** @type {Element | null} */
let focused = null;

const focusHeading = () => document.querySelector("h1")?.focus({ preventScroll: true });

function draw() {
  dropUnusedEntries(() => {
    const { title, body } = frame();
    document.title = title;
    render(body, root);
  });
  if (focused?.isConnected === false) focusHeading();
  if (awaitedScroll) scrollTo(0, awaitedScroll);
  if (!document.querySelector(".loading")) awaitedScroll = 0;
}

function arrive() {
  const isAnother = shownPath !== location.pathname;
  shownPath = location.pathname;
  awaitedScroll = history.state?.scrollY ?? 0;
  if (isAnother) scrollTo(0, 0);
  closeDialog();
  draw();
  if (isAnother) focusHeading();
}

/** @param {MouseEvent} event */
function follow(event) {
  const href = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
  const isPlain = !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!href || !isPlain || !href.startsWith("/") || href.startsWith("/api/")) return;
  event.preventDefault();
  go(href);
}

const root = document.body.appendChild(document.createElement("div"));
document.documentElement.lang = locale;
addEventListener("redraw", draw);
addEventListener("popstate", arrive);
addEventListener("click", follow);
addEventListener("focusin", () => (focused = document.activeElement));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
setInterval(refreshDueEntries, 500);
draw();
