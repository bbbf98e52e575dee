"""Moves many rows and keys between Python and SQLite at little cost for each."""

import json
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, func, insert, select
from sqlalchemy.dialects import sqlite

from semsearch._utils.batching import batched

type Keys = NDArray[np.int64]
type Query = Select[*tuple[Any, ...]]

NO_KEYS: Keys = np.empty(0, np.int64)
_ROWS_AT_ONCE = 128
VARIABLES = 10_000  # a statement takes 32,766 at most

# One JSON parameter carries any number of integers, and keeps the statement the same for every count.
listed = func.json_each(bindparam("keys")).table_valued("value", name="listed")
listed_keys = select(listed.c.value)
LISTED = "(SELECT value FROM json_each(:keys))"


def listing(keys: Keys | Iterable[int]) -> dict[str, str]:
    """Return the parameter for a statement that uses `listed`."""
    return {"keys": json.dumps(keys.tolist() if isinstance(keys, np.ndarray) else list(keys))}


def joined(column: ColumnElement[Any]) -> Query:
    """Select a column of integers as one string, which is far quicker to fetch than a row for each."""
    return select(func.group_concat(column))


def fetch(connection: Connection, statement: Query | str, parameters: dict[str, Any] | None = None) -> list[Any]:
    """Return plain tuples from the driver. On a search's short reads, SQLAlchemy would double the cost."""
    sql, constants = (statement, {}) if isinstance(statement, str) else _select_sql(statement)
    driver: Any = connection.connection.dbapi_connection
    rows: list[Any] = driver.execute(sql, constants | (parameters or {})).fetchall()
    return rows


def fetch_keys(connection: Connection, statement: Query | str, parameters: dict[str, Any] | None = None) -> Keys:
    """Return the result of a `joined` statement, sorted and distinct."""
    [(text,)] = fetch(connection, statement, parameters)
    return distinct(np.fromstring(text, np.int64, sep=",")) if text else NO_KEYS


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


def insert_rows(connection: Connection, table: Table, rows: list[tuple[Any, ...]], *, repeats: bool = False) -> None:
    """Insert tuples in the table's column order, many in a statement, which spares the driver's work for each."""
    whole = len(rows) - len(rows) % _ROWS_AT_ONCE
    groups = [tuple(chain.from_iterable(group)) for group in batched(rows[:whole], _ROWS_AT_ONCE)]
    for count, values in ((_ROWS_AT_ONCE, groups), (1, rows[whole:])):
        if values:
            connection.exec_driver_sql(_insert_sql(table, repeats, count), values)


@lru_cache(maxsize=512)
def _select_sql(statement: Query) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"))
    return str(compiled), dict(compiled.params)


@cache
def _insert_sql(table: Table, repeats: bool, rows: int) -> str:
    statement = insert(table).prefix_with("OR IGNORE") if repeats else insert(table)
    head, _, row = str(statement.compile(dialect=sqlite.dialect())).partition(" VALUES ")
    return f"{head} VALUES {', '.join([row] * rows)}"
