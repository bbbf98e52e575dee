"""Tells the kinds of tokens in source code, for colouring."""

from pygments.lexers import find_lexer_class_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String

_KINDS = {
    Comment: "comment",
    Keyword: "keyword",
    Operator.Word: "keyword",
    Name.Tag: "keyword",
    String: "string",
    Number: "constant",
    Name.Builtin: "constant",
    Name.Decorator: "constant",
    Name.Function: "definition",
    Name.Class: "definition",
}
_MAX_LEAD_IN = 20_000  # characters; a lexer reads about 500,000 a second
_MAX_CHARACTERS = 100_000


def token_kinds(path: str, code: str, start: int, end: int) -> list[str]:
    """Return the kind of token, or "", that each character of `code[start:end]` belongs to."""
    kinds = [""] * (end - start)
    if lexer := find_lexer_class_for_filename(path.removesuffix(".gz")):
        # Only from the top of the file can a lexer know that an excerpt begins within a string or a comment.
        origin = 0 if start <= _MAX_LEAD_IN else start
        for offset, token, text in lexer().get_tokens_unprocessed(code[origin : start + _MAX_CHARACTERS] + "\n"):
            first = origin + offset - start
            if first >= len(kinds):
                break
            if (last := min(first + len(text), len(kinds))) > 0:
                kind = next((kind for parent, kind in _KINDS.items() if token in parent), "")
                kinds[max(first, 0) : last] = [kind] * (last - max(first, 0))
    return kinds
