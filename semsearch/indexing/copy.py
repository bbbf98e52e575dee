"""Copies one store into another: documents, passages, vectors, sources and settings, with no encoding."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch._utils.progress import ProgressTracker
from semsearch._utils.validation import Row
from semsearch.errors import InputError
from semsearch.store.changes import stored_row
from semsearch.store.protocol import Entry, FinishedSource, Passages, Store
from semsearch.types import Document, ProgressCallback, Report, same_space

_BATCH_BYTES = 16 << 20


def copy(source: Store, target: Store, on_progress: ProgressCallback | None) -> Report:
    """Copy all that the source holds. The target may hold a part of it already, as after an interruption."""
    contents, total = source.contents(), source.count()
    model = contents.model
    if contents.pending:
        raise _still_pending()
    _check_target(source, target)
    if model:
        target.use_model(model)
    target.update_settings({**contents.settings, "home": None})  # where the source lay says nothing of the copy
    files = source.sources(None)  # before the documents, so that a later change to a file is seen as one
    report, tracker = Report(), ProgressTracker(on_progress)
    keys: dict[str, list[int]] = defaultdict(list)
    lines: dict[str, list[int | None]] = defaultdict(list)
    for is_ready, run in groupby(source.entries(None), key=lambda entry: entry.is_ready):
        for batch in batched_by_weight(run, _bytes, _BATCH_BYTES):
            if source.contents().model != model:
                raise InputError("the source moved to another model while it was copied; copy it to a new target")
            spans = {str(entry.document.id): entry.spans for entry in batch}
            vectors = np.concatenate([entry.vectors for entry in batch])
            rows = [row for entry in batch for row in _rows(entry)]
            written = target.put(rows, Passages(spans, vectors, None if is_ready else model), files)
            if written.refused:
                raise InputError("the target was written to while it was copied to; copy to a new index")
            for entry in batch:
                for path, line in entry.occurrences:
                    keys[path].append(written.keys[str(entry.document.id)])
                    lines[path].append(line)
            report.added += written.added
            report.unchanged += len(batch) - written.added
            done = report.added + report.unchanged
            tracker.begin_batch(len(batch), done / max(done, total))
            tracker.through_batch(1)
    finished = []
    for path, (options, signature, count) in files.items():
        if options:
            is_whole = count == len(set(keys[path]))
            finished.append(FinishedSource(path, options, signature if is_whole else None, keys[path], lines[path]))
    target.finish_sources(finished)
    target.refresh_snapshot(wait=True)
    return report


def _rows(entry: Entry) -> list[Row]:
    """Return a row for each holder of a document."""
    if len(entry.vectors) < sum(span.readable for span in entry.spans):
        raise _still_pending()
    row = stored_row(str(entry.document.id), entry.stored, {})
    first_lines = dict(reversed(entry.occurrences))
    return [row._replace(source=path, line=line) for path, line in first_lines.items()] + [row] * entry.is_added


def _still_pending() -> InputError:
    return InputError("the source has passages with no vector yet; finish its encoding with `semsearch index`")


def _check_target(source: Store, target: Store) -> None:
    """Raise if the target has another model, or a document that a copy could overwrite."""
    ours, theirs = source.contents(), target.contents()
    is_same_space = same_space(ours.model, theirs.model) or (ours.model, ours.dimension) == (None, theirs.dimension)
    if (theirs.model or not theirs.is_new) and not (is_same_space and bool(ours.model) == bool(theirs.model)):
        raise InputError("the target was built with another model; copy to a new index")
    for batch in batched_by_weight(target.documents(None, 0, None), lambda d: len(d.text) + 2000, _BATCH_BYTES):
        if other := _first_not_in(source, target, batch):
            raise InputError(f'the target holds a document "{other}" that the source does not; copy to a new index')


def _first_not_in(source: Store, target: Store, documents: Sequence[Document]) -> str | None:
    ids = [str(document.id) for document in documents]
    ours, theirs = source.lookup(ids), target.lookup(ids)
    return next((id for id in theirs if id not in ours or ours[id]._replace(key=0) != theirs[id]._replace(key=0)), None)


def _bytes(entry: Entry) -> int:
    return 500 + len(entry.document.text) + int(entry.vectors.nbytes)
