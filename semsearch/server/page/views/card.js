// One result: a hit with its score, or a listed document.

import { fieldList, fieldsOf, formatOf, isFile, nameOf, placeOf } from "../core/documents.js";
import { element } from "../core/dom.js";
import { number, pathEnd } from "../core/format.js";
import { addressWith, newSubject } from "../core/state.js";
import { excerpt } from "../text/excerpt.js";
import { renderText } from "../text/render.js";
import { toUnits } from "../text/spans.js";

const STALE = { changed: "This file has changed since it was indexed", gone: "This file no longer exists" };
const LONGEST_VALUE = 80;

export function renderCard(item) {
  const isHit = "rank_score" in item;
  const { body, toggle } = foldedText(item);
  const origin = !isFile(item) && [nameOf(item) === item.id ? `id ${item.id}` : nameOf(item), placeOf(item)].filter(Boolean).join(" · ");
  return element(
    "li",
    { class: "card", tabindex: -1, "data-id": item.id, "data-at": isHit && `${item.start}-${item.end}` },
    isHit && element("span", { class: "score", title: "How well it matches, to compare within this list" }, item.rank_score.toFixed(2)),
    element(
      "div",
      { class: "content" },
      isFile(item) && fileHead(item),
      item.stale && element("p", { class: "stale" }, STALE[item.stale]),
      body,
      fieldList(fieldsOf(item), LONGEST_VALUE),
      element(
        "p",
        { class: "foot" },
        origin && element("bdi", { class: "origin" }, origin),
        toggle,
        element("a", { class: "read opens" }, item.length > item.text.length ? `Read all ${number(item.length)} characters` : "Read"),
        element("a", { class: "like" }, "More like this"),
      ),
    ),
  );
}

/** Points a card's links at the present state, which may have changed since it was drawn. */
export function linkCard(card) {
  const { id, at = "" } = card.dataset;
  for (const link of card.querySelectorAll(".opens")) link.setAttribute("href", addressWith({ doc: id, at }));
  card.querySelector(".like").setAttribute("href", addressWith(newSubject({ like: id })));
}

function fileHead(item) {
  const { path } = item.metadata;
  const folder = pathEnd(path, 3).slice(0, -nameOf(item).length);
  const details = [placeOf(item), item.heading].filter(Boolean).join(" · ");
  return element(
    "h3",
    {},
    element("a", { class: "opens", title: path, tabindex: -1 }, element("span", { class: "folder" }, folder), nameOf(item)),
    " ",
    element("bdi", { class: "place" }, details),
  );
}

/** Returns an excerpt, and a button that unfolds the rest. Only that button folds it, so the text can be selected. */
function foldedText(item) {
  const whole = [0, item.text.trimEnd().length];
  const matches = toUnits(item.text, item.matches ?? []);
  const part = excerpt(item.text.trimEnd(), matches, { isCode: formatOf(item) === "code" });
  const render = (span) => renderText(item, { span, context: whole, matches });
  const body = element("div", {}, render(part));
  const click = () => {
    const unfolds = toggle.ariaExpanded === "false";
    [toggle.ariaExpanded, toggle.textContent] = [String(unfolds), unfolds ? "Less" : "More"];
    body.replaceChildren(render(unfolds ? whole : part));
  };
  const toggle = element("button", { type: "button", class: "link", "aria-expanded": "false", click }, "More");
  return { body, toggle: part[1] - part[0] < whole[1] && toggle };
}
