// A page's state lives in its address, so that it can be shared.

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** @param {string} name */
export const argument = (name) => new URLSearchParams(location.search).get(name) || null;

/** Returns the address, without the empty arguments. @param {string} path @param {Query} query */
export function withQuery(path, query) {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, `${value}`]] : []));
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** Returns this page's address, with some arguments changed. @param {Query} changes */
export const here = (changes) =>
  withQuery(location.pathname, { ...Object.fromEntries(new URLSearchParams(location.search)), ...changes });

/** @param {string} address */
export function go(address) {
  history.replaceState({ scrollY }, "");
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}
