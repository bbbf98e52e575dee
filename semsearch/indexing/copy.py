"""Copies one store into another: documents, passages, vectors and sources, with no encoding."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.progress import ProgressTracker
from semsearch._utils.validation import checked_row
from semsearch.errors import InputError
from semsearch.store.protocol import Entry, FinishedSource, Passages, Store
from semsearch.types import Document, ProgressCallback, Report, same_space

_BATCH_BYTES = 16 << 20


def copy(source: Store, target: Store, on_progress: ProgressCallback | None) -> Report:
    model, total = source.contents().model, source.count()
    _check_target(source, target)
    if model:
        target.use_model(model)
    files = source.sources(None)  # before the documents, so that a later change to a file is seen as one
    report, tracker = Report(), ProgressTracker(on_progress)
    keys: dict[str | None, set[int]] = defaultdict(set)
    for is_ready, run in groupby(source.entries(None), key=lambda entry: entry.is_ready):
        for batch in batched_by_weight(run, _bytes, _BATCH_BYTES):
            if source.contents().model != model:
                raise InputError("the source moved to another model while it was copied; copy it to a new target")
            rows = [checked_row(entry.document, holder) for entry in batch for holder in entry.holders]
            spans = {str(entry.document.id): entry.spans for entry in batch}
            vectors = np.concatenate([entry.vectors for entry in batch])
            written = target.put(rows, Passages(spans, vectors, None if is_ready else model), ())
            for row in (row for row in rows if row.source):
                keys[row.source].add(written.keys[row.id])
            report.added += written.added
            report.unchanged += len(batch) - written.added
            done = report.added + report.unchanged
            tracker.begin_batch(len(batch), done / max(done, total))
            tracker.through_batch(1)
    finished = [
        FinishedSource(path, file.options, file.signature if file.documents == len(keys[path]) else None, keys[path])
        for path, file in files.items()
        if file.options
    ]
    target.finish_sources(finished)
    target.refresh_snapshot(wait=True)
    return report


def _check_target(source: Store, target: Store) -> None:
    """It may hold a part of the source, as after an interrupted copy, but nothing that a copy could overwrite."""
    ours, theirs = source.contents(), target.contents()
    is_same_space = same_space(ours.model, theirs.model) or (ours.model, ours.dimension) == (None, theirs.dimension)
    if (theirs.model or not theirs.is_new) and not (is_same_space and bool(ours.model) == bool(theirs.model)):
        raise InputError("the target was built with another model; copy to a new index")
    for batch in batched_by_weight(target.documents(None, 0, None), lambda d: len(d.text) + 2000, _BATCH_BYTES):
        if other := _first_not_in(source, batch):
            raise InputError(f'the target holds a document "{other}" that the source does not; copy to a new index')


def _first_not_in(store: Store, documents: Sequence[Document]) -> str | None:
    rows = [checked_row(document) for document in documents]
    stored = {id: (old.text, old.metadata_json) for id, old in store.lookup([row.id for row in rows]).items()}
    return next((row.id for row in rows if stored.get(row.id) != (row.text, row.metadata_json)), None)


def _bytes(entry: Entry) -> int:
    return 500 + len(entry.document.text) + entry.vectors.nbytes
