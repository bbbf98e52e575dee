"""Documents to passages with vectors, encoding only the text that the store has not seen."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from semsearch.models import cannot_read, is_unreadable
from semsearch.records import BULK_TEXTS, OnProgress, Progress, Report, Span
from semsearch.store.protocol import Passages, Store
from semsearch.vectors import as_matrix

if TYPE_CHECKING:
    from semsearch.encoding.encoder import TextEncoder


class Meter:
    """Reports a job's progress, also from within a batch."""

    def __init__(self, on_progress: OnProgress | None) -> None:
        self._on_progress = on_progress or (lambda progress: None)
        self._start = self._end = Progress(0, 0)

    def begin_batch(self, texts: int, share_after: float | None) -> None:
        self._start, self._end = self._end, Progress(self._end.texts + texts, share_after)

    def through_batch(self, part: float) -> None:
        (texts, share), (last_text, last_share) = self._start, self._end
        share = None if last_share is None else (share or 0) * (1 - part) + last_share * part
        self._on_progress(Progress(round(texts + (last_text - texts) * part), share))

    def counter(self, total: int) -> Callable[[int], None]:
        counts: list[int] = []  # appending is safe from several threads, where adding is not

        def count(done: int) -> None:
            counts.append(done)
            self.through_batch(sum(counts) / total)

        return count


def split_documents(encoder: TextEncoder, texts: Mapping[str, str]) -> dict[str, list[Span]]:
    return dict(zip(texts, encoder.split(list(texts.values())), strict=True))


def encode_passages(
    store: Store,
    encoder: TextEncoder,
    texts: Mapping[str, str],
    spans: Mapping[str, Sequence[Span]],
    *,
    bulk: bool,
    meter: Meter,
    report: Report,
) -> Passages:
    """Unreadable passages get no vector: they would all get the same one, and match each other."""
    readable: dict[str, Sequence[Span]] = {id: [span for span in spans[id] if span.readable] for id in texts}
    pieces = [texts[id][start:end] for id, own in readable.items() for start, end, _ in own]
    vectors = store.known_vectors(pieces, encoder.model)
    if new := [piece for piece in dict.fromkeys(pieces) if piece not in vectors]:
        encoded = encoder.encode(new, role="passage", bulk=bulk, progress=meter.counter(len(new)))
        vectors |= zip(new, as_matrix(encoded, encoder.model.dimension), strict=True)
    report.encoded += len(new)
    report.unreadable += [id for id, own in readable.items() if not own or len(own) < len(spans[id])]
    matrix = np.array([vectors[piece] for piece in pieces], np.float32).reshape(-1, encoder.model.dimension)
    return Passages(readable, matrix, encoder.model)


def reindex(store: Store, encoder: TextEncoder, on_progress: OnProgress | None) -> Report:
    report, meter = Report(), Meter(on_progress)
    bulk = store.info().passages >= BULK_TEXTS

    def passages_for(texts: dict[str, str], share: float) -> Passages:
        meter.begin_batch(len(texts), share)
        spans = split_documents(encoder, texts)
        unreadable = [id for id in texts if is_unreadable(spans[id])]
        if not report.updated and 2 * len(unreadable) > max(len(texts), min(store.contents().documents, 100)):
            raise cannot_read(encoder.model, f'most documents, such as "{texts[unreadable[0]]:.40}"')
        report.updated += len(texts)
        return encode_passages(store, encoder, texts, spans, bulk=bulk, meter=meter, report=report)

    store.reindex(encoder.model, passages_for)
    return report
