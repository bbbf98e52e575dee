"""Documents to passages with vectors, encoding only the text that the store has not seen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from semsearch._utils.progress import ProgressTracker
from semsearch._utils.validation import Row
from semsearch._utils.vectors import as_matrix
from semsearch.encoding.resolver import cannot_read, is_unreadable
from semsearch.store.protocol import Passages, Store
from semsearch.text.sections import format_of, sections
from semsearch.types import BULK_TEXTS, Document, ModelInfo, ProgressCallback, Report, Span, Vectors

if TYPE_CHECKING:
    from semsearch.encoding.encoder import TextEncoder


def split_documents(encoder: TextEncoder, documents: Mapping[str, Row | Document]) -> dict[str, list[Span]]:
    """Each document's passages. Those of a file lie within its sections."""
    parts = [
        (id, *section)
        for id, document in documents.items()
        for section in sections(document.text, format_of(document.metadata))
    ]
    spans: dict[str, list[Span]] = {id: [] for id in documents}
    pieces = encoder.split([documents[id].text[start:end] for id, start, end, _ in parts])
    for (id, start, _, heading), own in zip(parts, pieces, strict=True):
        spans[id] += [Span(start + span.start, start + span.end, span.readable, heading) for span in own]
    return spans


class PassageEncoding:
    """One job's encoding, batch after batch."""

    def __init__(self, store: Store, tracker: ProgressTracker, report: Report) -> None:
        self._store, self._tracker, self._report = store, tracker, report
        self._last: dict[ModelInfo, dict[str, Vectors]] = {}  # the batch before, which may not be stored yet

    def encode(
        self,
        encoder: TextEncoder,
        documents: Mapping[str, Row | Document],
        spans: Mapping[str, Sequence[Span]],
        *,
        bulk: bool,
    ) -> Passages:
        """Unreadable passages get no vector: they would all get the same one, and match each other."""
        model = encoder.model
        pieces = [documents[id].text[s.start : s.end] for id, own in spans.items() for s in own if s.readable]
        known = self._last.get(model, {}) | self._store.known_vectors(pieces, model)
        if new := [piece for piece in dict.fromkeys(pieces) if piece not in known]:
            encoded = encoder.encode(new, role="passage", bulk=bulk, progress=self._tracker.counter(len(new)))
            fresh = dict(zip(new, as_matrix(encoded, model.dimension), strict=True))
            self._last, known = {model: fresh}, known | fresh
        self._report.encoded += len(new)
        self._report.unreadable += [id for id, own in spans.items() if not all(span.readable for span in own)]
        matrix = np.array([known[piece] for piece in pieces], np.float32).reshape(-1, model.dimension)
        return Passages(spans, matrix, model)


def reindex(store: Store, encoder: TextEncoder, on_progress: ProgressCallback | None) -> Report:
    report, tracker = Report(), ProgressTracker(on_progress)
    encoding = PassageEncoding(store, tracker, report)
    bulk = store.info().passages >= BULK_TEXTS

    def passages_for(documents: dict[str, Document], share: float) -> Passages:
        tracker.begin_batch(len(documents), share)
        spans = split_documents(encoder, documents)
        unreadable = [id for id in documents if is_unreadable(spans[id])]
        if not report.updated and 2 * len(unreadable) > max(len(documents), min(store.count(), 100)):
            raise cannot_read(encoder.model, f'most documents, such as "{documents[unreadable[0]].text:.40}"')
        report.updated += len(documents)
        return encoding.encode(encoder, documents, spans, bulk=bulk)

    store.reindex(encoder.model, passages_for)
    return report
