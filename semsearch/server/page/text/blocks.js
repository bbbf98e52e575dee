// Divides a text into blocks to lay out. The text itself is never changed, so that its offsets hold.

import { lineSpans } from "./spans.js";

const FENCE = /^\s*(```|~~~)/;
const HEADING = /^#{1,6} +/;
const ITEM = /^\s*([-*+>]|\d+[.)])\s/;
const WRAPPED = ["markdown", "pdf"]; // formats whose lines were broken to fit a width

/** Returns the {kind, start, end} of each heading, paragraph, and stretch of preformatted lines. */
export function blocksOf(text, format, span) {
  const blocks = [];
  let [isFenced, followsGap] = [false, true];
  for (const [start, end] of lineSpans(text, span)) {
    const line = text.slice(start, end);
    const last = blocks.at(-1);
    if (format === "markdown" && FENCE.test(line)) {
      [isFenced, followsGap] = [!isFenced, true];
    } else if (isFenced || (format !== "text" && line.startsWith("|"))) {
      if (!followsGap && last.kind === "preformatted") last.end = end;
      else blocks.push({ kind: "preformatted", start, end });
      followsGap = false;
    } else if (!line.trim()) {
      followsGap = true;
    } else {
      const hashes = format === "text" ? "" : (line.match(HEADING)?.[0] ?? "");
      const continues = !followsGap && !hashes && last.kind !== "heading" && last.kind !== "preformatted";
      if (continues && WRAPPED.includes(format) && !ITEM.test(line)) last.end = end;
      else blocks.push({ kind: hashes ? "heading" : continues ? "line" : "paragraph", start: start + hashes.length, end });
      followsGap = false;
    }
  }
  return blocks;
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

/** Returns the direction of most of a text's words. A browser goes by the first, which may be a Latin name. */
export function directionOf(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}
