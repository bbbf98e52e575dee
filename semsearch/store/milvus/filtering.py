"""Turns metadata into columns, and a filter into an expression over them.

Names and values reach Milvus only as digests and ordinals, so no text can change what an expression means.
Milvus versions disagree on comparisons with a missing value, so each is guarded by a test that the value is there.
"""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from semsearch.errors import InputError
from semsearch.filters.tree import And, Between, Condition, Filter, Kind, Not, Or, Value, merge_ranges
from semsearch.store.fields import typed_values
from semsearch.store.milvus.schema import MOST_BYTES, MOST_ELEMENTS, listed, number_of
from semsearch.store.mistakes import check_filter

MOST_RANGED = 64  # values of one field in one document that a range can test
_MOST_ORDINALS = MOST_BYTES // 50


class Field(NamedTuple):
    """The values of one kind under one name."""

    name: str
    kind: Kind
    width: int  # some document has up to this many numbers or dates in it


class Columns(NamedTuple):
    """A document's metadata as filters test it."""

    digests: list[int]  # of each field that it has, each value, and each slot that holds an ordinal
    ordinals: dict[str, str]
    fields: set[Field]


def columns_of(id: str, metadata: Mapping[str, Any]) -> Columns:
    """Return the columns for a document's metadata, or raise if Milvus cannot hold them."""
    values: dict[tuple[str, Kind], set[Any]] = defaultdict(set)
    for name, (kind, value) in typed_values(metadata):
        values[name, kind].add(value)
    digests, ordinals, fields = set(), {}, set()
    for (name, kind), distinct in values.items():
        digests |= {number_of(name), *(_value_digest(name, Value(kind, value)) for value in distinct)}
        ordered = sorted(distinct) if kind in ("number", "date") else []
        for slot, value in enumerate(ordered[:MOST_RANGED]):
            digests.add(place := number_of(name, kind, "slot", slot))
            ordinals[f"n{place}"] = _ordinal(value)
        fields.add(Field(name, kind, min(len(ordered), MOST_RANGED + 1)))
    if len(digests) > MOST_ELEMENTS or len(ordinals) > _MOST_ORDINALS:
        raise InputError(
            f'the metadata of "{id}" has more values than Milvus can filter on; keep it to about a thousand'
        )
    return Columns(sorted(digests), ordinals, fields)


class Translator:
    """Knows a collection's fields, and writes its filters as expressions."""

    def __init__(self, fields: set[Field]) -> None:
        self._widths: dict[str, dict[Kind, int]] = defaultdict(dict)
        for name, kind, width in sorted(fields):
            self._widths[name][kind] = width

    def names(self) -> list[str]:
        """Return the names of the fields, sorted."""
        return sorted(self._widths)

    def kinds(self, name: str) -> Collection[Kind]:
        """Return the kinds of value that a field has ever held."""
        return self._widths.get(name, {})

    def has_text(self, name: str) -> bool:
        """Return whether the field has ever held text."""
        return "text" in self.kinds(name)

    def expression(self, filter: Filter, changes: Collection[str] | None = None) -> str:
        """Return a filter's expression, or raise if it is a mistake. `changes` is as in `check_filter`."""
        check_filter(filter, self, changes=changes)
        return self._expression(merge_ranges(filter, self._is_single_valued), expected=True)

    def _is_single_valued(self, name: str) -> bool:
        return all(width <= 1 for width in self._widths.get(name, {}).values())

    def _expression(self, filter: Filter, expected: bool) -> str:
        """Return what is true where the filter's outcome is `expected`. Negation goes down to the leaves."""
        match filter:
            case Not(part):
                return self._expression(part, not expected)
            case And(parts) | Or(parts):
                return _joined(
                    [self._expression(part, expected) for part in parts], every=isinstance(filter, And) == expected
                )
        return _joined(list(self._tests(filter, expected)), every=not expected)

    def _tests(self, condition: Condition, expected: bool) -> Iterator[str]:
        name, options = condition.field, condition.options
        widths = self._widths.get(name, {})
        if options is None:
            yield _has([number_of(name)], expected)
            return
        if choice := [_value_digest(name, option) for option in options if isinstance(option, Value)]:
            yield _has(choice, expected)
        for between in (option for option in options if isinstance(option, Between)):
            if widths.get(between.kind, 0) > MOST_RANGED:
                raise InputError(
                    f'a document has over {MOST_RANGED} values in "{name}", too many for a range in Milvus'
                )
            for slot in range(widths.get(between.kind, 0)):
                yield _within(number_of(name, between.kind, "slot", slot), between, expected)


def _within(place: int, between: Between, expected: bool) -> str:
    value, low, high = f'ordinals["n{place}"]', between.low, between.high
    above, below = ">=" if low.side < 0 else ">", "<" if high.side < 0 else "<="
    if not expected:
        above, below = {">=": "<", ">": "<="}[above], {"<": ">=", "<=": ">"}[below]
    bounds = f'{value} {above} "{_ordinal(low.value)}"', f'{value} {below} "{_ordinal(high.value)}"'
    return _joined([_has([place], expected), *bounds], every=expected)


def _has(digests: list[int], expected: bool) -> str:
    test = f"array_contains_any(facts, {listed(digests)})"
    return test if expected else f"(not {test})"


def _joined(tests: list[str], *, every: bool) -> str:
    if not tests:
        return "part >= 0" if every else "part < 0"
    return "(" + (" and " if every else " or ").join(tests) + ")"


def _value_digest(name: str, value: Value) -> int:
    return number_of(name, value.kind, value.value if isinstance(value.value, str) else _ordinal(value.value))


def _ordinal(number: float) -> str:
    """Return text that sorts as numbers do: the nearest float's bits, then a large integer's distance from that."""
    nearest = number + 0.0  # which also makes -0.0 plain zero
    [bits] = struct.unpack(">Q", struct.pack(">d", nearest))
    rest = number - int(nearest) if isinstance(number, int) else 0
    return f"{bits ^ (2**64 - 1 if nearest < 0 else 2**63):016x}{rest + 2048:03x}"
