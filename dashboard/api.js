// A cache of the API's replies, which are refreshed for as long as the page uses them.

const LIVE_REFRESH_MS = 5000;
const SLOW_REFRESH_MS = 60000;
const SLOW_PATHS = /^(fairshare\/history|report|forecast|shares|rules|funding)/;

/** The daemon's clock and time zone, which may not be the browser's. */
export const site = {
  now: Date.now() / 1000,
  /** @type {string | undefined} */ zone: undefined,
  /** @type {Session} */ session: { cluster: "", user: "", admin: false, alerts: 0, notice: null },
};

/** Whether Slurm hides that kind of data, such as "jobs", from the reader. @param {string} kind */
export const isPrivate = (kind) => site.session.private?.includes(kind) ?? false;

export class ApiError extends Error {
  /** @param {number} status 0 if nothing answered. @param {{error?: string, takes_passwords?: boolean}} body */
  constructor(status, body) {
    super(body.error);
    this.status = status;
    this.takesPasswords = body.takes_passwords;
    this.isOutage = status === 0 || status >= 500;
  }
}

/** @typedef {{data?: any, error?: ApiError, due: number, sequence: number, isWanted: boolean}} CacheEntry */
/** @type {Map<string, CacheEntry>} */
const cache = new Map();

export const redraw = () => dispatchEvent(new Event("redraw"));

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
async function call(path, options) {
  const response = await fetch(`/api/v1/${path}`, options).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (!response?.ok || !body) throw new ApiError(body ? Number(response?.status) : 0, body ?? {});
  return body;
}

/** @param {string} path @param {CacheEntry} entry @param {boolean} acceptsStale */
async function load(path, entry, acceptsStale) {
  const sequence = ++entry.sequence;
  entry.due = Infinity;
  const result = await call(path, { headers: acceptsStale ? { "Cache-Control": "max-stale" } : {} }).catch(
    (error) => error,
  );
  if (sequence !== entry.sequence) return; // a later request has overtaken it
  if (result instanceof ApiError) {
    Object.assign(entry, { error: result, data: result.isOutage ? entry.data : undefined });
  } else {
    Object.assign(entry, { error: undefined, data: result });
    Object.assign(
      site,
      path === "session" && { session: result, now: result.now, zone: result.timezone ?? undefined },
    );
  }
  entry.due = Date.now() + (SLOW_PATHS.test(path) && !entry.error ? SLOW_REFRESH_MS : LIVE_REFRESH_MS);
  redraw();
}

/** Returns the cached entry. The page is drawn again when a reply arrives. @param {string} path */
export function ask(path) {
  const known = cache.get(path);
  const entry = known ?? { due: 0, sequence: 0, isWanted: true };
  entry.isWanted = true;
  cache.set(path, entry);
  if (!known) load(path, entry, SLOW_PATHS.test(path));
  return entry;
}

/** Calls `draw`, and drops the entries that it did not use. @param {() => void} draw */
export function dropUnusedEntries(draw) {
  for (const entry of cache.values()) entry.isWanted = false;
  draw();
  for (const [path, entry] of cache) if (!entry.isWanted) cache.delete(path);
}

export function refreshDueEntries() {
  for (const [path, entry] of cache) if (!document.hidden && entry.due <= Date.now()) load(path, entry, true);
}

export const refreshAll = () => Promise.all([...cache].map(([path, entry]) => load(path, entry, false)));

/** @param {string} path @param {object} body */
export const post = (path, body = {}) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
