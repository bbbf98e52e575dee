"""Turns documents into passages with vectors, encoding only the text that the store has not seen."""

from collections.abc import Mapping, Sequence

import numpy as np

from semsearch._utils.progress import ProgressTracker
from semsearch._utils.validation import Row
from semsearch.encoding.encoder import Encoder
from semsearch.reading.formats import format_of
from semsearch.store.protocol import Passages, VectorLookup
from semsearch.text.chunking import chunk_documents
from semsearch.types import Document, ModelInfo, Report, Span, Vectors


def split_documents(
    encoder: Encoder, documents: Mapping[str, Row | Document], max_tokens: int
) -> dict[str, list[Span]]:
    """Return each document's passages, by id. Those of a file follow the structure of its format."""
    texts = [
        (document.text, file_format.structure, document.metadata["path"])
        if (file_format := format_of(document.metadata))
        else (document.text, None, "")
        for document in documents.values()
    ]
    return dict(zip(documents, chunk_documents(texts, lambda pieces: encoder.split(pieces, max_tokens)), strict=True))


class PassageEncoding:
    """One job's encoding, batch after batch."""

    def __init__(self, store: VectorLookup, tracker: ProgressTracker, report: Report) -> None:
        self._store, self._tracker, self._report = store, tracker, report
        self._previous: dict[ModelInfo, dict[str, Vectors]] = {}  # the batch before, which may not be stored yet

    def encode(
        self,
        encoder: Encoder,
        documents: Mapping[str, Row | Document],
        spans: Mapping[str, Sequence[Span]],
        *,
        bulk: bool,
        defer: bool = False,
    ) -> Passages:
        """Return the passages with their vectors. With `defer`, new text is left pending.

        Unreadable passages get no vector: they would all get the same one, and match each other.
        """
        model, pending = encoder.model, set[str]()
        texts = [documents[id].text[span.start : span.end] for id in spans for span in spans[id] if span.readable]
        known = self._previous.get(model, {}) | self._store.known_vectors(texts, model)
        new = [text for text in dict.fromkeys(texts) if text not in known]
        if defer:
            pending = set(new)
            self._report.deferred += len(new)
        elif new:
            vectors = encoder.encode(new, role="passage", bulk=bulk, progress=self._tracker.follow)
            self._previous = {model: dict(zip(new, vectors, strict=True))}
            known |= self._previous[model]
            self._report.encoded += len(new)
        self._report.unreadable += [id for id in spans if not all(span.readable for span in spans[id])]
        matrix = np.array([known[text] for text in texts if text not in pending], np.float32)
        return Passages(spans, matrix.reshape(-1, model.dimension), model, pending)
