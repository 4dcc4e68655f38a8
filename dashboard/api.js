// The API's answers, kept fresh for as long as the page asks for them.

const LIVE = 5000;
const SLOW = 60000;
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

/** @typedef {{data?: any, refusal?: ApiError, due: number, turn: number, isWanted: boolean}} Answer */
/** @type {Map<string, Answer>} */
const answers = new Map();

export const redraw = () => dispatchEvent(new Event("redraw"));

/** @param {string} path @param {RequestInit} options @returns {Promise<any>} */
async function call(path, options) {
  const response = await fetch(`/api/v1/${path}`, options).catch(() => null);
  const body = await response?.json().catch(() => null);
  if (!response?.ok || !body) throw new ApiError(body ? Number(response?.status) : 0, body ?? {});
  return body;
}

/** @param {string} path @param {Answer} answer @param {boolean} mayBeOld */
async function load(path, answer, mayBeOld) {
  const turn = ++answer.turn;
  answer.due = Infinity;
  const result = await call(path, { headers: mayBeOld ? { "Cache-Control": "max-stale" } : {} }).catch(
    (refusal) => refusal,
  );
  if (turn !== answer.turn) return; // a later request has overtaken it
  if (result instanceof ApiError) {
    Object.assign(answer, { refusal: result, data: result.isOutage ? answer.data : undefined });
  } else {
    Object.assign(answer, { refusal: undefined, data: result });
    Object.assign(
      site,
      path === "session" && { session: result, now: result.now, zone: result.timezone ?? undefined },
    );
  }
  answer.due = Date.now() + (SLOW_PATHS.test(path) && !answer.refusal ? SLOW : LIVE);
  redraw();
}

/** What is known so far; the page is drawn again when more is. @param {string} path */
export function ask(path) {
  const known = answers.get(path);
  const answer = known ?? { due: 0, turn: 0, isWanted: true };
  answer.isWanted = true;
  answers.set(path, answer);
  if (!known) load(path, answer, SLOW_PATHS.test(path));
  return answer;
}

/** Forgets the answers that `draw` no longer asks for. @param {() => void} draw */
export function keepWhatIsAsked(draw) {
  for (const answer of answers.values()) answer.isWanted = false;
  draw();
  for (const [path, answer] of answers) if (!answer.isWanted) answers.delete(path);
}

export function refreshWhatIsDue() {
  for (const [path, answer] of answers)
    if (!document.hidden && answer.due <= Date.now()) load(path, answer, true);
}

export const refreshAll = () => Promise.all([...answers].map(([path, answer]) => load(path, answer, false)));

/** @param {string} path @param {object} body */
export const post = (path, body = {}) =>
  call(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
