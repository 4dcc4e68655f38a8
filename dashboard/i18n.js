// The interface's language. English is the key, so the type checker finds what has no translation.
import { translations } from "./translations.js";

/** @typedef {keyof typeof translations} Phrase */

const TRANSLATED = ["pt", "it"];

export const locale = navigator.languages.find((tag) => /^(en|pt|it)\b/.test(tag)) ?? "en";
export const language = locale.slice(0, 2);

/** Puts views in a phrase's {placeholders}. @param {Phrase} phrase @param {Record<string, View>} values */
export const rich = (phrase, values) =>
  (translations[phrase][TRANSLATED.indexOf(language)] ?? phrase)
    .split(/\{(\w+)\}/)
    .map((part, i) => (i % 2 ? values[part] : part));

/** @param {Phrase} phrase @param {Record<string, string | number | null>} values */
export const t = (phrase, values = {}) => rich(phrase, values).join("");
