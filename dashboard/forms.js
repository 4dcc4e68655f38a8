// Fields keep what is typed in them while the page around them is drawn again.
import { post, redraw, ApiError, refreshAll } from "./api.js";
import { el } from "./html.js";
import { button, explain, note } from "./components.js";
import { t } from "./i18n.js";

/** @typedef {Record<string, string>} Values */

/** @param {string} label @param {View} control @param {string} [hint] */
const labelled = (label, control, hint) =>
  el("label.field", el("span", label), control, hint && el("small.quiet", hint));

/** @param {string} label @param {string} name @param {Record<string, unknown>} attributes @param {string} [hint] */
export const input = (label, name, attributes = {}, hint) =>
  labelled(label, el("input", { name, autocomplete: "off", ...attributes }), hint);

/** @param {string} label @param {string} name @param {[value: string, text: string][]} options */
export function choice(label, name, options) {
  const items = options.map(([value, text]) => el("option", { value, key: value }, text));
  return labelled(label, el("select", { name }, items));
}

/** Returns the fields that are filled in. @param {HTMLFormElement} element @returns {Values} */
export const valuesOf = (element) =>
  Object.fromEntries(
    [...new FormData(element)].flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])),
  );

/** A form, which shows why it was refused and is sent once however often it is clicked. */
export class Form {
  isBusy = false;
  /** @type {ApiError | null} */ error = null;

  /** @param {(values: Values) => Promise<unknown>} send */
  constructor(send) {
    this.send = send;
  }

  /** @param {SubmitEvent} event */
  async submit(event) {
    event.preventDefault();
    if (this.isBusy) return;
    const values = valuesOf(/** @type {HTMLFormElement} */ (event.target));
    Object.assign(this, { isBusy: true, error: null });
    redraw();
    const result = await this.send(values).catch((error) => error);
    Object.assign(this, { isBusy: false, error: result instanceof ApiError ? result : null });
    redraw();
  }

  /** @param {View} fields @param {View} buttons @param {Record<string, unknown>} attributes */
  draw(fields, buttons, attributes = {}) {
    return el(
      "form",
      { onSubmit: this.submit.bind(this), "aria-busy": this.isBusy, ...attributes },
      fields,
      el(".verdict", { role: "alert" }, this.error && note("bad", explain(this.error))),
      el(".actions", buttons),
    );
  }
}

/** @typedef {{title: string, text?: string, fields?: View, verb: string, isDestructive?: boolean, path: string, body?: object}} Confirmation */
/** @typedef {{confirmation: Confirmation, form: Form} | null} OpenDialog */
/** @type {OpenDialog} */
let asked = null;

export function closeDialog() {
  asked = null;
  document.querySelector("dialog")?.close();
}

/** Returns a button that asks for confirmation before it posts. @param {string} text @param {Confirmation} confirmation */
export function action(text, confirmation, className = "") {
  const form = new Form((values) =>
    post(confirmation.path, { ...confirmation.body, ...values })
      .then(refreshAll)
      .then(closeDialog),
  );
  return button(text, () => ask({ confirmation, form }), className);
}

/** @param {OpenDialog} next */
function ask(next) {
  asked = next;
  redraw();
}

/** @param {HTMLDialogElement | null} element */
const open = (element) => element?.showModal();

export function dialog() {
  if (!asked) return null;
  const { title, text, fields, verb, isDestructive } = asked.confirmation;
  return el(
    "dialog",
    { ref: open, onClose: () => ask(null), "aria-label": title },
    el("h2", title),
    text && el("p.quiet", text),
    asked.form.draw(fields, [
      button(t("Go back"), closeDialog),
      el(`button.${isDestructive ? "harsh" : "primary"}`, verb),
    ]),
  );
}
