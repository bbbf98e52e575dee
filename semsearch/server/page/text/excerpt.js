// Chooses the part of a passage to show in a list: the stretch with the most matched words.

import { lineSpans, within } from "./spans.js";

const CHARACTERS = 300;
const LEAD_CHARACTERS = 60;
const LINES = 7;
const LEAD_LINES = 2;

export function excerpt(text, matches, { isCode }) {
  const choices = isCode ? byLines(text, matches) : byCharacters(text, matches);
  const words = (span) => new Set(within(matches, span).map((match) => text.slice(...match).toLowerCase())).size;
  return choices.reduce((best, span) => (words(span) > words(best) ? span : best));
}

function byLines(text, matches) {
  const lines = lineSpans(text);
  if (lines.length <= LINES + LEAD_LINES) return [[0, text.length]];
  const firsts = matches.map(([start]) => lines.findLastIndex(([from]) => from <= start) - LEAD_LINES);
  return [0, ...firsts]
    .map((first) => Math.max(0, Math.min(first, lines.length - LINES)))
    .map((first) => [lines[first][0], lines[first + LINES - 1][1]]);
}

function byCharacters(text, matches) {
  if (text.length <= CHARACTERS + LEAD_CHARACTERS) return [[0, text.length]];
  return [0, ...matches.map(([start]) => start - LEAD_CHARACTERS)]
    .map((start) => Math.min(start, text.length - CHARACTERS))
    .map((start) => [start <= 0 ? 0 : nextBreak(text, start), nextBreak(text, Math.max(start, 0) + CHARACTERS)]);
}

/** Returns the next place to cut: a space if one is near, and never the middle of a character. */
export function nextBreak(text, offset) {
  const space = text.slice(offset, offset + 25).search(/\s/);
  if (space >= 0) return offset + space;
  return offset + 25 >= text.length ? text.length : offset + (text.codePointAt(offset - 1) > 0xffff ? 1 : 0);
}
