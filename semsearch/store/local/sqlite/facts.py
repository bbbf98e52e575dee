"""Metadata as (document, field, value) rows, and the documents that a filter matches among them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, insert, select, update

from semsearch._utils.batching import batched
from semsearch.filters.tree import And, Between, Condition, Filter, Kind, Not, Or, Value, conditions
from semsearch.store.fields import check_condition, facts_of
from semsearch.store.local.sqlite.codec import digest
from semsearch.store.local.sqlite.rows import all_keys
from semsearch.store.local.sqlite.schema import documents, facts, fields
from semsearch.store.local.sqlite.sql import (
    NO_KEYS,
    Keys,
    Query,
    contains,
    distinct,
    fetch,
    fetch_keys,
    insert_rows,
    joined,
    listed_keys,
    listing,
)

_LONGEST_VALUE = 64  # longer text is kept as its digest
_VALUES_AT_ONCE = 128
_FEW_MATCHES = 900
_LOOKUP_COST = 8  # of one document's fact, against reading one in value order
_IN_USE = exists().where(facts.c.field == fields.c.key)
_FIELDS_NAMED = select(fields).where(fields.c.digest == bindparam("digest"))
_LISTED_DOCUMENTS = joined(documents.c.key).where(documents.c.key.in_(listed_keys))


def add_facts(connection: Connection, metadata_by_key: Sequence[tuple[int, Mapping[str, Any]]]) -> None:
    field_keys: dict[tuple[str, Kind], int] = {}
    rows = []
    for key, metadata in metadata_by_key:
        for name, kind, value in stored_facts(metadata):
            if (field := field_keys.get((name, kind))) is None:
                field = field_keys[name, kind] = _field_key(connection, name, kind)
            rows.append((key, field, value))
    insert_rows(connection, facts, rows, repeats=True)


def stored_facts(metadata: Mapping[str, Any]) -> list[tuple[str, Kind, Any]]:
    return [(name, kind, _as_stored(value)) for name, (kind, value) in facts_of(metadata)]


def field_names(connection: Connection) -> list[str]:
    return sorted(set(connection.scalars(select(fields.c.name).where(_IN_USE))))


def erase_unused_names(connection: Connection) -> None:
    connection.execute(update(fields).where(~_IN_USE).values(name=None))


def _as_stored(value: str | float) -> str | float | bytes:
    return digest(value) if isinstance(value, str) and len(value) > _LONGEST_VALUE else value


def _field_key(connection: Connection, name: str, kind: Kind) -> int:
    for row in connection.execute(_FIELDS_NAMED, {"digest": digest(name)}).all():
        if row.kind == kind:
            if row.name is None:
                connection.execute(update(fields).where(fields.c.key == row.key).values(name=name))
            return int(row.key)
    return connection.execute(insert(fields), {"digest": digest(name), "kind": kind, "name": name}).lastrowid


class _Statements(NamedTuple):
    """One test of a fact, as three questions."""

    how_many: Query
    everywhere: Query
    among: Query


@cache
def _statements(shape: int | tuple[int, int] | None) -> _Statements:
    """For a choice of this many values, a range with these sides to its bounds, or any value."""

    def test(field: ColumnElement[Any], value: ColumnElement[Any]) -> ColumnElement[bool]:
        tests = [field == bindparam("field")]
        if isinstance(shape, int):
            tests.append(value.in_([bindparam(f"value{number}") for number in range(shape)]))
        elif shape:
            tests.append(value >= bindparam("low") if shape[0] < 0 else value > bindparam("low"))
            tests.append(value < bindparam("high") if shape[1] < 0 else value <= bindparam("high"))
        return and_(*tests)

    by_value = test(facts.c.field, facts.c.value)
    # Adding zero hides the field from the planner, which must go by document here.
    by_document = and_(facts.c.document.in_(listed_keys), test(facts.c.field + 0, facts.c.value))
    first_few = select(facts.c.field).where(by_value).limit(bindparam("cap")).subquery()
    return _Statements(
        select(func.count()).select_from(first_few),
        joined(facts.c.document).where(by_value),
        joined(facts.c.document).where(by_document),
    )


class Matcher:
    """A filter, bound to one transaction. It answers in sorted document keys."""

    def __init__(self, connection: Connection, filter: Filter) -> None:
        self._connection = connection
        self._tree = filter
        self._tests = {condition: list(self._compile(condition)) for condition in conditions(filter)}

    def count(self, cap: int) -> int:
        """No fewer than the matches, unless it reaches `cap`, where counting stops."""
        return self._count(self._tree, cap)

    def keys(self, among: Keys | None = None) -> Keys:
        return self._keys(self._tree, among)

    def first_keys(self, count: int, last_key: int) -> Keys:
        """At least the first `count`. A broad filter is tested on the oldest documents, and not listed whole."""
        end = 4 * count + _FEW_MATCHES
        if (
            end < last_key // _LOOKUP_COST
            and self.count(end) >= end
            and len(found := self.keys(np.arange(end))) >= count
        ):
            return found
        return self.keys()

    def _count(self, filter: Filter, cap: int) -> int:
        match filter:
            case Not():
                return cap
            case And(parts):
                return reduce(lambda least, part: self._count(part, least), parts, cap)
            case Or(parts):
                return min(cap, sum(self._count(part, cap) for part in parts))
        counts = (
            fetch(self._connection, statements.how_many, values | {"cap": cap})[0][0]
            for statements, values in self._tests[filter]
        )
        return min(cap, sum(counts))

    def _keys(self, filter: Filter, among: Keys | None) -> Keys:
        if among is not None and not len(among):
            return among
        match filter:
            case Not(part):
                if among is None:
                    everything = all_keys(self._connection)
                else:
                    everything = fetch_keys(self._connection, _LISTED_DOCUMENTS, listing(among))
                return everything[~contains(self._keys(part, among), everything)]
            case And(parts):
                for part in parts if among is not None else sorted(parts, key=lambda p: self._count(p, 20_000)):
                    among = self._keys(part, among)
                assert among is not None
                return among
            case Or(parts):
                return _union([self._keys(part, among) for part in parts])
        tests, connection = self._tests[filter], self._connection
        if among is not None and not self._is_quicker_by_value(filter, len(among)):
            return _union([fetch_keys(connection, test.among, values | listing(among)) for test, values in tests])
        found = _union([fetch_keys(connection, test.everywhere, values) for test, values in tests])
        return found if among is None else found[contains(among, found)]

    def _is_quicker_by_value(self, condition: Condition, documents: int) -> bool:
        cap = documents * _LOOKUP_COST
        return documents > 1000 and self._count(condition, cap) < cap

    def _compile(self, condition: Condition) -> Iterator[tuple[_Statements, dict[str, Any]]]:
        field_keys = self._field_keys(condition)
        for kind, field in field_keys.items():
            if condition.options is None:
                yield _statements(None), {"field": field}
                continue
            options = [option for option in condition.options if option.kind == kind]
            choice = [_as_stored(option.value) for option in options if isinstance(option, Value)]
            for values in batched(choice, _VALUES_AT_ONCE):
                yield _statements(len(values)), {"field": field} | {f"value{n}": v for n, v in enumerate(values)}
            for low, high in ((option.low, option.high) for option in options if isinstance(option, Between)):
                yield _statements((low.side, high.side)), {"field": field, "low": low.value, "high": high.value}

    def _field_keys(self, condition: Condition) -> dict[Kind, int]:
        rows = fetch(self._connection, _FIELDS_NAMED, {"digest": digest(condition.field)})
        field_keys = {kind: key for key, _, kind, _ in rows}
        check_condition(condition, field_keys, lambda: field_names(self._connection))
        return field_keys


def _union(parts: Sequence[Keys]) -> Keys:
    return parts[0] if len(parts) == 1 else distinct(np.concatenate([NO_KEYS, *parts]))
