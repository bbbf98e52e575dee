"""Encoding the passages whose vectors are still to come."""

from __future__ import annotations

from typing import TYPE_CHECKING

from semsearch._utils.progress import ProgressTracker
from semsearch.store.protocol import Contents, Store
from semsearch.types import ProgressCallback

if TYPE_CHECKING:
    from semsearch.encoding.encoder import Encoder

_FILL_TEXTS = 1024  # in one transaction, so that a kill loses little


def finish_encoding(store: Store, encoder: Encoder, progress: ProgressCallback | None = None) -> int:
    """Encode and store every pending passage, and return the number of texts encoded."""
    tracker, contents, encoded = ProgressTracker(progress), store.contents(), 0
    while texts := store.pending(_FILL_TEXTS):
        encoded += len(texts)
        tracker.begin_batch(len(texts), encoded / max(contents.pending, encoded) if len(texts) == _FILL_TEXTS else 1)
        vectors = encoder.encode(texts, role="passage", bulk=_is_large(contents), progress=tracker.follow)
        store.fill(encoder.model, dict(zip(texts, vectors, strict=True)))
    if encoded:
        store.refresh_snapshot(wait=False)
    return encoded


def _is_large(contents: Contents) -> bool:
    """Return whether encoding the index at once would be bulk work. Its vectors then get that same precision."""
    from semsearch.encoding.encoder import is_bulk

    return is_bulk(contents.passages, contents.characters)
