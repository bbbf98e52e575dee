"""The tree that a filter becomes, from its dictionary form or its text form."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from semsearch._utils.validation import check_text, to_jsonable
from semsearch.errors import InputError
from semsearch.filters.parser import to_dictionary

type Kind = Literal["text", "number", "date", "boolean"]
type Where = str | Mapping[str, Any]
"""A filter on metadata: text such as `"year>=2020"`, or a dictionary such as `{"year": {"$gte": 2020}}`."""

MAX_CONDITIONS = 10_000
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.{0,20})?")
_DAY = 86_400_000_000  # dates are compared as microseconds since 1970, in UTC
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_OPERATORS = ("$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin", "$contains", "$exists", "$not")


class Value(NamedTuple):
    """A value as it is compared. Dates and booleans are numbers of their own kind."""

    kind: Kind
    value: str | float


class Bound(NamedTuple):
    """A place on the number line: just below the value (-1), or just above it (1)."""

    value: float
    side: int


LOWEST, HIGHEST = Bound(float("-inf"), -1), Bound(float("inf"), 1)


@dataclass(frozen=True)
class Between:
    """A range of numbers or dates."""

    kind: Kind
    low: Bound = LOWEST
    high: Bound = HIGHEST


@dataclass(frozen=True)
class Condition:
    """Holds where the field, or an element of it, is one of `options`. With None, any value will do."""

    field: str
    options: tuple[Value | Between, ...] | None


@dataclass(frozen=True)
class And:
    """Holds where all its parts do."""

    parts: tuple[Filter, ...]


@dataclass(frozen=True)
class Or:
    """Holds where any of its parts does."""

    parts: tuple[Filter, ...]


@dataclass(frozen=True)
class Not:
    """Holds where its part does not."""

    part: Filter


type Filter = Condition | And | Or | Not


def typed(value: str | float) -> Value:
    """Return a value of a document or a filter in the form in which it is compared."""
    if isinstance(value, str):
        if 10 <= len(value) <= 36 and _ISO_DATE.fullmatch(value):
            try:
                moment = datetime.fromisoformat(value)
            except ValueError:
                return Value("text", value)
            return Value("date", (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1))
        return Value("text", value)
    if isinstance(value, bool):
        return Value("boolean", int(value))
    return Value("number", value if abs(value) < 2**63 else float(value))


def conditions(filter: Filter) -> Iterator[Condition]:
    """Yield the leaves of a filter."""
    if isinstance(filter, Condition):
        yield filter
    else:
        for part in (filter.part,) if isinstance(filter, Not) else filter.parts:
            yield from conditions(part)


def parse_filter(where: Where | None) -> Filter | None:
    """Return the tree of a filter in either form, or None for None and an empty dictionary."""
    if where is None or where == {}:
        return None
    filter = _clauses(to_jsonable(to_dictionary(where)))
    if sum(1 for _ in conditions(filter)) > MAX_CONDITIONS:
        raise InputError(f"a filter takes at most {MAX_CONDITIONS:,} conditions; list values under $in")
    return filter


def merge_ranges(filter: Filter, is_single_valued: Callable[[str], bool]) -> Filter:
    """Return an equivalent filter in which the bounds on a field are one range, which is cheap if it is narrow.

    That holds only where no document has several values in the field: `[1, 9]` has an element above 4 and one below 6,
    but none between them.
    """
    match filter:
        case Not(part):
            return Not(merge_ranges(part, is_single_valued))
        case Or(parts):
            return Or(tuple(merge_ranges(part, is_single_valued) for part in parts))
        case And(parts):
            return _intersect((merge_ranges(part, is_single_valued) for part in parts), is_single_valued)
    return filter


def _clauses(where: Any) -> Filter:
    if not isinstance(where, dict) or not where:
        raise InputError(f'a filter must be text or a dictionary such as {{"kind": "animal"}}, not {where!r:.60}')
    return _all(_clause(name, operand) for name, operand in where.items())


def _clause(name: str, operand: Any) -> Filter:
    check_text(name, "a filter's field")
    if name in ("$and", "$or"):
        if not isinstance(operand, list) or not operand:
            raise InputError(f"{name} takes a list of filters, not {operand!r:.60}")
        parts = tuple(map(_clauses, operand))
        return _all(parts) if name == "$and" else Or(parts)
    if name == "$not":
        return Not(_clauses(operand))
    if name.startswith("$"):
        raise InputError(f'unknown operator "{name}" in place of a field; use $and, $or or $not')
    if not isinstance(operand, dict):
        return _comparison(name, "$eq", operand)
    if not operand:
        raise InputError(f'the filter on "{name}" is empty; give a value or an operator')
    # Bounds in one field's dictionary describe one element.
    return _intersect((_comparison(name, operator, value) for operator, value in operand.items()), name.__eq__)


def _comparison(field: str, operator: str, operand: Any) -> Filter:
    match operator:
        case "$eq" | "$contains":
            return _one_of(field, [operand])
        case "$ne":
            return Not(_one_of(field, [operand]))
        case "$in" | "$nin":
            if not isinstance(operand, list):
                raise InputError(f'{operator} on "{field}" takes a list, not {operand!r:.60}')
            return _one_of(field, operand) if operator == "$in" else Not(_one_of(field, operand))
        case "$gt" | "$gte" | "$lt" | "$lte":
            return Condition(field, (_range(field, operator, operand),))
        case "$exists":
            if not isinstance(operand, bool):
                raise InputError(f'$exists on "{field}" takes true or false, not {operand!r:.60}')
            return Condition(field, None) if operand else Not(Condition(field, None))
        case "$not":
            return Not(_clause(field, operand))
        case _ if not operator.startswith("$"):
            return _clause(f"{field}.{operator}", operand)
    raise InputError(f'unknown operator "{operator}" on "{field}"; use one of {", ".join(_OPERATORS)}')


def _one_of(field: str, values: Sequence[Any]) -> Filter:
    options: list[Value | Between] = []
    for value in values:
        if isinstance(value, list | dict):
            raise InputError(f'"{field}" is compared with single values, not {value!r:.60}; for a choice, use $in')
        if isinstance(value, str):
            check_text(value, f'the value for "{field}"')
        if value is not None:
            options.append(_extent(value) if _is_day(value) else typed(value))
    condition = Condition(field, tuple(options))
    return Or((condition, Not(Condition(field, None)))) if None in values else condition


def _range(field: str, operator: str, operand: Any) -> Between:
    if not isinstance(operand, str | int | float) or typed(operand).kind not in ("number", "date"):
        raise InputError(f'a range on "{field}" takes a number or an ISO date such as 2024-03-01, not {operand!r:.60}')
    extent = _extent(operand)
    bound = extent.low if operator in ("$gte", "$lt") else extent.high
    return Between(extent.kind, low=bound) if operator in ("$gt", "$gte") else Between(extent.kind, high=bound)


def _is_day(value: Any) -> bool:
    return isinstance(value, str) and len(value) == 10 and typed(value).kind == "date"


def _extent(operand: str | float) -> Between:
    """Return the range that a number or date stands for. A date with no time is its whole day."""
    kind, value = typed(operand)
    assert not isinstance(value, str)
    return Between(kind, Bound(value, -1), Bound(value + _DAY, -1) if _is_day(operand) else Bound(value, 1))


def _all(parts: Iterable[Filter]) -> Filter:
    flat = tuple(inner for part in parts for inner in (part.parts if isinstance(part, And) else (part,)))
    return flat[0] if len(flat) == 1 else And(flat)


def _intersect(parts: Iterable[Filter], may_merge: Callable[[str], bool]) -> Filter:
    """Return the conjunction of the parts, with one range for all the bounds on each field that may be merged."""
    others: list[Filter] = []
    ranges: dict[tuple[str, Kind], Between] = {}
    for part in parts:
        match part:
            case Condition(field, (Between(kind, low, high),)) if (low == LOWEST or high == HIGHEST) and may_merge(
                field
            ):
                known = ranges.get((field, kind), Between(kind))
                low, high = max(low, known.low), min(high, known.high)
                ranges[field, kind] = Between(kind, low, high)
            case _:
                others.append(part)
    return _all([*(Condition(field, (between,)) for (field, _), between in ranges.items()), *others])
