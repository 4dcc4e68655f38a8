// Numbers, sizes and times, in the reader's language and the site's time zone.
import { site } from "./api.js";
import { locale, t } from "./i18n.js";

export const [MINUTE, HOUR, DAY] = [60, 3600, 86400];
const UNKNOWN = "–";

/** @typedef {number | null | undefined} MaybeNumber */

/** Formatters are slow to make, so they are cached. @type {Map<string, any>} */
const formats = new Map();

/** @template O, F @param {new (locale: string, options: O) => F} Format @param {O} options @returns {F} */
function formatFor(Format, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Format(locale, options));
  return formats.get(key);
}

/** @param {MaybeNumber} value @param {Intl.NumberFormatOptions} options */
const formatNumber = (value, options) =>
  typeof value === "number" ? formatFor(Intl.NumberFormat, options).format(value) : UNKNOWN;

/** @param {MaybeNumber} value */
export const number = (value, digits = Math.abs(value ?? 0) < 10 ? 1 : 0) =>
  formatNumber(value, { maximumFractionDigits: digits });

/** @param {MaybeNumber} value */
export const factor = (value) => formatNumber(value, { minimumFractionDigits: 2, maximumFractionDigits: 2 });

/** @param {MaybeNumber} value */
export const percent = (value, digits = value && value < 0.01 ? 1 : 0) =>
  formatNumber(value, { style: "percent", minimumFractionDigits: digits, maximumFractionDigits: digits });

/** Formats bytes as Slurm's options do. @param {MaybeNumber} bytes */
export function size(bytes) {
  if (!bytes) return number(bytes);
  const power = Math.min(Math.max(Math.floor(Math.log2(bytes) / 10), 1), 5);
  return number(bytes / 1024 ** power) + "KMGTP"[power - 1];
}

/** Formats a duration in its two largest units. @param {MaybeNumber} seconds */
export function duration(seconds) {
  if (typeof seconds !== "number") return UNKNOWN;
  if (seconds < MINUTE) return `${Math.max(Math.floor(seconds), 0)}\u00a0s`;
  const [minutes, hours] = [Math.round(seconds / MINUTE), Math.round(seconds / HOUR)];
  const days = Math.floor(hours / 24);
  const parts =
    hours >= 48
      ? [t("{n} days", { n: days }), `${hours % 24} h`]
      : [`${Math.floor(minutes / 60)} h`, `${minutes % 60} min`];
  return parts.flatMap((part) => (part.startsWith("0") ? [] : part.replace(" ", "\u00a0"))).join(" ");
}

/** @param {MaybeNumber} seconds */
export const timeLimit = (seconds) => (seconds ? duration(seconds) : t("no limit"));

/** @param {number} time @param {Intl.DateTimeFormatOptions} options */
export const instant = (time, options) =>
  formatFor(Intl.DateTimeFormat, { timeZone: site.zone, hourCycle: "h23", ...options }).format(time * 1000);

/** Returns a date such as "2040-09-15". @param {number} time */
export function dateOf(time) {
  /** @type {Intl.DateTimeFormatOptions} */
  const options = { timeZone: site.zone, year: "numeric", month: "2-digit", day: "2-digit" };
  const parts = formatFor(Intl.DateTimeFormat, options).formatToParts(time * 1000);
  return ["year", "month", "day"].map((type) => parts.find((part) => part.type === type)?.value).join("-");
}

/** @param {string} date */
export const dayNumber = (date) => Date.parse(date) / 1000 / DAY;

/** @param {string} date @param {number} days */
export const daysAfter = (date, days) =>
  new Date((dayNumber(date) + days) * DAY * 1000).toISOString().slice(0, 10);

/** @param {string} date @param {Intl.DateTimeFormatOptions} options */
export const day = (date, options = { day: "numeric", month: "short", year: "numeric" }) =>
  instant(dayNumber(date) * DAY, { ...options, timeZone: "UTC" });

/** @param {Days} days */
export const period = ({ start, end }) =>
  formatFor(Intl.DateTimeFormat, {
    day: "numeric",
    month: "short",
    year: "numeric",
    timeZone: "UTC",
  }).formatRange(new Date(start), new Date(end));

/** Returns false for a start that is centuries away, behind a job without a limit. @param {MaybeNumber} time */
export const isForeseen = (time) => typeof time === "number" && time < site.now + 3650 * DAY;

/** Formats a time, with only as much of the date as differs from today. @param {MaybeNumber} time */
export function moment(time) {
  if (!time || !isForeseen(time)) return t("an unknown time");
  const days = dayNumber(dateOf(time)) - dayNumber(dateOf(site.now));
  /** @type {Intl.DateTimeFormatOptions} */
  const date =
    days > 0 && days < 7
      ? { weekday: "short" }
      : { day: "numeric", month: "short", year: Math.abs(days) > 180 ? "numeric" : undefined };
  return instant(time, { ...(days ? date : {}), hour: "2-digit", minute: "2-digit" });
}

/** @param {string} resource @param {number} count */
export function amount(resource, count) {
  const n = number(count);
  if (resource.startsWith("memory")) return t("{size} of memory", { size: size(count) });
  if (resource === "gpus") return count === 1 ? "1 GPU" : t("{n} GPUs", { n });
  if (resource === "cpus") return count === 1 ? "1 CPU" : t("{n} CPUs", { n });
  return count === 1 ? t("1 job") : t("{n} jobs", { n });
}

/** @param {Partial<Resources>} held */
export const resources = ({ gpus, cpus, memory_bytes: memory }) =>
  [gpus && amount("gpus", gpus), cpus && amount("cpus", cpus), memory && size(memory)]
    .filter(Boolean)
    .join(" · ");
