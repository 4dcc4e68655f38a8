// Views are trees, never markup, so whatever a user wrote stays text.
import { h } from "./preact.module.js";

/**
 * @param {string} selector A tag and its classes, such as "p.quiet"; ".card" is a div.
 * @param {...(View | Record<string, unknown>)} children The first may be the attributes.
 * @returns {View}
 */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = /** @type {{class?: string}} */ (
    children[0]?.constructor === Object ? children.shift() : {}
  );
  const names = [...classes, attributes.class].filter(Boolean).join(" ");
  return h(tag || "div", { ...attributes, class: names || undefined }, ...children);
}

/** @param {string} href @param {...View} children */
export const link = (href, ...children) => el("a", { href }, ...children);

/** @param {View[]} views @param {string} separator */
export const joined = (views, separator) =>
  views.filter(Boolean).flatMap((view, i) => (i ? [separator, view] : [view]));
