// A span is [start, end] in a text. The server counts characters, and JavaScript counts UTF-16 units.

/** Returns the server's spans in this text's units. */
export function toUnits(text, spans) {
  const wide = Array.from(text.matchAll(/[\u{10000}-\u{10ffff}]/gu), (match, before) => match.index - before);
  return spans.map((span) => span.map((offset) => offset + countBelow(wide, offset)));
}

function countBelow(sorted, limit) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns the parts of the spans that lie within a span. */
export function within(spans, [from, to]) {
  return spans
    .filter(([start, end]) => start < to && end > from)
    .map(([start, end, ...rest]) => [Math.max(start, from), Math.min(end, to), ...rest]);
}

/** Returns the span of each line, without its line break. */
export function lineSpans(text, [from, to] = [0, text.length]) {
  let start = from;
  return text.slice(from, to).split("\n").map((line) => [start, (start += line.length + 1) - 1]);
}
