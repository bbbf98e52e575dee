"""Fields that keep the text in which a number was typed, and filter as that number.

A table's `12.50` or `$250` would not print back from a float, so the field holds the text. The document's metadata
then says what the text stands for: `{"price": "$250", "$numbers": {"price": {"$250": 250}}}`. The entry names the
text, so it lapses by itself when the field is given another value.
"""

from collections.abc import Mapping
from typing import Any

NUMBERS = "$numbers"


def without_numbers(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the metadata as people see it: the fields as they were typed."""
    if not isinstance(metadata.get(NUMBERS), dict):
        return metadata
    return {name: value for name, value in metadata.items() if name != NUMBERS}


def with_numbers(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    """Return the metadata as filters see it: each typed number in place of its text."""
    numbers = metadata.get(NUMBERS)
    if not isinstance(numbers, dict):
        return metadata
    return {name: _replace(value, numbers.get(name)) for name, value in without_numbers(metadata).items()}


def _replace(value: Any, numbers: Any) -> Any:
    if isinstance(value, list):
        return [_replace(element, numbers) for element in value]
    return numbers.get(value, value) if isinstance(value, str) and isinstance(numbers, dict) else value
