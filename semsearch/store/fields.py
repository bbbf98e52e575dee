"""Flattens metadata into the values that filters test, and summarizes those values, alike for every store."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from semsearch.filters.numbers import with_numbers
from semsearch.filters.tree import Value, typed
from semsearch.types import FieldSummary


def flatten(metadata: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each field's name with each of its values. Nested fields get dotted names, and null has no value."""
    return _flatten(with_numbers(metadata), "")


def typed_values(metadata: Mapping[str, Any]) -> list[tuple[str, Value]]:
    """Return each field's name with each of its values, in the form in which filters compare them."""
    return [(name, typed(value)) for name, value in flatten(metadata)]


def is_file(metadata: Mapping[str, Any]) -> bool:
    """Return whether a document with this metadata is a whole file."""
    return isinstance(metadata.get("format"), str) and isinstance(metadata.get("path"), str)


def summarize(documents: Iterable[Mapping[str, Any]], names: Sequence[str] | None, limit: int) -> list[FieldSummary]:
    """Summarize fields by reading every document's metadata. Among equally common values the oldest comes first."""
    counts: dict[str, Counter[Value]] = defaultdict(Counter)
    spellings: dict[Value, Any] = {}
    holders = Counter[str]()
    for metadata in documents:
        values = {(name, typed(value)): value for name, value in flatten(metadata) if names is None or name in names}
        holders.update({name for name, _ in values})
        for (name, value), spelling in values.items():
            counts[name][value] += 1
            spellings.setdefault(value, spelling)
    summaries = []
    for name in sorted(counts) if names is None else [name for name in names if name in counts]:
        kinds = Counter[str]()
        for value, count in counts[name].items():
            kinds[value.kind] += count
        kind = max(sorted(kinds), key=kinds.__getitem__)
        ordered = [value for value in counts[name] if value.kind == kind and kind in ("number", "date")]
        bounds = (spellings[min(ordered)], spellings[max(ordered)]) if ordered else ()
        common = [(spellings[value], count) for value, count in counts[name].most_common(limit)]
        summaries.append(FieldSummary(name, kind, holders[name], len(counts[name]), common, *bounds))
    return summaries


def _flatten(metadata: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in metadata.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        elif isinstance(value, list):
            for element in value:
                yield from _flatten({name: element}, prefix)
        elif value is not None:
            yield prefix + name, value
