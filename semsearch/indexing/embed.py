"""Writes texts' vectors to a .npy file, a batch at a time."""

from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.progress import ProgressTracker
from semsearch.encoding.encoder import Encoder, is_bulk
from semsearch.encoding.resolver import is_unreadable
from semsearch.types import ProgressCallback, Role

_BATCH_TEXTS = 16384


class Embedded(NamedTuple):
    """The counts of the texts written."""

    rows: int
    cut: int  # texts longer than the model reads
    unreadable: int


def write_vectors(
    encoder: Encoder, texts: Sequence[str], file: IO[bytes], role: Role | None, on_progress: ProgressCallback | None
) -> Embedded:
    """Write one unit vector for each text, in order."""
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(texts), encoder.model.dimension)}
    np.lib.format.write_array_header_1_0(file, header)
    tracker, bulk = ProgressTracker(on_progress), is_bulk(len(texts), sum(map(len, texts)))
    done = cut = unreadable = 0
    # An API keeps the replies of a call that fails, so one call loses nothing that was paid for.
    for batch in batched(texts, max(len(texts), 1) if encoder.model.probe else _BATCH_TEXTS):
        for spans in encoder.split(batch):
            cut += len(spans) > 1
            unreadable += is_unreadable(spans)
        done += len(batch)
        tracker.begin_batch(len(batch), done / len(texts))
        vectors = encoder.encode(batch, role=role, bulk=bulk, progress=tracker.follow)
        file.write(vectors.astype("<f4", copy=False).data)
    return Embedded(len(texts), cut, unreadable)
