// The list of results, with its headline and pages, while it loads, when it is there, and when it fails.

import { latestOnly } from "../core/api.js";
import { retrySoon } from "../core/connection.js";
import { nameOf } from "../core/documents.js";
import { byId, element, reconcile, setChildren } from "../core/dom.js";
import { emit, on } from "../core/events.js";
import { number, shortened } from "../core/format.js";
import { loadListing, PAGE_SIZE } from "../core/listing.js";
import { addressWith, newList, newSubject, state } from "../core/state.js";
import { directionOf } from "../text/blocks.js";
import { linkCard, renderCard } from "./card.js";
import { advice, failureWording, headline, ordering } from "./wording.js";

const [results, list, status] = ["results", "hits", "status"].map(byId);
const WAIT_MILLISECONDS = 300; // an answer that comes sooner needs no sign of waiting
const run = latestOnly();

let asked; // the address of the list that is shown or on its way
let waiting, shown;
let isEmptyIndex = false;

on("navigate", ({ again }) => {
  const address = addressWith({ doc: "", at: "" });
  if (address === asked && !again) return markOpenCard();
  asked = address;
  if (results.contains(document.activeElement) && !document.activeElement.closest("#chips")) status.focus();
  scrollTo({ top: 0 });
  results.ariaBusy = "true";
  clearTimeout(waiting);
  waiting = setTimeout(() => present({ title: "Searching…" }), WAIT_MILLISECONDS);
  load();
});

on("refresh", load);

on("status", ({ documents }) => {
  if (isEmptyIndex === !documents) return;
  isEmptyIndex = !documents;
  if (shown && results.ariaBusy === "false") show(shown);
});

function load() {
  run(loadListing, show, showFailure);
}

function show(listing) {
  settle(listing);
  const { items } = listing;
  const [title, notes] = [headline(listing, isEmptyIndex), advice(listing, isEmptyIndex)];
  present({ title, order: ordering(listing), subject: subjectOf(listing), notes, items, pages: pageLinks(listing) });
}

function showFailure(failure) {
  settle(null);
  if (failure.kind === "Offline") retrySoon();
  const retry = element("button", { type: "button", class: "link", click: () => emit("navigate", { again: true }) }, "Try again");
  const [title, note] = failureWording(failure, retry);
  present({ title, notes: [note] });
}

function settle(listing) {
  clearTimeout(waiting);
  shown = listing;
  results.ariaBusy = "false";
}

function present({ title, order = "", subject, notes = [], items = [], pages }) {
  if (status.textContent !== title) status.firstElementChild.textContent = title;
  byId("order").textContent = order;
  setChildren(byId("subject"), subject);
  setChildren(byId("advice"), notes);
  setChildren(byId("pages"), pages);
  reconcile(list, items, renderCard);
  markOpenCard();
  emit("shown", { ids: state.q || state.like ? items.map(({ id }) => id) : [], topic: items.length ? shown.topic : null });
}

function markOpenCard() {
  for (const card of list.children) {
    linkCard(card);
    card.ariaCurrent = card.dataset.id === state.doc ? "true" : null;
  }
}

/** Returns what the list is about, where that is not the text in the search box. */
function subjectOf({ kind, subject, keywords }) {
  const leave = element("a", { href: addressWith(newSubject()) }, "Show all documents");
  if (kind === "topic") return element("p", { class: "foot" }, element("bdi", {}, `Its words: ${keywords.join(", ")}`), leave);
  if (!subject) return null;
  const text = shortened(subject.text, 240);
  const read = element("a", { href: addressWith({ doc: subject.id, at: "" }) }, "Read");
  const foot = element("p", { class: "foot" }, element("bdi", { class: "origin" }, nameOf(subject)), read, leave);
  return element("blockquote", {}, element("p", { dir: directionOf(text) }, text), foot);
}

function pageLinks({ items, offset, hasMore, total }) {
  if (!items.length || !(offset || hasMore)) return null;
  const link = (page, rel, text) => element("a", { class: "button", rel, href: addressWith(newList({ page })) }, text);
  const count = total === undefined ? "" : ` of ${number(Math.ceil(total / PAGE_SIZE))}`;
  return [
    offset > 0 && link(state.page - 1, "prev", "Previous"),
    element("span", {}, `Page ${number(state.page)}${count}`),
    hasMore && link(state.page + 1, "next", "Next"),
  ];
}
