// The QoS that a user may use, and the grants that some of them need.
import { site } from "./api.js";
import { amount, day, number, timeLimit } from "./format.js";
import { action, input } from "./forms.js";
import { el } from "./html.js";
import { badge, card, table, twoLines } from "./components.js";
import { t } from "./i18n.js";

/** @type {Record<string, [text: string, tone: string]>} */
const STATES = {
  requested: [t("Requested"), "warning"],
  granted: [t("Granted"), "good"],
  expired: [t("Expired"), ""],
  denied: [t("Denied"), "bad"],
  revoked: [t("Revoked"), "bad"],
  replaced: [t("Replaced"), ""],
};

/** @param {Grant} grant */
const stateOf = ({ state, until, decision_reason: reason }) =>
  twoLines(
    badge(...STATES[state]),
    [until && t("until {date}", { date: day(until) }), reason].filter(Boolean).join(" · "),
  );

/** @param {string | null} defaultValue */
const untilField = (defaultValue) => input(t("Last day, if any"), "until", { type: "date", defaultValue });

/** @param {Qos} qos */
const requestFor = ({ name }) =>
  action(t("Ask for it"), {
    title: t("Ask for QoS {name}", { name }),
    text: t("An admin decides, and you get an alert."),
    fields: [input(t("Reason"), "reason", { required: true }), untilField(null)],
    verb: t("Send the request"),
    path: "grants",
    body: { qos: name },
  });

/** @param {Qos} qos */
const accessTo = (qos) =>
  el(
    ".actions",
    el(
      "div",
      qos.grant
        ? stateOf(qos.grant)
        : qos.allowed
          ? badge(t("Allowed"), "good")
          : badge(qos.needs_grant ? t("Needs a grant") : t("Not available")),
    ),
    qos.needs_grant && !qos.allowed && qos.grant?.state !== "requested" && requestFor(qos),
  );

/** @param {Qos[]} all */
export const capsTable = (all) =>
  table(all, [
    ["QoS", (qos) => twoLines(qos.name, qos.default && t("default")), "name"],
    [
      t("At once"),
      (qos) =>
        Object.entries(qos.per_user)
          .map(([key, most]) => amount(key, most))
          .join(" · ") || t("no limit"),
    ],
    [t("Longest job"), (qos) => timeLimit(qos.max_time_seconds)],
    [t("Charge"), (qos) => `× ${number(qos.usage_factor, 2)}`],
    [t("Access"), accessTo],
  ]);

/** @param {Grant} grant */
function decisionsOn({ user, qos, state, until, reason: text }) {
  /** @param {string} verb @param {string} route @param {View} [field] */
  const decide = (verb, route, field) =>
    action(verb, {
      title: `${verb}: ${user}, QoS ${qos}`,
      text: text ?? undefined,
      fields: [field, input(t("Reason, if any"), "reason")],
      verb,
      isDestructive: route !== "add",
      path: `grants/${encodeURIComponent(user)}/${route}`,
      body: { qos },
    });
  return el(
    ".actions",
    state === "granted"
      ? decide(t("Revoke"), "revoke")
      : [decide(t("Grant"), "add", untilField(until)), decide(t("Deny"), "deny")],
  );
}

/** Lists the grants that an admin can act on. @param {{grants: Grant[]}} report */
export function grantsCard({ grants }) {
  const open = grants.filter(({ state }) => site.session.admin && ["requested", "granted"].includes(state));
  const body = table(open, [
    [t("User"), ({ user, qos }) => twoLines(user, `QoS ${qos}`), "name"],
    [t("Reason"), ({ reason }) => reason],
    [t("State"), stateOf],
    [t("Decision"), decisionsOn],
  ]);
  return open.length > 0 && card(t("Everyone's grants"), body);
}
