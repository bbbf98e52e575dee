// The panel of fields. Each is counted over the documents that pass the filters on the other fields.

import { latestOnly } from "../core/api.js";
import { byId, element, reconcile, setChildren } from "../core/dom.js";
import { on } from "../core/events.js";
import { currentFilter } from "../core/filter.js";
import { valueText } from "../core/format.js";
import { state } from "../core/state.js";
import { Facet, FEW_VALUES } from "./facet.js";

const [panel, hint] = ["facets", "filter-hint"].map(byId);
const OPEN_FIELDS = 6;
const run = latestOnly();
const facets = new Map();

let asked;

on("navigate", ({ again }) => {
  const filter = JSON.stringify(currentFilter());
  if (filter === asked && !again) return;
  asked = filter;
  for (const facet of facets.values()) facet.showChoices();
  load();
});

on("refresh", load);

function load() {
  panel.ariaBusy = "true";
  run(loadSummaries, show, () => (panel.ariaBusy = "true")); // the results say what failed, and the counts stay hidden
}

async function loadSummaries(ask) {
  const expanded = [...facets.values()].filter((facet) => facet.limit > FEW_VALUES).map(({ name }) => name);
  const special = new Set([...state.conditions.map(({ field }) => field), ...expanded]);
  const answers = await Promise.all([
    ask("fields", { where: currentFilter(), limit: FEW_VALUES }),
    ...[...special].map((name) =>
      ask("fields", { names: [name], where: currentFilter({ except: name }), limit: facets.get(name)?.limit ?? FEW_VALUES }),
    ),
  ]);
  const byName = new Map(answers.flatMap(({ fields }) => fields).map((summary) => [summary.name, summary]));
  return [...byName.values()];
}

function show(summaries) {
  panel.ariaBusy = "false";
  // A field keeps its place once it has one, so that nothing moves under the pointer.
  for (const summary of summaries.toSorted((left, right) => rank(left) - rank(right))) {
    const isOpen = facets.size < OPEN_FIELDS && !isUnique(summary);
    if (!facets.has(summary.name)) facets.set(summary.name, new Facet(summary, isOpen, load));
    facets.get(summary.name).show(summary);
  }
  const present = [...facets.values()].filter((facet) => summaries.some(({ name }) => name === facet.name));
  reconcile(panel, present, (facet) => facet.element, (facet) => facet.name);
  if (!currentFilter() || !hint.hasChildNodes()) showHint(summaries);
}

/** Whether a field's values hardly repeat, as titles do, so that they make poor choices. */
function isUnique({ kind, distinct, documents }) {
  return kind === "text" && distinct > FEW_VALUES && distinct > 0.9 * documents;
}

function rank(summary) {
  return isUnique(summary) ? 2 : ["number", "date"].includes(summary.kind) ? 1 : 0;
}

function showHint(summaries) {
  const examples = summaries.flatMap(({ name, kind, values }) =>
    values.slice(0, 1).map(([value]) => `${name}${kind === "number" || kind === "date" ? ">=" : "="}${valueText(value)}`),
  );
  const example = examples.find((text) => /^\w+>?=[\w.-]{1,24}$/.test(text));
  if (summaries.length) setChildren(hint, example && ["As in ", element("code", {}, example), ", or choose below."]);
  else setChildren(hint, !currentFilter() && "These documents have no fields to filter by.");
}
