"""Metadata as the facts that filters test, and the filters that are mistakes, alike in every store."""

import difflib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from semsearch.errors import InputError
from semsearch.filters.tree import Condition, Kind, Value, typed

_PLURALS = {"text": "text", "number": "numbers", "date": "dates", "boolean": "true or false"}


def facts_of(metadata: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Value]]:
    """Nested fields get dotted names, a list gives a fact for each element, and null gives none."""
    for name, item in metadata.items():
        if isinstance(item, dict):
            yield from facts_of(item, f"{prefix}{name}.")
        elif isinstance(item, list):
            for element in item:
                yield from facts_of({name: element}, prefix)
        elif item is not None:
            yield prefix + name, typed(item)


def check_condition(condition: Condition, kinds: Collection[Kind], all_names: Callable[[], Sequence[str]]) -> None:
    """A filter that could never match is a mistake, and no hits would hide it. `kinds` are those of its field."""
    name = condition.field
    if not kinds:
        raise InputError(f'no field "{name}"; {_suggestion(name, all_names())}')
    if condition.options and not any(option.kind in kinds for option in condition.options):
        held = " and ".join(_PLURALS[kind] for kind in kinds)
        raise InputError(
            f'the field "{name}" holds {held}, but the filter gives {_PLURALS[condition.options[0].kind]}; '
            f"compare it with {held}"
        )


def _suggestion(name: str, names: Sequence[str]) -> str:
    by_lower_case = {known.lower(): known for known in names}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f'did you mean "{by_lower_case[close[0]]}"?'
    return f"the fields are {', '.join(names[:20])}" if names else "no document has metadata"
