"""Writes an index's documents as the JSON Lines that a sync reads back."""

from collections.abc import Iterator

from semsearch.filters.tree import Filter
from semsearch.reading.tables.rows import format_row
from semsearch.store.protocol import Store


def export_lines(store: Store, filter: Filter | None) -> Iterator[str]:
    """Yield a line for each document. A vector that came ready goes with it, since no model could make it again."""
    model = store.contents().model
    fingerprint = model.fingerprint if model else None
    for entry in store.entries(filter):
        if entry.is_ready:
            yield format_row(entry.document, entry.vectors[0], fingerprint)
        else:
            yield format_row(entry.document, None)
