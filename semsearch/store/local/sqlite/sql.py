"""Moves many rows and keys between Python and SQLite at little cost for each."""

import json
from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched

type Keys = NDArray[np.int64]
type Parameters = Mapping[str, Any] | Sequence[Any]

NO_KEYS: Keys = np.empty(0, np.int64)
_ROWS_AT_ONCE = 128
_VALUES_AT_ONCE = 2048  # a statement takes 32,766 at most

# One JSON parameter carries any number of keys, and keeps the statement the same for every count.
LISTED = "(SELECT value FROM json_each(:keys))"


def listing(keys: Keys | Iterable[int]) -> dict[str, str]:
    """Return the parameter for a statement that uses `LISTED`."""
    return {"keys": json.dumps(keys.tolist() if isinstance(keys, np.ndarray) else list(keys), separators=(",", ":"))}


def fetch(connection: Connection, statement: str, parameters: Parameters = ()) -> list[Any]:
    """Return all the rows of a query."""
    return connection.execute(statement, parameters).fetchall()


def fetch_value(connection: Connection, statement: str, parameters: Parameters = ()) -> Any:
    """Return the first value of a query's first row, or None where it has no rows."""
    rows = fetch(connection, statement, parameters)
    return rows[0][0] if rows else None


def fetch_keys(connection: Connection, statement: str, parameters: Parameters = ()) -> Keys:
    """Return the integers of a `group_concat`, sorted and distinct. That is far quicker than a row for each."""
    return distinct(parse_keys(fetch_value(connection, statement, parameters)))


def parse_keys(text: str | None) -> Keys:
    """Return the integers of a `group_concat`, as they stand."""
    return np.fromstring(text, np.int64, sep=",") if text else NO_KEYS


def fetch_among(connection: Connection, statement: str, values: Sequence[str | bytes]) -> list[Any]:
    """Return the rows of a query whose `IN ({})` takes these values, however many they are."""
    batches = batched(values, _VALUES_AT_ONCE)
    return [row for batch in batches for row in fetch(connection, statement.format(",".join("?" * len(batch))), batch)]


def distinct(keys: Keys) -> Keys:
    """Return the keys sorted, each once."""
    ordered = np.sort(keys)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def contains(sorted_keys: Keys, keys: Keys) -> NDArray[np.bool_]:
    """Return whether each key is among the sorted ones."""
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    is_present: NDArray[np.bool_] = sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys
    return is_present


def ranges(starts: Keys, sizes: Keys) -> Keys:
    """Return runs of consecutive integers, end to end."""
    return np.asarray(np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum()))


def insert_columns(connection: Connection, table: str, *, repeats: bool = False, **columns: Sequence[Any]) -> None:
    """Insert rows that are given by column. With `repeats`, a row that is there already is skipped."""
    count = len(next(iter(columns.values())))
    # The driver binds None slowly, so a column of nothing else is left to its default.
    columns = {name: column for name, column in columns.items() if column.count(None) < count}
    width = len(columns)
    values: list[Any] = [None] * (count * width)
    for place, column in enumerate(columns.values()):
        values[place::width] = column
    # Many rows in one statement spare SQLite and its driver most of the work for each.
    head = f"INSERT {'OR IGNORE ' * repeats}INTO {table} ({', '.join(columns)}) VALUES "
    row, whole = f"({','.join('?' * width)})", (count - count % _ROWS_AT_ONCE) * width
    for rows, part in ((_ROWS_AT_ONCE, values[:whole]), (1, values[whole:])):
        if part:
            connection.executemany(head + ",".join([row] * rows), batched(part, rows * width))
