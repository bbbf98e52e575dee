// The search box with its options, and the box for a written filter.

import { afterPause, byId } from "../core/dom.js";
import { on } from "../core/events.js";
import { go, newList, newSubject, state } from "../core/state.js";

const [search, written] = ["search", "written"].map(byId);

bind(search, search.q, 180, (q) => (q.trim() || state.q ? newSubject({ q }) : {}));
bind(written, written.where, 600, (where) => newList({ where }));

search.addEventListener("change", ({ target }) => {
  if (target !== search.q) go(newList({ mode: search.mode.value, rerank: search.rerank.checked ? "1" : "" }));
});

on("navigate", () => {
  search.mode.value = state.mode;
  search.rerank.checked = Boolean(state.rerank);
});

/** Keeps a text box and its part of the state in step. Enter asks the server again, even for the same text. */
function bind(form, input, milliseconds, changesFor) {
  let known; // the state's text when the two last agreed
  const send = (again) => {
    typed.cancel();
    go(changesFor(input.value), { typing: input, again });
  };
  const typed = afterPause(milliseconds, () => send(false));
  input.addEventListener("input", typed);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    send(true);
  });
  on("navigate", () => {
    const text = state[input.name];
    if (text === known) return;
    const wasTypedEarly = known === undefined && input.value && !text; // before the scripts had loaded
    known = text;
    if (wasTypedEarly) return typed();
    typed.cancel();
    if (input.value !== text) input.value = text;
  });
}
