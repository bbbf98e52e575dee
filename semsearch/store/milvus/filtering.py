"""Metadata as columns, and a filter as an expression over them.

Names and values reach Milvus only as digests and ordinals, so no text can change what an expression means.
Milvus versions disagree on comparisons with a missing value, so each is guarded by a test that the value is there.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from semsearch.errors import InputError
from semsearch.filters.tree import And, Between, Condition, Filter, Kind, Not, Or, Value
from semsearch.store.fields import check_condition, facts_of
from semsearch.store.milvus.schema import MOST_BYTES, MOST_ELEMENTS, listed, number_of

MOST_RANGED = 64  # values of one field in one document that a range can test
_MOST_ORDINALS = MOST_BYTES // 50


class Field(NamedTuple):
    name: str
    kind: Kind
    width: int  # some document has up to this many numbers or dates in it


class Columns(NamedTuple):
    facts: list[int]
    ordinals: dict[str, str]
    fields: set[Field]


def columns_of(id: str, metadata: Mapping[str, Any]) -> Columns:
    values: dict[tuple[str, Kind], set[Any]] = defaultdict(set)
    for name, (kind, value) in facts_of(metadata):
        values[name, kind].add(value)
    facts, ordinals, fields = set(), {}, set()
    for (name, kind), own in values.items():
        facts |= {number_of(name), *(_fact(name, Value(kind, value)) for value in own)}
        ordered = sorted(own) if kind in ("number", "date") else []
        for slot, value in enumerate(ordered[:MOST_RANGED]):
            facts.add(place := number_of(name, kind, "slot", slot))
            ordinals[f"n{place}"] = _ordinal(value)
        fields.add(Field(name, kind, min(len(ordered), MOST_RANGED + 1)))
    if len(facts) > MOST_ELEMENTS or len(ordinals) > _MOST_ORDINALS:
        raise InputError(
            f'the metadata of "{id}" has more values than Milvus can filter on; keep it to about a thousand'
        )
    return Columns(sorted(facts), ordinals, fields)


class Translator:
    def __init__(self, fields: set[Field]) -> None:
        self._widths: dict[str, dict[Kind, int]] = defaultdict(dict)
        for name, kind, width in sorted(fields):
            self._widths[name][kind] = width

    def expression(self, filter: Filter, holds: bool = True) -> str:
        """True where the filter's outcome is `holds`. Negation goes down to the leaves."""
        match filter:
            case Not(part):
                return self.expression(part, not holds)
            case And(parts) | Or(parts):
                return _joined([self.expression(part, holds) for part in parts], every=isinstance(filter, And) == holds)
        return _joined(list(self._tests(filter, holds)), every=not holds)

    def _tests(self, condition: Condition, holds: bool) -> Iterator[str]:
        name, options = condition.field, condition.options
        widths = self._widths.get(name, {})
        check_condition(condition, widths, lambda: sorted(self._widths))
        if options is None:
            yield _has([number_of(name)], holds)
            return
        if choice := [_fact(name, option) for option in options if isinstance(option, Value)]:
            yield _has(choice, holds)
        for between in (option for option in options if isinstance(option, Between)):
            if widths.get(between.kind, 0) > MOST_RANGED:
                raise InputError(
                    f'a document has over {MOST_RANGED} values in "{name}", too many for a range in Milvus'
                )
            for slot in range(widths.get(between.kind, 0)):
                yield _within(number_of(name, between.kind, "slot", slot), between, holds)


def _within(place: int, between: Between, holds: bool) -> str:
    value, low, high = f'ordinals["n{place}"]', between.low, between.high
    above, below = ">=" if low.side < 0 else ">", "<" if high.side < 0 else "<="
    if not holds:
        above, below = {">=": "<", ">": "<="}[above], {"<": ">=", "<=": ">"}[below]
    bounds = f'{value} {above} "{_ordinal(low.value)}"', f'{value} {below} "{_ordinal(high.value)}"'
    return _joined([_has([place], holds), *bounds], every=holds)


def _has(facts: list[int], holds: bool) -> str:
    test = f"array_contains_any(facts, {listed(facts)})"
    return test if holds else f"(not {test})"


def _joined(tests: list[str], *, every: bool) -> str:
    if not tests:
        return "part >= 0" if every else "part < 0"
    return "(" + (" and " if every else " or ").join(tests) + ")"


def _fact(name: str, value: Value) -> int:
    return number_of(name, value.kind, value.value if isinstance(value.value, str) else _ordinal(value.value))


def _ordinal(number: float) -> str:
    """Text that sorts as the numbers do: the nearest float's bits, then what a large integer differs from it by."""
    nearest = number + 0.0  # which also makes -0.0 plain zero
    [bits] = struct.unpack(">Q", struct.pack(">d", nearest))
    rest = number - int(nearest) if isinstance(number, int) else 0
    return f"{bits ^ (2**64 - 1 if nearest < 0 else 2**63):016x}{rest + 2048:03x}"
