// What the page says about a list of results: what it is, how it is ordered, and what to do if it is empty.

import { element } from "../core/dom.js";
import { currentFilter } from "../core/filter.js";
import { counted, number, sentence } from "../core/format.js";
import { addressWith, newList, newSubject, state } from "../core/state.js";
import { withoutFilters } from "./chips.js";

const MODES = { dense: "by meaning", keyword: "by words", hybrid: "by meaning and words" };

const link = (href, text) => element("a", { href }, text);
const paragraph = (...parts) => element("p", {}, parts);

export function headline({ kind, items, offset, hasMore, total, label }, isEmptyIndex) {
  if (isEmptyIndex) return "This collection is empty";
  if (kind === "topic") return `Topic “${label}”: ${counted(total, "document")}`;
  if (kind === "documents") return currentFilter() ? `${counted(total, "document")} ${total === 1 ? "matches" : "match"}` : `All ${counted(total, "document")}`;
  if (!items.length) return "No hits";
  if (kind === "neighbours") return "Documents like this one";
  return offset || hasMore ? `Hits ${number(offset + 1)} to ${number(offset + items.length)}` : counted(items.length, "hit");
}

export function ordering({ kind, items, mode, isReranked }) {
  if (items.length < 2) return "";
  if (kind === "hits") return `Best first, ${MODES[mode]}${isReranked ? ", reranked" : ""}`;
  return { neighbours: "Most alike first", topic: "Most typical first", documents: "In the order they were added" }[kind];
}

/** Returns paragraphs that explain a surprising answer, and name the next step. */
export function advice(listing, isEmptyIndex) {
  if (isEmptyIndex) {
    const command = element("code", {}, "semsearch index FOLDER");
    return [paragraph("Whoever runs the server can add documents with ", command, ". They will appear here at once.")];
  }
  const notes = [listing.suggestion, ...(listing.warnings ?? [])].filter(Boolean).map((note) => paragraph(sentence(note)));
  if (listing.isUnreadable) {
    const step = listing.items.length ? "" : " Try it in the language of the documents.";
    notes.unshift(paragraph(`Search by meaning cannot read this query, so its exact words were searched for.${step}`));
  }
  return listing.items.length ? notes : [...notes, nextStep(listing)];
}

function nextStep({ offset, mode, isUnreadable }) {
  if (offset) return paragraph("The list ends before this page. ", link(addressWith({ page: 1 }), "Go to the first page"));
  if (currentFilter()) return paragraph("Nothing here passes the filters. ", link(withoutFilters(), "Clear the filters"));
  if (isUnreadable) return null;
  if (mode !== "keyword") return paragraph(state.q ? "Try other words, and no quotation marks." : "There is nothing else to show.");
  return paragraph("No document has these words. ", link(addressWith(newList({ mode: "dense" })), "Search by meaning"));
}

/** Returns the headline and the paragraph for a failed request, whose `retry` is a button. */
export function failureWording({ kind, message }, retry) {
  if (kind === "NotFoundError" && !state.q) {
    const back = link(addressWith(newSubject()), "Show all documents");
    return [`That ${state.like ? "document" : "topic"} is gone`, paragraph("The collection has changed. ", back)];
  }
  if (kind === "InputError") {
    const title = currentFilter() ? "Check the filter" : "That cannot be searched";
    return [title, paragraph(message, " ", currentFilter() && link(withoutFilters(), "Clear the filters"))];
  }
  const without = state.rerank && kind === "ModelError" && link(addressWith({ rerank: "" }), "Search without reranking");
  return ["The search failed", paragraph(message, " ", without || retry)];
}
