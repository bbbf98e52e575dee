"""Filters answered from memory: for each field that searches often use, the snapshot's rows in the order of its values.

The values themselves stay in the database, which says where in that order a condition's matches begin and end.
"""

import threading
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from sqlite3 import Connection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.filters.tree import And, Condition, Filter, Not, Or, conditions
from semsearch.store.local.search.vector.snapshot import Rows, Snapshot
from semsearch.store.local.sqlite.matching import Matcher, documents_by_value
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.state import State

ROWS_PER_USE = 20_000  # a column is loaded once it has been wanted for every so many rows, which repays the time
_MAX_COLUMNS = 8


class _Column(NamedTuple):
    """One field, in which no document has several values."""

    rows: NDArray[np.int32]  # by value, and then by key
    places: NDArray[np.int32]  # of each row in that order, or -1 where it has no value
    state: State  # when it was read


class _Run(NamedTuple):
    """The rows between two places in a column."""

    column: _Column
    start: int
    stop: int


class ColumnFilter:
    """A filter on the rows of a snapshot. It may pass rows that have been deleted."""

    def __init__(self, filter: Filter, runs: Mapping[Condition, list[_Run]], size: int) -> None:
        self._filter, self._runs, self._size = filter, runs, size

    def count(self) -> int:
        """Return an upper bound on the number of rows that pass."""
        return self._count(self._filter)

    def rows(self) -> Rows:
        """Return the rows that pass, in no order."""
        return self._rows(self._filter)

    def passes(self, rows: Rows) -> NDArray[np.bool_]:
        """Return whether each of these rows passes."""
        return self._passes(self._filter, rows)

    def _count(self, filter: Filter) -> int:
        match filter:
            case Not():
                return self._size
            case And(parts):
                return min(map(self._count, parts), default=self._size)
            case Or(parts):
                return sum(map(self._count, parts))
        return sum(stop - start for _, start, stop in self._runs[filter])

    def _rows(self, filter: Filter) -> Rows:
        match filter:
            case Not():
                return np.flatnonzero(self._passes(filter, np.arange(self._size)))
            case And(parts):
                rows = self._rows(min(parts, key=self._count))
                return rows[self._passes(filter, rows)]
            case Or(parts):
                matches = [self._rows(part) for part in parts]
            case _:
                matches = [column.rows[start:stop] for column, start, stop in self._runs[filter]]
        return matches[0] if len(matches) == 1 else np.unique(np.concatenate([np.empty(0, np.int32), *matches]))

    def _passes(self, filter: Filter, rows: Rows) -> NDArray[np.bool_]:
        match filter:
            case Not(part):
                return ~self._passes(part, rows)
            case And(parts):
                return reduce(np.logical_and, (self._passes(part, rows) for part in parts))
            case Or(parts):
                tests = [self._passes(part, rows) for part in parts]
            case _:
                runs = ((column.places.take(rows), start, stop) for column, start, stop in self._runs[filter])
                tests = [(start <= places) & (places < stop) for places, start, stop in runs]
        return reduce(np.logical_or, tests) if tests else np.zeros(len(rows), bool)


class ColumnCache:
    """The columns of one snapshot. A change to the metadata of any stored document outdates them."""

    def __init__(self, snapshot: Snapshot, last_key: int) -> None:
        self._snapshot, self._last_key = snapshot, last_key
        self._lock = threading.Lock()
        self._retagged = -1
        self._columns: dict[int, _Column] = {}  # by the field's key, oldest first
        self._uses = Counter[int]()

    def bind(self, connection: Connection, state: State, matcher: Matcher) -> ColumnFilter | None:
        """Return the matcher's filter on the snapshot's rows, or None if only the database can answer it."""
        by_condition = {}
        for condition in conditions(matcher.filter):
            if (ends := matcher.value_runs(condition, self._last_key)) is None:
                return None
            by_condition[condition] = [self._run(connection, state, *run) for run in ends]
        runs = {condition: [run for run in some if run] for condition, some in by_condition.items()}
        is_whole = all(all(some) for some in by_condition.values())
        return ColumnFilter(matcher.filter, runs, len(self._snapshot.keys)) if is_whole else None

    def _run(self, connection: Connection, state: State, field: int, first: int, last: int) -> _Run | None:
        """Return the rows from one document's first to another's last, unless one of the two has no vector."""
        if (column := self._column(connection, state, field)) is None:
            return None
        keys = self._snapshot.keys
        start, end = keys.searchsorted([first << PASSAGE_BITS, (last + 1) << PASSAGE_BITS]).tolist()
        if start == len(keys) or keys[start] >> PASSAGE_BITS != first or keys[end - 1] >> PASSAGE_BITS != last:
            return None
        return _Run(column, int(column.places[start]), int(column.places[end - 1]) + 1)

    def _column(self, connection: Connection, state: State, field: int) -> _Column | None:
        with self._lock:
            if state.retagged > self._retagged:
                self._retagged, self._columns, self._uses = state.retagged, {}, Counter()
            if state.retagged < self._retagged:
                return None
            if field not in self._columns:
                self._uses[field] += 1
                if self._uses[field] * ROWS_PER_USE <= len(self._snapshot.keys) + ROWS_PER_USE:
                    return None
                if len(self._columns) == _MAX_COLUMNS:
                    del self._columns[next(iter(self._columns))]
                self._columns[field], self._uses[field] = self._load(connection, state, field), 0
            column = self._columns[field]
        return column if column.state.removed <= state.removed else None  # an older state has rows that it lacks

    def _load(self, connection: Connection, state: State, field: int) -> _Column:
        size, count = len(self._snapshot.keys), 0
        rows, places = np.empty(size, np.int32), np.full(size, -1, np.int32)
        for documents in documents_by_value(connection, field, self._last_key):
            part = self._snapshot.rows_of(documents)
            rows[count : count + len(part)], places[part] = part, np.arange(count, count + len(part))
            count += len(part)
        return _Column(rows[:count], places, state)
