"""Filters as people type them: `year>=2020 and (kind=animal or tag in (cat, dog))`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from semsearch._utils.validation import MAX_NESTING
from semsearch.errors import InputError
from semsearch.filters.tree import Where

_QUOTED = r""" "[^"]*" | '[^']*' """
_FIELD = re.compile(rf"({_QUOTED} | [^\s=!<>(),]+ (?:\ [^\s=!<>(),]+)*? (?=\s*[=!<>]|\s+(?:not\s+)?in\b))", re.X | re.I)
_OPERATOR = re.compile(r"(==|!=|<=|>=|=|<|>|not\s+in\b|in\b)(?![=<>])", re.I)
_VALUE = re.compile(rf"({_QUOTED} | [^\s()=<>\"'] [^()=<>]*? (?=\s+(?:and|or)\s|\s*[()]|\s*$))", re.X | re.I)
_ITEM = re.compile(
    rf"({_QUOTED} | [^\s()\[\],=<>\"'] [^()\[\],=<>]*? (?=\s+(?:and|or)\s|\s*[()\],]|\s*$))", re.X | re.I
)
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d\d?)?", re.ASCII)
_LONGEST = 20_000
_RANGES = {"<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}


def parse_expressions(expressions: Sequence[str]) -> Where | None:
    """The dictionary form of the expressions, all of which must hold. Each may also be that form, in JSON."""
    return {"$and": [_Parser(expression).parse() for expression in expressions]} if expressions else None


def as_where(given: Where | str | None) -> Where | None:
    """The dictionary form, from either form."""
    return parse_expressions([given]) if isinstance(given, str) else given


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._rest = text.strip()

    def parse(self) -> Any:
        if len(self._rest) > _LONGEST:
            raise InputError(f"the filter has more than {_LONGEST:,} characters; use the dictionary form")
        if self._rest.startswith("{"):
            try:
                return json.loads(self._rest)
            except (ValueError, RecursionError) as error:
                raise InputError(f"the filter {self._text!r:.80} is not valid JSON: {error}") from None
        where = self._any(0)
        if self._rest:
            raise self._expected('"and", "or" or the end')
        return where

    def _any(self, depth: int) -> Where:
        parts = [self._all(depth)]
        while self._take(r"or\b"):
            parts.append(self._all(depth))
        return {"$or": parts} if len(parts) > 1 else parts[0]

    def _all(self, depth: int) -> Where:
        parts = [self._term(depth)]
        while self._take(r"and\b"):
            parts.append(self._term(depth))
        return {"$and": parts} if len(parts) > 1 else parts[0]

    def _term(self, depth: int) -> Where:
        if depth > MAX_NESTING:
            raise InputError(f"the filter is nested more than {MAX_NESTING} deep; flatten it")
        if self._take(r"not(?=[\s(])"):
            return {"$not": self._term(depth + 1)}
        if self._take(r"\("):
            inner = self._any(depth + 1)
            self._need(r"\)", '")"')
            return inner
        field = _unquoted(self._need(_FIELD, "a field and a comparison"))
        operator = self._need(_OPERATOR, "one of = != < <= > >= in").lower()
        if operator in _RANGES:
            return {field: {_RANGES[operator]: _readings(self._need(_VALUE, "a value"))[0]}}
        words = self._list() if operator.endswith("in") else [self._need(_VALUE, "a value")]
        values = [reading for word in words for reading in _readings(word)]
        return {field: {"$nin" if operator.startswith(("!", "not")) else "$in": values}}

    def _list(self) -> list[str]:
        opened = self._take(r"[(\[]")
        items = [self._need(_ITEM, "a value")]
        while self._take(","):
            items.append(self._need(_ITEM, "a value"))
        if opened:
            self._need(r"[)\]]", "a closing bracket")
        return items

    def _take(self, pattern: str | re.Pattern[str]) -> str | None:
        found = (re.compile(pattern, re.I) if isinstance(pattern, str) else pattern).match(self._rest)
        if found:
            self._rest = self._rest[found.end() :].lstrip()
        return found[0] if found else None

    def _need(self, pattern: str | re.Pattern[str], what: str) -> str:
        if (found := self._take(pattern)) is None:
            raise self._expected(what)
        return found

    def _expected(self, what: str) -> InputError:
        place = f"at {self._rest!r:.40}" if self._rest else "at its end"
        return InputError(
            f"the filter {self._text!r:.80} needs {what} {place}; "
            """write it like year>=2020, kind=animal or title="war and peace\""""
        )


def _unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'" else word


def _readings(word: str) -> list[Any]:
    """A shell strips quotes, so a bare 2020 or true means that value or that text, whichever is stored."""
    if _NUMBER.fullmatch(word) or word.lower() in ("true", "false", "null"):
        return [json.loads(word.lower()), word]
    return [_unquoted(word)]
