// The page's state, which lives in its address so that it can be bookmarked, shared and gone back to.

import { emit } from "./events.js";

const DEFAULTS = { q: "", like: "", topic: "", mode: "auto", rerank: "", where: "", page: "1", doc: "", at: "" };
const MODES = ["auto", "dense", "keyword", "hybrid"];
const CONDITION = /^(is|from|to)\.(.+)$/s;

/** The parameters above, and `conditions`: a {test, field, value} for each clicked value and each end of a range. */
export let state = read();

let typingIn = null; // the field whose keystrokes share the present entry of the history

function read() {
  const given = new URLSearchParams(location.search);
  const values = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, given.get(name) ?? value]));
  const conditions = [...given].flatMap(([name, value]) => {
    const [, test, field] = name.match(CONDITION) ?? [];
    return test ? [{ test, field, value }] : [];
  });
  const mode = MODES.includes(values.mode) ? values.mode : DEFAULTS.mode;
  return { ...values, mode, page: /^[1-9]\d{0,8}$/.test(values.page) ? Number(values.page) : 1, conditions };
}

/** Returns the address of the present state with these changes. */
export function addressWith(changes) {
  const { conditions, ...values } = { ...state, ...changes };
  const chosen = Object.entries(values).filter(([name, value]) => String(value) !== DEFAULTS[name]);
  return `?${new URLSearchParams([...chosen, ...conditions.map(({ test, field, value }) => [`${test}.${field}`, value])])}`;
}

/** Returns the changes for a new list of results, which starts at its first page with no document open. */
export function newList(changes) {
  return { page: 1, doc: "", at: "", ...changes };
}

/** Returns the changes for a list of one kind: a query's hits, a document's neighbours, or a topic. */
export function newSubject(changes) {
  return newList({ q: "", like: "", topic: "", ...changes });
}

/** Moves to a new state. A run of changes with the same `typing` field makes one entry in the history. */
export function go(changes, { typing = null, again = false } = {}) {
  visit(addressWith(changes), typing, again);
}

function visit(address, typing, again) {
  const isSame = address === addressWith({});
  if (!isSame) history[typing && typing === typingIn ? "replaceState" : "pushState"](null, "", address);
  typingIn = again ? null : isSame ? typingIn : typing;
  announce(again);
}

export function announce(again = false) {
  state = read();
  emit("navigate", { again });
}

addEventListener("popstate", () => {
  typingIn = null;
  announce();
});

addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  // The second click of a double click lands on whatever the first one brought.
  if (event.detail <= 1) visit(address, null, false);
});
