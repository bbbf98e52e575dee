// The list of topics, and the map's data.

import { call, Failure, latestOnly } from "../core/api.js";
import { byId, element, reconcile } from "../core/dom.js";
import { on } from "../core/events.js";
import { number } from "../core/format.js";
import { addressWith, newSubject } from "../core/state.js";
import { colourOf, drawMap, markHits, setCaption, spotlight } from "./map.js";

const [panel, list] = ["topics", "topic-list"].map(byId);
const locate = latestOnly();

let isLoading = false;
let isStale = true;
let shown = { ids: [], topic: null };

on("status", () => isStale && load());

on("refresh", () => {
  isStale = true;
  load();
});

on("navigate", linkTopics);

on("shown", (results) => {
  shown = results;
  linkTopics();
  locateHits();
});

// On a small screen the panel covers the results, so it makes way for the ones that it leads to.
panel.addEventListener("click", ({ target }) => {
  if (!target.closest("a") || !panel.matches(":popover-open")) return;
  panel.hidePopover();
  byId("status").focus();
});

/** Fetches the topics. A request is never dropped for a newer one, or a busy index would never get its map. */
async function load() {
  if (isLoading) return;
  [isLoading, isStale, panel.ariaBusy] = [true, false, "true"];
  setCaption("Finding the topics…");
  try {
    show(await call("clusters"));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    show([]);
    setCaption(error.kind === "Offline" ? "The topics will return with the server." : error.message);
    isStale ||= error.kind === "Offline";
  } finally {
    [isLoading, panel.ariaBusy] = [false, "false"];
  }
}

function show(topics) {
  drawMap(topics);
  const largest = Math.max(...topics.map(({ size }) => size));
  const rows = topics.map(({ id, label, size }, place) => ({ id, label, size, share: size / largest, colour: colourOf(place) }));
  reconcile(list, rows, renderTopic);
  linkTopics();
  locateHits();
}

function renderTopic({ id, label, size, share, colour }) {
  const [enter, leave] = [() => spotlight(id), () => spotlight(shown.topic)];
  const listeners = { pointerenter: enter, focus: enter, pointerleave: leave, blur: leave };
  const parts = [element("bdi", {}, label), " ", element("span", { class: "count" }, number(size))];
  return element("li", { "--colour": colour, "--share": share }, element("a", { "data-topic": id, ...listeners }, parts));
}

function linkTopics() {
  for (const link of panel.querySelectorAll("a[data-topic]")) {
    link.setAttribute("href", addressWith(newSubject({ topic: link.dataset.topic })));
    link.ariaCurrent = link.dataset.topic === shown.topic ? "true" : null;
  }
  spotlight(shown.topic);
}

function locateHits() {
  const { ids } = shown;
  const load = (ask) => (ids.length && list.children.length ? ask("clusters/points", { ids }) : []);
  locate(load, markHits, () => markHits([]));
}
