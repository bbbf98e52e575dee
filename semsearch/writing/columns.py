"""Spreads metadata into one column for each field."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from semsearch.filters.numbers import without_numbers


def spread_fields(
    records: Iterable[Mapping[str, Any]], columns: Sequence[str], prefixes: Mapping[str, str]
) -> tuple[list[str], list[dict[str, Any]]]:
    """Return the columns and rows of a table in which each field has a column of its own.

    A field keeps its name, after its prefix, and a nested field has dots in its name. Where that name is taken, in any
    letter case, the field's column has the key before it, as in "metadata.text".

    Args:
        records: The records, of which only `columns` are used.
        columns: The records' keys, in the table's order.
        prefixes: For each of those keys whose value is a mapping of fields, what to put before the fields' names.
    """
    records = list(records)
    fixed = [column for column in columns if column not in prefixes]
    rows = [{column: record.get(column) for column in fixed} for record in records]
    taken, spread = {column.casefold() for column in fixed}, []
    for key in columns:
        if key not in prefixes:
            spread.append(key)
            continue
        names: dict[tuple[str, ...], str] = {}
        for record, row in zip(records, rows, strict=True):
            for path, value in _leaves(without_numbers(record.get(key) or {})):
                if path not in names:
                    names[path] = _free_name(key, prefixes[key], ".".join(path), taken)
                row[names[path]] = value
        spread += names.values()
    return spread, rows


def _leaves(fields: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for name, value in fields.items():
        if isinstance(value, Mapping) and value:
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), value


def _free_name(key: str, prefix: str, field: str, taken: set[str]) -> str:
    name, number = prefix + field, 1
    while name.casefold() in taken:
        name = f"{key}.{field}" + (f" ({number})" if number > 1 else "")
        number += 1
    taken.add(name.casefold())
    return name
