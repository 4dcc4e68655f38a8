import { post, refreshAll, site } from "./api.js";
import { day, moment, number } from "./format.js";
import { action } from "./forms.js";
import { capsTable, grantsCard } from "./grants.js";
import { el } from "./html.js";
import { jobLink } from "./job-table.js";
import {
  button,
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

/** Posts to the API. A failure shows when the page is next drawn. @param {string} path */
const change = (path) => () => post(path).then(refreshAll, refreshAll);

/** @param {Account[]} accounts */
const accountsTable = (accounts) =>
  table(accounts, [
    [
      t("Account"),
      (it) =>
        twoLines(
          it.name,
          [it.default && t("default"), it.ends && t("until {date}", { date: day(it.ends) })]
            .filter(Boolean)
            .join(" · "),
        ),
      "name",
    ],
    [t("Managers"), ({ managers }) => managers.join(", ")],
    [t("Partitions"), ({ partitions, storage }) => twoLines(partitions.join(", "), storage?.path)],
  ]);

/** @param {Quota | null} quota */
function quotaOf(quota) {
  if (!quota || quota.limit_gpu_hours === null)
    return empty(t("You have no quota"), t("Only the caps and fair-share apply."));
  const { limit_gpu_hours: limit, available_gpu_hours: left } = quota;
  return [
    el("p.large", t("{left} of {all} GPU-hours left", { left: number(left), all: number(limit) })),
    meter(left / limit),
    facts([
      [t("Used"), number(quota.used_gpu_hours)],
      [t("Held by running jobs"), number(quota.held_gpu_hours)],
    ]),
  ];
}

/** @param {Whoami} me */
function terms(me) {
  const summary = facts([
    [t("Role"), me.admin && t("Admin")],
    [t("Manages"), me.manages.join(", ")],
    [t("Supervisor"), me.supervisor ?? me.responsible],
    [t("Access until"), me.expires && day(me.expires)],
  ]);
  return [
    me.refusal && note("bad", t("Your jobs are refused."), " ", sentence(me.refusal)),
    columns(
      card(t("Accounts"), [
        me.accounts.length ? accountsTable(me.accounts) : empty(t("There are none")),
        summary,
      ]),
      card(t("Quota"), quotaOf(me.quota)),
    ),
    me.qos.length > 0 &&
      card(t("Caps"), capsTable(me.qos), {
        lead: t("A job that would take you over a cap waits for your earlier ones."),
      }),
  ];
}

/** @param {{alerts: Alert[]}} report */
function inbox({ alerts }) {
  const items = alerts
    .toReversed()
    .map(({ id, time, title, message, job }) =>
      el(
        "li",
        { key: id },
        el("strong", { lang: "en" }, title),
        el("small.quiet", job && [t("Job"), " ", jobLink(job), " · "], moment(time)),
        el("p.quiet", { lang: "en" }, message),
      ),
    );
  return items.length ? el("ul.inbox", items) : empty(t("Nothing needs your attention"));
}

/** @returns {Page} */
export function accountPage() {
  const title = t("My account");
  const { user, admin, alerts } = site.session;
  const everywhere = action(t("Log out everywhere"), {
    title: t("Log out everywhere"),
    text: t("This ends all your logins, in every browser and program."),
    verb: t("Log out"),
    path: "logout/all",
  });
  const body = [
    heading(title, user, everywhere, button(t("Log out"), change("logout"))),
    useApi("whoami", terms),
    admin && useApi("grants", grantsCard),
    card(t("Alerts"), useApi("alerts", inbox), {
      action: alerts > 0 && button(t("Clear them"), change("alerts/clear")),
    }),
  ];
  return { title, body };
}
