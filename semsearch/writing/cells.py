"""Values as cells of text."""

import json
from collections.abc import Mapping
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

to_json = json.JSONEncoder(ensure_ascii=False).encode


def flat_cell(value: Any) -> Any:
    """Return a list or a mapping as JSON, and any other value as it is."""
    return to_json(value) if isinstance(value, Mapping | list | tuple) else value


def csv_cell(value: Any) -> Any:
    """Return a value for a CSV writer. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    cell = flat_cell(value)
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" \n").startswith(_FORMULA_STARTS) else cell
