// Finds the comments, strings and keywords of source code, roughly enough for any language.

const HASH = /\.(py[ix]?|rb|rake|sh|bash|zsh|fish|pl|pm|r|jl|exs?|toml|ya?ml|ini|cmake|mk|nix|tf|ps1|nim|cr)$/i;
const DASHES = /\.(sql|lua|hs|elm|vhd)$/i;
const QUOTED = /"""[^]*?"""|'''[^]*?'''|"(?:[^"\\\n]|\\.){0,500}"|(?<![&<\w])'(?:[^'\\\n]|\\.){0,500}'|`[^`\n]{0,500}`/;
const KEYWORDS = `
  as async await break case catch class const continue def defer defmodule defp do elif else elsif end enum except export
  extends false False finally fn for from func function if impl implements import in interface is lambda let match module
  mut namespace new nil None not null override package private protected pub public raise return self static struct switch
  this throw trait true True try type unless use using var void when where while with yield
`;

/** Returns a [start, end, kind] for each token of a stretch of a file. */
export function codeTokens(text, path, [from, to]) {
  const comment = HASH.test(path) ? /#.*/ : DASHES.test(path) ? /--.*/ : /\/\/.*|\/\*[^]*?(?:\*\/|$)/;
  const keyword = `(?<![.\\w])(?:${KEYWORDS.trim().split(/\s+/).join("|")})\\b`;
  return tokens(text, [from, to], `(?<comment>${comment.source})|(?<string>${QUOTED.source})|(?<keyword>${keyword})`);
}

/** Returns a [start, end, kind] for Markdown's inline code and bold text. */
export function markdownTokens(text, span) {
  return tokens(text, span, /(?<literal>`[^`\n]{1,200}`)|(?<strong>\*\*[^*\n]{1,200}\*\*)/.source);
}

function tokens(text, [from, to], pattern) {
  return Array.from(text.slice(from, to).matchAll(new RegExp(pattern, "g")), (match) => [
    from + match.index,
    from + match.index + match[0].length,
    Object.keys(match.groups).find((kind) => match.groups[kind] !== undefined),
  ]);
}
