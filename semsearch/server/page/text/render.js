// Shows a document's text as prose or as code, with its matched words and its hit marked.

import { formatOf } from "../core/documents.js";
import { element } from "../core/dom.js";
import { blocksOf, directionOf } from "./blocks.js";
import { lineSpans, within } from "./spans.js";
import { codeTokens, markdownTokens } from "./syntax.js";

/**
 * Returns an element for the `span` of an item's text. `matches` are the spans of its matched words, and `hit` that of
 * the passage that was found. `context` is the span to parse, which may begin before the one that is shown.
 */
export function renderText(item, { span, context = span, matches = [], hit }) {
  const render = formatOf(item) === "code" ? renderCode : renderProse;
  return render(item, span, context, { matches: within(matches, span), hit: hit ? [hit] : [] });
}

function renderCode({ text, metadata, lines }, span, context, { matches, hit }) {
  const tokens = codeTokens(text, metadata.path, context);
  const first = (lines?.[0] ?? 1) + text.slice(0, span[0]).split("\n").length - 1;
  const margin = lines ? lostIndent(text) : 0;
  const rows = lineSpans(text, span).map(([start, end], row) => {
    const isHit = within(hit, [start, end + 1]).length > 0;
    const content = paint(text, [start && Math.min(start + margin, end), end], { tokens, matches, hit: [] });
    return element("span", { class: isHit ? "row found" : "row", "data-line": first + row }, content, "\n");
  });
  const digits = String(first + rows.length).length;
  return element("pre", { class: "text code", dir: "ltr", "--digits": digits }, element("code", {}, rows));
}

/** Returns the likely indent of a passage's first line, which comes trimmed. The other lines drop as much. */
function lostIndent(text) {
  const [first, ...rest] = text.split("\n").filter((line) => line.trim());
  const indents = rest.map((line) => line.search(/\S/));
  const opensBlock = /[:{([]\s*$/.test(first);
  return rest.length ? Math.max(0, Math.min(...indents, opensBlock ? indents[0] - 4 : Infinity)) : 0;
}

function renderProse(item, span, context, marks) {
  const { text } = item;
  const format = formatOf(item);
  const blocks = blocksOf(text, format, context).flatMap(({ kind, start, end }) =>
    within([[start, end]], span).map((shown) => {
      const isPreformatted = kind === "preformatted";
      const tokens = format === "markdown" && !isPreformatted ? markdownTokens(text, [start, end]) : [];
      const content = paint(text, shown, { tokens, ...marks });
      const dir = directionOf(text.slice(start, end));
      return element(isPreformatted ? "pre" : "p", { class: kind, dir }, shown[0] > start && "…", content, shown[1] < end && " …");
    }),
  );
  return element("div", { class: "text prose", "data-format": format }, blocks);
}

/** Returns the nodes for a span, which is cut wherever a token, a match or the hit begins or ends. */
function paint(text, span, layers) {
  const [tokens, matches, hit] = [layers.tokens, layers.matches, layers.hit].map((spans) => within(spans, span));
  const edges = [span, ...tokens, ...matches, ...hit].flatMap(([start, end]) => [start, end]);
  const cuts = [...new Set(edges)].toSorted((left, right) => left - right);
  return cuts.slice(1).map((end, place) => {
    const covers = ([from, to]) => from < end && end <= to;
    const classes = [tokens.find(covers)?.[2], hit.some(covers) && "found"].filter(Boolean).join(" ");
    const piece = text.slice(cuts[place], end);
    const node = matches.some(covers) ? element("mark", {}, piece) : piece;
    return classes ? element("span", { class: classes }, node) : node;
  });
}
