// What the page shows of a document besides its text: its name, its place and its fields.

import { element } from "./dom.js";
import { pathEnd, shortened, valueText } from "./format.js";

const DIGEST = /^[0-9a-f]{20}$/; // the id of a document that was given none

export function isFile({ metadata }) {
  return typeof metadata.path === "string" && typeof metadata.format === "string";
}

export const formatOf = (item) => (isFile(item) ? item.metadata.format : "text");

/** Returns a file's name, a title, or an id that someone chose. A digest is no name. */
export function nameOf(item) {
  if (isFile(item)) return pathEnd(item.metadata.path);
  return DIGEST.test(item.id) ? "" : shortened(item.id, 120);
}

/** Returns where a hit, or a document's first occurrence, lies in its file. */
export function placeOf(item) {
  const [first, last] = item.lines ?? Array(2).fill(item.occurrences?.[0]?.line);
  if (isFile(item)) return item.place ?? (first ? (first === last ? `line ${first}` : `lines ${first}–${last}`) : "");
  const path = item.path ?? item.occurrences?.[0]?.path;
  return path ? pathEnd(path) + (first ? `:${first}` : "") : "";
}

/** Returns the fields as [name, value], but for those that a file's name and place already show. */
export function fieldsOf(item) {
  return Object.entries(item.metadata).filter(([name]) => !(isFile(item) && ["path", "format"].includes(name)));
}

export function fieldList(fields, longest = Infinity) {
  const pair = ([name, value]) =>
    element("div", {}, element("dt", { dir: "auto" }, name), element("dd", { dir: "auto" }, shortened(valueText(value), longest)));
  return fields.length > 0 && element("dl", { class: "fields" }, fields.map(pair));
}
