// The tab's title, the count of documents, and the notice that the server is gone.

import { byId } from "../core/dom.js";
import { on } from "../core/events.js";
import { counted } from "../core/format.js";
import { state } from "../core/state.js";

const offline = byId("offline");

on("navigate", () => {
  document.title = state.q.trim() ? `${state.q.trim()} · semsearch` : "semsearch";
});

on("status", ({ documents, encoded }) => {
  const progress = encoded < 1 ? `, ${Math.floor(100 * encoded)}% prepared` : "";
  byId("count").textContent = counted(documents, "document") + progress;
  offline.hidden = true;
});

on("offline", ({ message }) => {
  if (offline.textContent !== message) offline.textContent = message;
  offline.hidden = false;
});
