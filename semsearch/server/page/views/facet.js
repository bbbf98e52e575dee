// One field in the panel: its values with their counts, or its range.

import { afterPause, element, reconcile } from "../core/dom.js";
import { decodeValue, encodeValue, setValues, valuesOf } from "../core/filter.js";
import { number, valueLabel, valueText } from "../core/format.js";

export const FEW_VALUES = 7;
const MANY_VALUES = 1000;

export class Facet {
  /** How many values to ask the server for. */
  limit = FEW_VALUES;
  #summary;
  #list = element("ul", { class: "values" });
  #extent = element("p", { class: "hint" });
  #bounds = [];
  #finder;
  #toggle;

  constructor({ name, kind }, isOpen, reload) {
    this.name = name;
    if (kind === "number" || kind === "date") this.#bounds = ["from", "to"].map((test) => this.#bound(test, kind));
    const finding = { type: "search", placeholder: "Find a value", "aria-label": `Find a value of ${name}` };
    this.#finder = element("input", { ...finding, input: () => this.showChoices() });
    const click = () => {
      this.limit = this.limit === FEW_VALUES ? MANY_VALUES : FEW_VALUES;
      this.#finder.value = "";
      this.showChoices();
      reload();
    };
    this.#toggle = element("button", { type: "button", class: "link", click });
    const range = this.#bounds.length > 0 && [element("div", { class: "range" }, this.#bounds.map((input) => input.parentElement)), this.#extent];
    const open = isOpen || ["is", "from", "to"].some((test) => valuesOf(test, name).length);
    const heading = element("summary", {}, element("bdi", {}, name));
    this.element = element("details", { class: "facet", open, "aria-label": name }, heading, range, this.#finder, this.#list, this.#toggle);
  }

  show(summary) {
    this.#summary = summary;
    const ends = [summary.low, summary.high].map((end) => (summary.kind === "date" ? end?.slice(0, 10) : valueText(end)));
    this.#extent.textContent = summary.low == null ? "" : `${ends[0]} to ${ends[1]}`;
    this.showChoices();
  }

  /** Brings the inputs in step with the state. */
  showChoices() {
    const { values, distinct } = this.#summary;
    for (const input of this.#bounds) {
      if (input !== document.activeElement) input.value = valuesOf(input.name, this.name)[0] ?? "";
    }
    const chosen = valuesOf("is", this.name);
    const isListed = !this.#bounds.length || distinct <= FEW_VALUES;
    const counts = new Map(isListed ? values.slice(0, this.limit).map(([value, count]) => [encodeValue(value), count]) : []);
    const sought = this.#finder.value.trim().toLowerCase();
    const listed = [...new Set([...counts.keys(), ...chosen])].filter((value) => value.toLowerCase().includes(sought));
    reconcile(this.#list, listed, (value) => this.#choice(value));
    const most = Math.max(...counts.values());
    listed.forEach((value, place) => {
      const row = this.#list.children[place];
      row.querySelector("input").checked = chosen.includes(value);
      row.querySelector(".count").textContent = counts.has(value) ? number(counts.get(value)) : "";
      row.style.setProperty("--share", (counts.get(value) ?? 0) / most);
    });
    const isExpanded = this.limit > FEW_VALUES;
    this.#finder.hidden = !isExpanded;
    this.#toggle.hidden = !isExpanded && (!isListed || distinct <= FEW_VALUES);
    const all = distinct > MANY_VALUES ? `the commonest ${number(MANY_VALUES)} of ${number(distinct)}` : `all ${number(distinct)}`;
    this.#toggle.textContent = isExpanded ? "Show fewer" : `Show ${all}`;
  }

  #choice(value) {
    const change = ({ target }) => {
      const others = valuesOf("is", this.name).filter((other) => other !== value);
      setValues("is", this.name, target.checked ? [...others, value] : others);
    };
    const label = element("bdi", { title: valueText(decodeValue(value)) }, valueLabel(this.name, decodeValue(value)));
    const parts = [element("input", { type: "checkbox", change }), label, " ", element("span", { class: "count" })];
    return element("li", {}, element("label", {}, parts));
  }

  #bound(test, type) {
    const apply = () => {
      const value = type === "number" && input.value ? String(input.valueAsNumber) : input.value;
      setValues(test, this.name, value ? [value] : [], { typing: input });
    };
    const attributes = { type, name: test, step: type === "number" && "any", max: type === "date" && "9999-12-31" };
    const input = element("input", { ...attributes, "aria-label": `${this.name} ${test}`, input: afterPause(400, apply) });
    element("label", {}, element("span", {}, test === "from" ? "From" : "To"), input);
    return input;
  }
}
