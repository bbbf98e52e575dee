// The whole of one document, with its fields, and with the hit marked in it.

import { latestOnly } from "../core/api.js";
import { fieldList, isFile, nameOf } from "../core/documents.js";
import { byId, element, setChildren } from "../core/dom.js";
import { on } from "../core/events.js";
import { number } from "../core/format.js";
import { addressWith, go, newSubject, state } from "../core/state.js";
import { nextBreak } from "../text/excerpt.js";
import { renderText } from "../text/render.js";
import { toUnits } from "../text/spans.js";

const [reader, title, body] = ["reader", "reader-title", "reader-body"].map(byId);
const STRETCH = 40_000; // characters that are laid out at a time, since a document may have millions
const run = latestOnly();

let asked = "";
let shown = null;

byId("reader-close").addEventListener("click", () => go({ doc: "", at: "" }));

on("navigate", () => {
  const like = element("a", { href: addressWith(newSubject({ like: state.doc })) }, "More like this");
  setChildren(byId("reader-actions"), like);
  const wanted = state.doc && JSON.stringify([state.doc, state.at, state.q]);
  if (wanted === asked) return;
  asked = wanted;
  if (!wanted) return close();
  reader.hidden = false;
  showMessage("Opening…");
  title.focus();
  load();
});

on("refresh", () => state.doc && load());

function close() {
  const hadFocus = reader.contains(document.activeElement) || document.activeElement === document.body;
  reader.hidden = true;
  const card = [...byId("hits").children].find(({ dataset }) => dataset.id === shown?.id);
  if (hadFocus) (card ?? byId("status")).focus();
}

function load() {
  const request = { ids: [state.doc], ...(state.q.trim() && { query: state.q }) };
  run((ask) => ask("list", request), show, ({ message }) => shown || showMessage("The document cannot be opened", message));
}

function showMessage(heading, message) {
  shown = null;
  title.textContent = heading;
  setChildren(body, message && element("p", {}, message));
}

function show({ documents: [item] }) {
  if (!item) return showMessage("That document is gone", "It is no longer in the collection.");
  if (JSON.stringify(item) === JSON.stringify(shown)) return;
  const [isFirst, hit] = [!shown, shown && shown.text !== item.text ? undefined : hitIn(item.text)];
  shown = item;
  title.textContent = nameOf(item) || "Document";
  const text = stretches(item, { matches: toUnits(item.text, item.matches ?? []), hit });
  setChildren(body, fieldList(factsOf(item)), text);
  const found = body.querySelector(".found");
  if (!isFirst) return;
  const top = found ? found.getBoundingClientRect().top - body.getBoundingClientRect().top + body.scrollTop : 0;
  body.scrollTo({ top: top < body.clientHeight / 2 ? 0 : top - body.clientHeight / 5 });
}

function hitIn(text) {
  const [, start, end] = state.at.match(/^(\d+)-(\d+)$/)?.map(Number) ?? [];
  const [hit] = start < end ? toUnits(text, [[start, end]]) : [];
  const isPart = hit && hit[1] <= text.length && hit[1] - hit[0] < text.trim().length;
  return isPart ? hit : undefined;
}

function factsOf(item) {
  const places = item.occurrences.map(({ path, line }) => (line ? `${path}:${line}` : path));
  const origin = isFile(item) && item.id === item.metadata.path ? [] : [["id", item.id], ["from", places.join("\n")]];
  return [...origin.filter(([, value]) => value), ...Object.entries(item.metadata)];
}

/** Returns the text around the hit, with buttons that lay out more of it on either side. */
function stretches(item, marks) {
  const { text } = item;
  const cut = (offset) => {
    if (offset <= 0 || offset >= text.length) return Math.max(0, Math.min(offset, text.length));
    const lineEnd = text.slice(offset, offset + 2000).indexOf("\n");
    return lineEnd < 0 ? nextBreak(text, offset) : offset + lineEnd + 1;
  };
  const render = ([from, to]) => renderText(item, { span: [from, text[to - 1] === "\n" ? to - 1 : to], ...marks });
  const more = (edge, step) => {
    const left = step < 0 ? edge : text.length - edge;
    const click = ({ target }) => {
      const next = cut(edge + step);
      const [added, button] = [render(step < 0 ? [next, edge] : [edge, next]), more(next, step)];
      target.replaceWith(...(step < 0 ? [button, added] : [added, button]).filter(Boolean));
      body.focus({ preventScroll: true });
    };
    const label = `Show ${step < 0 ? "earlier" : "later"} text (${number(left)} more characters)`;
    return left > 0 && element("button", { type: "button", class: "more-text", click }, label);
  };
  const [start, end] = marks.hit ?? [0, 0];
  const [from, to] = [cut(start - STRETCH / 2), cut(Math.min(end, start + STRETCH) + STRETCH)];
  return [more(from, -STRETCH), render([from, to]), more(to, STRETCH)];
}
