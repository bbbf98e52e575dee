"""Finds the documents that a filter matches, inside a caller's transaction."""

from collections.abc import Collection, Iterator, Sequence
from functools import cache, reduce
from itertools import chain
from sqlite3 import Connection
from typing import Any, NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch.filters.tree import And, Between, Condition, Filter, Not, Or, Value, conditions, merge_ranges
from semsearch.store.local.sqlite.documents import all_keys, keys_of, read_documents
from semsearch.store.local.sqlite.fields import FieldCatalog, as_stored
from semsearch.store.local.sqlite.sql import (
    LISTED,
    NO_KEYS,
    Keys,
    contains,
    distinct,
    fetch,
    fetch_keys,
    fetch_value,
    listing,
)
from semsearch.store.local.sqlite.state import read_state
from semsearch.store.mistakes import check_filter
from semsearch.types import Document

_VALUES_AT_ONCE = 128
_FEW_MATCHES = 900
_MAX_RUNS = 16
_ROWS_AT_ONCE = 4096
_LOOKUP_COST = 8  # of one document's value, against reading one in value order
_LISTED_DOCUMENTS = f"SELECT group_concat(key) FROM documents WHERE key IN {LISTED}"


class _Statements(NamedTuple):
    """One test of a field's value, as four queries."""

    how_many: str  # up to a cap
    everywhere: str
    among: str  # given documents
    ends: str  # the first and the last match, by value and then by key


@cache
def _statements(shape: int | tuple[int, int] | None) -> _Statements:
    """Return the queries for a choice of this many values, a range with these sides to its bounds, or any value."""
    test = "field = :field"
    if isinstance(shape, int):
        test += f" AND value IN ({', '.join(f':value{number}' for number in range(shape))})"
    elif shape:
        test += f" AND value {'>=' if shape[0] < 0 else '>'} :low AND value {'<' if shape[1] < 0 else '<='} :high"
    end = f"SELECT document FROM field_values WHERE {test} AND +document <= :last ORDER BY value {{0}}, document {{0}}"
    return _Statements(
        f"SELECT count(*) FROM (SELECT 1 FROM field_values WHERE {test} LIMIT :cap)",
        f"SELECT group_concat(document) FROM field_values WHERE {test}",
        # The plus hides the field from the planner, which must go by document here.
        f"SELECT group_concat(document) FROM field_values WHERE document IN {LISTED} AND +{test}",
        f"SELECT ({end.format('ASC')} LIMIT 1), ({end.format('DESC')} LIMIT 1)",
    )


class Matcher:
    """A filter that is bound to one transaction, and answers in sorted document keys."""

    def __init__(self, connection: Connection, filter: Filter, *, changes: Collection[str] | None = None) -> None:
        """Raise if the filter is a mistake. `changes` marks that of a write, as in `check_filter`."""
        self._connection, self._catalog = connection, FieldCatalog(connection)
        check_filter(filter, self._catalog, changes=changes)
        self.filter = merge_ranges(filter, self._catalog.is_single_valued)
        self._tests = {condition: list(self._compile(condition)) for condition in conditions(self.filter)}

    def count(self, cap: int) -> int:
        """Return an upper bound on the number of matches. Counting stops at `cap`."""
        return self._count(self.filter, cap)

    def keys(self, among: Keys | None = None) -> Keys:
        """Return the documents that match, of all or of these."""
        return self._keys(self.filter, among)

    def first_keys(self, count: int, last_key: int) -> Keys:
        """Return at least the first `count` matches. A broad filter is tested on the oldest documents only."""
        end = 4 * count + _FEW_MATCHES
        if (
            end < last_key // _LOOKUP_COST
            and self.count(end) >= end
            and len(matches := self.keys(np.arange(end))) >= count
        ):
            return matches
        return self.keys()

    def value_runs(self, condition: Condition, last_key: int) -> list[tuple[int, int, int]] | None:
        """Return a condition's matches up to a key as runs in `documents_by_value`: a field, its first and its last.

        The result is None where a document may have several values, or the runs would be many.
        """
        tests = list(self._compile(condition, values_at_once=1))
        if len(tests) > _MAX_RUNS or not self._catalog.is_single_valued(condition.field):
            return None
        runs = [
            (values["field"], *fetch(self._connection, statements.ends, values | {"last": last_key})[0])
            for statements, values in tests
        ]
        return [run for run in runs if run[1] is not None]

    def _count(self, filter: Filter, cap: int) -> int:
        match filter:
            case Not():
                return cap
            case And(parts):
                return reduce(lambda least, part: self._count(part, least), parts, cap)
            case Or(parts):
                return min(cap, sum(self._count(part, cap) for part in parts))
        counts = (
            int(fetch_value(self._connection, statements.how_many, values | {"cap": cap}))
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
        matches = _union([fetch_keys(connection, test.everywhere, values) for test, values in tests])
        return matches if among is None else matches[contains(among, matches)]

    def _is_quicker_by_value(self, condition: Condition, documents: int) -> bool:
        cap = documents * _LOOKUP_COST
        return documents > 1000 and self._count(condition, cap) < cap

    def _compile(
        self, condition: Condition, values_at_once: int = _VALUES_AT_ONCE
    ) -> Iterator[tuple[_Statements, dict[str, Any]]]:
        for kind, (field, _, _) in self._catalog.kinds(condition.field).items():
            if condition.options is None:
                yield _statements(None), {"field": field}
                continue
            options = [option for option in condition.options if option.kind == kind]
            choice = [as_stored(option.value) for option in options if isinstance(option, Value)]
            for values in batched(choice, values_at_once):
                yield _statements(len(values)), {"field": field} | {f"value{n}": v for n, v in enumerate(values)}
            for low, high in ((option.low, option.high) for option in options if isinstance(option, Between)):
                yield _statements((low.side, high.side)), {"field": field, "low": low.value, "high": high.value}


def documents_by_value(connection: Connection, field: int, last_key: int) -> Iterator[Keys]:
    """Yield the documents up to a key that have a field, in batches, by value and then by key."""
    statement = "SELECT document FROM field_values WHERE field = ? AND +document <= ? ORDER BY value, document"
    cursor = connection.execute(statement, (field, last_key))
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        yield np.fromiter(chain.from_iterable(rows), np.int64, len(rows))


def matching_keys(connection: Connection, filter: Filter | None) -> Keys | None:
    """Return the documents that match, or None for all. No filter on an empty index is a mistake."""
    return Matcher(connection, filter).keys() if filter and read_state(connection).documents else None


def matching_documents(
    connection: Connection, filter: Filter | None, offset: int, limit: int | None
) -> Iterator[Document]:
    """Yield a page of the documents that match, in key order."""
    state, keys = read_state(connection), None
    if filter and state.documents:
        wanted = state.documents if limit is None else offset + limit
        keys = Matcher(connection, filter).first_keys(wanted, state.last_key)
    return (document for _, document in read_documents(connection, keys, offset, limit))


def keys_to_change(
    connection: Connection, ids: Sequence[str] | None, filter: Filter | None, changes: Collection[str]
) -> Keys:
    """Return the documents that have these ids and match, for a write that sets these fields. Neither gives none."""
    keys = None if ids is None else distinct(np.fromiter(keys_of(connection, ids).values(), np.int64))
    if filter and read_state(connection).documents:
        return Matcher(connection, filter, changes=changes).keys(keys)
    return NO_KEYS if keys is None else keys


def _union(parts: Sequence[Keys]) -> Keys:
    return parts[0] if len(parts) == 1 else distinct(np.concatenate([NO_KEYS, *parts]))
