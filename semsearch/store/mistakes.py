"""Catches the filters that are mistakes, which an empty result would hide, alike for every store."""

import difflib
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Protocol

from semsearch.errors import InputError, SemsearchWarning
from semsearch.filters.tree import HIGHEST, LOWEST, Between, Condition, Filter, Kind, Not, Value

_PLURALS = {"text": "text", "number": "numbers", "date": "dates", "boolean": "true or false"}
MAX_SUGGESTED_VALUES = 20_000  # of one field, among which the nearest is sought
_MAX_SUGGESTIONS_TRIED = 10  # values of one filter
_LONG_NAME = 9  # characters, from which a name may have two typos and still be recognized


class Catalog(Protocol):
    """The fields of an index."""

    def names(self) -> Sequence[str]:
        """Return the names of the fields that some document has, sorted."""

    def kinds(self, name: str) -> Collection[Kind]:
        """Return the kinds of value that a field has ever held."""

    def has_text(self, name: str) -> bool:
        """Return whether some document has text in the field."""


def check_filter(filter: Filter, catalog: Catalog, *, changes: Collection[str] | None = None) -> None:
    """Raise for a field that is misspelt or compared with the wrong kind of value.

    A field that no document has yet is allowed where a soft delete needs it: in a read that tests for its existence or
    negates it, and in a write that it can only narrow. `changes` marks a write, and names the fields that it sets.
    """
    leaves = list(_leaves(filter))
    optional = {condition.field for condition, negated in leaves if negated or condition.options is None}
    for condition, negated in leaves:
        name = condition.field
        if kinds := catalog.kinds(name):
            _check_kinds(condition, kinds, catalog)
        elif any(_is_typo(name, known) for known in catalog.names()) or (changes is None and name not in optional):
            raise no_field(name, catalog.names())
        elif changes is not None and negated and name not in changes:
            raise InputError(
                f'no document has the field "{name}", so this condition would hold for all of them; '
                "check its spelling, or leave it out"
            )


def no_field(name: str, names: Sequence[str]) -> InputError:
    """Return the error for an unknown field, with the nearest of those that exist."""
    if nearest := _nearest(name, names):
        return InputError(f'no field "{name}"; did you mean "{nearest}"?')
    advice = f"the fields are {', '.join(names[:20])}" if names else "no document has metadata"
    return InputError(f'no field "{name}"; {advice}')


def suggest_value(
    filter: Filter, occurs: Callable[[Condition], bool], texts_of: Callable[[str], Iterable[str]]
) -> str | None:
    """Return a sentence about the first text that the filter asks for and no document has, with the nearest one."""
    sought = [
        (condition.field, option)
        for condition, negated in _leaves(filter)
        for option in condition.options or ()
        if not negated and isinstance(option, Value) and option.kind == "text"
    ]
    for name, option in sought[:_MAX_SUGGESTIONS_TRIED]:
        if not occurs(Condition(name, (option,))) and (nearest := _nearest(str(option.value), texts_of(name))):
            return f'no document has "{option.value}" in "{name}"; did you mean "{nearest}"?'
    return None


def _leaves(filter: Filter, negated: bool = False) -> Iterator[tuple[Condition, bool]]:
    """Yield each condition, and whether it stands under an odd number of negations."""
    if isinstance(filter, Condition):
        yield filter, negated
    elif isinstance(filter, Not):
        yield from _leaves(filter.part, not negated)
    else:
        for part in filter.parts:
            yield from _leaves(part, negated)


def _check_kinds(condition: Condition, kinds: Collection[Kind], catalog: Catalog) -> None:
    name, options = condition.field, condition.options or ()
    if options and not any(option.kind in kinds for option in options):
        held = " and ".join(_PLURALS[kind] for kind in kinds)
        raise InputError(
            f'the field "{name}" holds {held}, but the filter gives {_PLURALS[options[0].kind]}; compare it with {held}'
        )
    is_range = any(
        isinstance(option, Between) and (option.low == LOWEST or option.high == HIGHEST) for option in options
    )
    if is_range and "text" in kinds and catalog.has_text(name):
        warnings.warn(
            f'some documents have text in "{name}", which a range never matches; '
            f"`semsearch fields {name}` lists the values",
            SemsearchWarning,
            stacklevel=2,
        )


def _nearest(text: str, candidates: Iterable[str]) -> str | None:
    by_lower_case = {candidate.casefold(): candidate for candidate in candidates}
    close = difflib.get_close_matches(text.casefold(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def _is_typo(name: str, known: str) -> bool:
    """Return whether two names differ only in case, punctuation, and a letter that is wrong, missing or swapped."""
    left, right = (re.sub(r"[\W_]", "", text.casefold()) for text in (name, known))
    shortest = min(len(left), len(right))
    if left == right or shortest < 3:
        return left == right
    if shortest >= _LONG_NAME and difflib.SequenceMatcher(None, left, right).ratio() > 0.85:
        return True
    for _ in ("prefix", "suffix"):
        common = len(list(takewhile(bool, map(str.__eq__, left, right, strict=False))))
        left, right = left[common:][::-1], right[common:][::-1]
    return max(len(left), len(right)) == 1 or (len(left) == 2 and left == right[::-1])
