"""The compressed FAISS index that proposes a query's nearest passages, and its file.

Vectors are centred, rotated and kept at two bits a dimension, in lists around centroids. A query scans
the lists whose centroids score within a margin of its best one. The margins are calibrated at build time.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.margins import shortfalls
from semsearch.store.local.search.checksums import checksum_of, is_intact
from semsearch.store.local.search.exact import DEPTHS, Proposals
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.snapshot_record import SnapshotRecord
from semsearch.store.local.sqlite.sql import Keys
from semsearch.types import Vectors

LEAST_SCANNED_ROWS = 16_000  # scanning these costs less than reading the hits
_ONE_QUERY_KERNEL = 11  # a quarter quicker than FAISS's default, which is made for batches


@contextmanager
def single_threaded() -> Iterator[None]:
    """Keep FAISS to one thread. OpenMP's idle threads would spin between searches, and hang the child of a fork."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


@dataclass
class Snapshot:
    """The vectors of the passages in `keys`, compressed."""

    index: Any  # its ids are positions in `keys`
    rotation: Vectors
    centre: Vectors
    keys: Keys  # ascending
    margins: Sequence[float] = ()  # one for each depth
    noise: float = 0  # the least standard deviation to assume of an estimated score
    centroids: Vectors = field(init=False)

    def __post_init__(self) -> None:
        import faiss

        self.index.implem = _ONE_QUERY_KERNEL
        quantizer = faiss.downcast_index(self.index.quantizer)
        values = faiss.rev_swig_ptr(quantizer.get_xb(), quantizer.ntotal * quantizer.d)
        self.centroids = values.reshape(quantizer.ntotal, quantizer.d)

    @classmethod
    def read(cls, folder: Path, record: SnapshotRecord) -> Snapshot | None:
        """Return None unless the file is the very one that was written: FAISS trusts what it parses."""
        import faiss

        if not is_intact(folder / record.name, record.checksum):
            return None
        try:
            with (folder / record.name).open("rb") as stream:
                rotation, centre, keys = (np.load(stream) for _ in range(3))
                index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))
            return cls(index, rotation, centre, keys, record.margins, record.noise)
        except OSError, RuntimeError:  # just replaced, or written by a FAISS that this one cannot read
            return None

    def write(self, file: Path) -> int:
        """Write through Python, which syncs and reports failures, and return the file's checksum."""
        import faiss

        with file.open("xb") as stream:
            for array in (self.rotation, self.centre, self.keys):
                np.save(stream, array)
            stream.write(faiss.serialize_index(self.index).data)
            stream.flush()
            os.fsync(stream.fileno())
        return checksum_of(file)

    def project(self, vectors: Vectors) -> Vectors:
        """Return vectors as the index holds them."""
        return np.asarray((vectors - self.centre) @ self.rotation)

    def count_passages(self, document_keys: Keys) -> int:
        """Return the number of these documents' passages."""
        return int(self._ranges(document_keys)[1].sum())

    def selection(self, document_keys: Keys) -> NDArray[np.uint8]:
        """Return a bitmap of these documents' passages."""
        starts, sizes = self._ranges(document_keys)
        chosen = np.zeros(len(self.keys), bool)
        chosen[np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())] = True
        return np.packbits(chosen, bitorder="little")

    def propose(self, query: Vectors, count: int, depth: float, selection: NDArray[np.uint8] | None) -> Proposals:
        """Return `count` passages with estimated scores, from lists that should hold the nearest `depth`."""
        import faiss

        gaps = shortfalls(self.project(query), self.centroids)
        # Selected rows may lie anywhere, so a selection is sought in every list.
        margin = np.interp(np.log(depth), np.log(DEPTHS), self.margins, right=np.inf) if selection is None else np.inf
        least = 1 + len(gaps) * LEAST_SCANNED_ROWS // len(self.keys)
        lists = np.argsort(gaps)[: max(least, np.count_nonzero(gaps <= margin))]
        parameters = faiss.SearchParametersIVF(nprobe=len(lists))
        if selection is not None:
            parameters.sel = selector = faiss.IDSelectorBitmap(selection)  # noqa: F841 - must outlive the search
        rotated, unused = query @ self.rotation, np.zeros(len(lists), np.float32)
        scores, positions = np.empty(count, np.float32), np.empty(count, np.int64)
        pointer = faiss.swig_ptr
        with single_threaded():
            self.index.search_preassigned_c(
                1, pointer(rotated), count, pointer(lists), pointer(unused),
                pointer(scores), pointer(positions), False, parameters,
            )  # fmt: skip
        filled = positions >= 0
        keys, estimates = self.keys[positions[filled]], scores[filled] + query @ self.centre
        if len(lists) == len(gaps):
            return Proposals(keys, estimates, complete=not filled.all())
        return Proposals(keys, estimates, complete=False, depth=depth)

    def _ranges(self, document_keys: Keys) -> tuple[Keys, Keys]:
        """Return where each document's passages start, and how many there are."""
        starts = np.searchsorted(self.keys, document_keys << PASSAGE_BITS)
        first, second = (self.keys.take(starts + n, mode="clip") >> PASSAGE_BITS == document_keys for n in (0, 1))
        sizes = first.astype(np.int64)  # most documents have one passage, and need no second search
        sizes[second] = np.searchsorted(self.keys, (document_keys[second] + 1) << PASSAGE_BITS) - starts[second]
        return starts, sizes
