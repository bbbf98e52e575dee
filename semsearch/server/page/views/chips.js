// The filters in force, each of which can be removed.

import { byId, element, setChildren } from "../core/dom.js";
import { on } from "../core/events.js";
import { decodeValue } from "../core/filter.js";
import { shortened, valueLabel } from "../core/format.js";
import { addressWith, newList, state } from "../core/state.js";

const list = byId("chips");

on("navigate", () => {
  const chips = state.conditions.map((condition) => {
    const { test, field, value } = condition;
    const label = `${field}${test === "is" ? ":" : ` ${test}`} ${valueLabel(field, decodeValue(value))}`;
    return chip(label, { conditions: state.conditions.filter((other) => other !== condition) });
  });
  if (state.where.trim()) chips.push(chip(shortened(state.where, 80), { where: "" }));
  const hadFocus = list.contains(document.activeElement);
  setChildren(list, chips, chips.length > 1 && element("li", {}, element("a", { href: withoutFilters() }, "Clear all")));
  if (hadFocus) (list.querySelector("a") ?? byId("status")).focus();
});

export const withoutFilters = () => addressWith(newList({ conditions: [], where: "" }));

function chip(label, changes) {
  const attributes = { class: "chip", href: addressWith(newList(changes)), "aria-label": `Remove the filter ${label}` };
  return element("li", {}, element("a", attributes, element("bdi", {}, label)));
}
