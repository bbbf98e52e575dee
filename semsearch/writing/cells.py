"""Values as cells of text."""

import json
from collections.abc import Mapping
from types import NoneType
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SCALARS = frozenset({str, int, float, bool, NoneType})  # far quicker to test for than a Mapping

to_json = json.JSONEncoder(ensure_ascii=False).encode


def flat_cell(value: Any) -> Any:
    """Return a list or a mapping as JSON, and any other value as it is."""
    return to_json(value) if type(value) not in _SCALARS and isinstance(value, Mapping | list | tuple) else value


def csv_cell(value: Any) -> Any:
    """Return a value for a CSV writer. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    cell = flat_cell(value)
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" \n").startswith(_FORMULA_STARTS) else cell
