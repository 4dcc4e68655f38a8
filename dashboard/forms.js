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

/** What has been filled in. @param {HTMLFormElement} element @returns {Values} */
export const valuesOf = (element) =>
  Object.fromEntries(
    [...new FormData(element)].flatMap(([name, value]) => (value ? [[name, `${value}`]] : [])),
  );

/** A form, which shows why it was refused and is sent once however often it is clicked. */
export class Form {
  isBusy = false;
  /** @type {ApiError | null} */ refusal = null;

  /** @param {(values: Values) => Promise<unknown>} send */
  constructor(send) {
    this.send = send;
  }

  /** @param {SubmitEvent} event */
  async submit(event) {
    event.preventDefault();
    if (this.isBusy) return;
    const values = valuesOf(/** @type {HTMLFormElement} */ (event.target));
    Object.assign(this, { isBusy: true, refusal: null });
    redraw();
    const result = await this.send(values).catch((refusal) => refusal);
    Object.assign(this, { isBusy: false, refusal: result instanceof ApiError ? result : null });
    redraw();
  }

  /** @param {View} fields @param {View} buttons @param {Record<string, unknown>} attributes */
  draw(fields, buttons, attributes = {}) {
    return el(
      "form",
      { onSubmit: this.submit.bind(this), "aria-busy": this.isBusy, ...attributes },
      fields,
      el(".verdict", { role: "alert" }, this.refusal && note("bad", explain(this.refusal))),
      el(".actions", buttons),
    );
  }
}

/** @typedef {{title: string, text?: string, fields?: View, verb: string, isHarsh?: boolean, path: string, body?: object}} Question */
/** @typedef {{question: Question, form: Form} | null} Asking */
/** @type {Asking} */
let asked = null;

export function closeDialog() {
  asked = null;
  document.querySelector("dialog")?.close();
}

/** A button that asks before it posts. @param {string} text @param {Question} question */
export function action(text, question, look = "") {
  const form = new Form((values) =>
    post(question.path, { ...question.body, ...values })
      .then(refreshAll)
      .then(closeDialog),
  );
  return button(text, () => ask({ question, form }), look);
}

/** @param {Asking} next */
function ask(next) {
  asked = next;
  redraw();
}

/** @param {HTMLDialogElement | null} element */
const open = (element) => element?.showModal();

export function dialog() {
  if (!asked) return null;
  const { title, text, fields, verb, isHarsh } = asked.question;
  return el(
    "dialog",
    { ref: open, onClose: () => ask(null), "aria-label": title },
    el("h2", title),
    text && el("p.quiet", text),
    asked.form.draw(fields, [
      button(t("Go back"), closeDialog),
      el(`button.${isHarsh ? "harsh" : "primary"}`, verb),
    ]),
  );
}
