// The tree of groups and members. The address says which groups are open.
import { argument, here } from "./address.js";
import { isPrivate, site } from "./api.js";
import { el } from "./html.js";
import { meter } from "./components.js";

const opened = () => argument("open")?.split(",") ?? [];

/** @param {Member} row */
export const isOpen = ({ account, user }) => !user && opened().includes(account);

/** @param {Member} row */
export const isMe = ({ user }) => user === site.session.user;

/** Returns the rows to show, without the tree's root and Slurm's user `root`. @param {Association[]} associations */
export function visibleRows(associations) {
  let deepest = 1;
  return associations.filter((row) => {
    if (row.depth === 0 || row.depth > deepest || (row.user === "root" && !row.share && !row.usage_fraction))
      return false;
    deepest = row.depth + Number(isOpen(row));
    return true;
  });
}

/** @param {Association} row */
function nameOf(row) {
  const style = { paddingLeft: `${row.depth - 1}rem` };
  const group = row.depth === 1 && isPrivate("usage") && ` (${row.account})`;
  if (row.user) return el("span.member", { style, class: isMe(row) ? "mine" : "" }, row.user, group);
  const open = isOpen(row) ? opened().filter((name) => name !== row.account) : [...opened(), row.account];
  return el(
    "a.group",
    { style, href: here({ open: open.join(",") }), "aria-expanded": isOpen(row) },
    row.account,
  );
}

/**
 * @param {Association[]} rows @param {keyof ShareValues} key @param {(value: number | null) => string} format
 * @param {number} top The value of a full bar.
 */
export const bars = (rows, key, format, top) =>
  el(
    "ul.bars",
    { class: key },
    rows.map((row) =>
      el(
        "li",
        { key: `${row.account} ${row.user}` },
        nameOf(row),
        meter((row[key] ?? 0) / top, isMe(row) ? "own" : row.user ? "faint" : ""),
        el("span.figure", format(row[key])),
      ),
    ),
  );
