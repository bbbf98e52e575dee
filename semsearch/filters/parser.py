"""Parses a filter's text form, such as `year>=2020 and (kind=animal or tag in (cat, dog))`, into its dictionary form.

The parser only moves forward, and its patterns never backtrack, so its time is linear in the text.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from semsearch._utils.validation import MAX_NESTING
from semsearch.errors import InputError

MAX_CHARACTERS = 20_000

# Phones and word processors curl quotation marks, sometimes only one of a pair.
_OPENING_QUOTES = "\"'“”„«‘’"
_QUOTED = r""" "[^"]*+" | '[^']*+' | ["“”„][^"“”]*+["“”] | «[^»]*+» | ['‘’].*?['‘’](?!\w) """


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.VERBOSE | re.IGNORECASE | re.DOTALL)


def _phrase(stop_characters: str, stop_words: str) -> re.Pattern[str]:
    """Return the pattern of quoted text, or of bare words up to one of these characters or words."""
    word = rf"[^\s{stop_characters}]++"
    return _pattern(
        rf"{_QUOTED} | (?![{_OPENING_QUOTES}]) {word} (?: \s++ (?!(?:{stop_words})(?![^\s()\[])) {word} )*+"
    )


_FIELD = _phrase("=!<>(),", r"(?:not\s++)?in")
_VALUE = _phrase("=<>()", "and|or")
_LIST_ITEM = _phrase(r"=<>()\[\],", "and|or")
_OPERATOR = _pattern(r"(==|!=|<=|>=|=|<|>|not\s++in\b|in\b)(?![=<>])")
_AND, _OR, _NOT = _pattern(r"and\b"), _pattern(r"or\b"), _pattern(r"not(?=[\s(])")
_OPEN, _CLOSE, _COMMA, _SPACE = _pattern(r"\("), _pattern(r"\)"), _pattern(","), _pattern(r"\s*+")
_OPEN_LIST, _CLOSE_LIST = _pattern(r"[(\[]"), _pattern(r"[)\]]")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d\d?)?", re.ASCII)
_RANGES = {"<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}
_LOGICAL = ("$and", "$or", "$not")


def to_dictionary(where: Any) -> Any:
    """Return a filter in its dictionary form. Text may stand for all of it, or for any part under $and, $or or $not."""
    characters = 0

    def convert(part: Any, depth: int) -> Any:
        nonlocal characters
        if isinstance(part, str):
            if (characters := characters + len(part)) > MAX_CHARACTERS:
                raise InputError(f"the filter has more than {MAX_CHARACTERS:,} characters; use the dictionary form")
            part = _parse_text(part)
        if depth > MAX_NESTING:
            raise _too_deep()
        if isinstance(part, Mapping):
            return {name: convert(inner, depth + 1) if name in _LOGICAL else inner for name, inner in part.items()}
        return [convert(inner, depth + 1) for inner in part] if isinstance(part, list | tuple) else part

    return convert(where, 0)


def _parse_text(text: str) -> Any:
    """Return the dictionary form of a filter's text, which may also be that form in JSON."""
    if not text.lstrip().startswith("{"):
        return _Parser(text.strip()).parse()
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the filter {text!r:.80} is not valid JSON: {error}") from None


class _Parser:
    """A recursive descent, in which `not` binds tighter than `and`, and `and` tighter than `or`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def parse(self) -> dict[str, Any]:
        where = self._disjunction(0)
        if self._position < len(self._text):
            raise self._expected('"and", "or" or the end')
        return where

    def _disjunction(self, depth: int) -> dict[str, Any]:
        parts = [self._conjunction(depth)]
        while self._accept_connective(_OR):
            parts.append(self._conjunction(depth))
        return {"$or": parts} if len(parts) > 1 else parts[0]

    def _conjunction(self, depth: int) -> dict[str, Any]:
        parts = [self._term(depth)]
        while self._accept_connective(_AND):
            parts.append(self._term(depth))
        return {"$and": parts} if len(parts) > 1 else parts[0]

    def _term(self, depth: int) -> dict[str, Any]:
        if depth > MAX_NESTING:
            raise _too_deep()
        if self._accept(_NOT):
            return {"$not": self._term(depth + 1)}
        if self._accept(_OPEN):
            inner = self._disjunction(depth + 1)
            self._require(_CLOSE, '")"')
            return inner
        field = _unquote(self._require(_FIELD, "a field and a comparison"))
        operator = self._require(_OPERATOR, "one of = != < <= > >= in").lower()
        if operator in _RANGES:
            return {field: {_RANGES[operator]: _interpretations(self._require(_VALUE, "a value"))[0]}}
        words = self._list() if operator.endswith("in") else [self._require(_VALUE, "a value")]
        values = [value for word in words for value in _interpretations(word)]
        return {field: {"$nin" if operator.startswith(("!", "not")) else "$in": values}}

    def _list(self) -> list[str]:
        is_bracketed = self._accept(_OPEN_LIST)
        items = [self._require(_LIST_ITEM, "a value")]
        while self._accept(_COMMA):
            items.append(self._require(_LIST_ITEM, "a value"))
        if is_bracketed:
            self._require(_CLOSE_LIST, "a closing bracket")
        return items

    def _accept(self, pattern: re.Pattern[str]) -> str | None:
        """Return the text that the pattern matches here, if any, and move past it and the space after it."""
        match = pattern.match(self._text, self._position)
        if not match:
            return None
        space = _SPACE.match(self._text, match.end())
        self._position = (space or match).end()
        return match[0]

    def _accept_connective(self, pattern: re.Pattern[str]) -> bool:
        word = self._accept(pattern)
        if word and self._position == len(self._text):
            raise InputError(
                f'the filter {self._text!r:.80} ends in "{word}"; '
                "add a condition after it, or quote the value if the word is part of it"
            )
        return bool(word)

    def _require(self, pattern: re.Pattern[str], what: str) -> str:
        if (text := self._accept(pattern)) is None:
            raise self._expected(what)
        return text

    def _expected(self, what: str) -> InputError:
        rest = self._text[self._position :]
        if rest.startswith(tuple(_OPENING_QUOTES)) and not _VALUE.match(rest):
            what = "a closing quotation mark"
        place = f"at {rest!r:.40}" if rest else "at its end"
        return InputError(
            f"the filter {self._text!r:.80} needs {what} {place}; "
            """write it like year>=2020, kind=animal or title="war and peace\""""
        )


def _too_deep() -> InputError:
    return InputError(f"the filter is nested more than {MAX_NESTING} deep; flatten it")


def _unquote(word: str) -> str:
    return word[1:-1] if word[0] in _OPENING_QUOTES else word


def _interpretations(word: str) -> list[Any]:
    """Return what a word may stand for. A shell strips quotes, so a bare 2020 or true is that value or that text."""
    if _NUMBER.fullmatch(word) or word.lower() in ("true", "false", "null"):
        return [json.loads(word.lower()), word]
    return [_unquote(word)]
