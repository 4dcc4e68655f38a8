import { post, refreshAll } from "./api.js";
import { Form, input } from "./forms.js";
import { el } from "./html.js";
import { note } from "./components.js";
import { rich, t } from "./i18n.js";

/** @param {import("./api.js").ApiError} error */
function translate(error) {
  if (error.status === 401) error.message = t("The user name or the password is wrong.");
  throw error;
}

const form = new Form((values) => post("login", values).then(refreshAll, translate));

const fields = () => [
  input(t("User name"), "user", { required: true, autocomplete: "username", autocapitalize: "none" }),
  input(t("Password"), "password", { required: true, type: "password", autocomplete: "current-password" }),
];

/** @param {boolean} takesPasswords @returns {Page} */
export function loginPage(takesPasswords) {
  const isSpent = location.pathname === "/login" && location.search;
  const command = el("code", "fatia login");
  const body = el(
    "main.login",
    el("img", { src: "/assets/logo.svg", alt: "" }),
    el("h1", "Fatia"),
    el("p.quiet", t("Fair sharing of research machines")),
    el(
      ".card",
      isSpent && note("warning", t("That link has been used, or has expired.")),
      takesPasswords
        ? form.draw(fields(), el("button.primary", t("Log in")))
        : el("p", t("This connection is not encrypted, so it takes no passwords.")),
    ),
    el("p.quiet", rich("On the machine, {command} prints a link that logs you in.", { command })),
  );
  return { title: `${t("Log in")} · Fatia`, body };
}
