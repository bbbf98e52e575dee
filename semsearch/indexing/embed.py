"""Texts to a .npy file, a piece at a time."""

from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np

from semsearch._utils.progress import ProgressTracker
from semsearch.encoding.encoder import Encoder
from semsearch.encoding.resolver import is_unreadable
from semsearch.types import BULK_TEXTS, ProgressCallback, Role

_TEXTS_AT_ONCE = 16384


class Embedded(NamedTuple):
    rows: int
    cut: int  # texts longer than the model reads
    unreadable: int


def write_vectors(
    encoder: Encoder, texts: Sequence[str], file: IO[bytes], role: Role | None, on_progress: ProgressCallback | None
) -> Embedded:
    header = {"descr": "<f4", "fortran_order": False, "shape": (len(texts), encoder.model.dimension)}
    np.lib.format.write_array_header_1_0(file, header)
    tracker, cut, unreadable = ProgressTracker(on_progress), 0, 0
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        piece = texts[start : start + _TEXTS_AT_ONCE]
        for spans in encoder.split(piece):
            cut += len(spans) > 1
            unreadable += is_unreadable(spans)
        tracker.begin_batch(len(piece), (start + len(piece)) / len(texts))
        vectors = encoder.encode(piece, role=role, bulk=len(texts) >= BULK_TEXTS, progress=tracker.counter(len(piece)))
        file.write(vectors.astype("<f4", copy=False).data)
    return Embedded(len(texts), cut, unreadable)
