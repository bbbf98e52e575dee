"""The compressed FAISS index that proposes candidates, and its file.

Vectors are centred, rotated and kept at two bits a dimension, in lists around centroids. A query scans
the lists whose centroids score within a margin of its best one: few for a query close to the data, many
for one that is not. The margins are measured when the snapshot is built.
"""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray

from semsearch.store.local.search.exact import Candidates, single_threaded
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sql import Keys
from semsearch.types import Vectors

DEPTHS = (10, 40, 160)  # part of the format. A margin finds the nearest this many; beyond, every list is scanned
_LEAST_LISTS = 8
_ONE_QUERY_KERNEL = 11  # a quarter quicker than FAISS's default, which is made for batches
_READ_BYTES = 1 << 20


@dataclass
class Snapshot:
    index: faiss.IndexIVFPQFastScan  # its ids are positions in `keys`
    rotation: Vectors
    centre: Vectors
    keys: Keys  # ascending
    margins: Sequence[float] = ()
    centroids: Vectors = field(init=False)

    def __post_init__(self) -> None:
        quantizer = faiss.downcast_index(self.index.quantizer)
        values = faiss.rev_swig_ptr(quantizer.get_xb(), quantizer.ntotal * quantizer.d)
        self.centroids = values.reshape(quantizer.ntotal, quantizer.d)

    @classmethod
    def read(cls, file: Path, checksum: int, margins: Sequence[float]) -> "Snapshot | None":
        """None unless the file is the very one that was written: FAISS trusts what it parses."""
        if not is_intact(file, checksum):
            return None
        try:
            with file.open("rb") as stream:
                rotation, centre, keys = (np.load(stream) for _ in range(3))
                index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))
            index.implem = _ONE_QUERY_KERNEL
            return cls(index, rotation, centre, keys, margins)
        except (OSError, RuntimeError):  # just replaced, or written by a FAISS that this one cannot read
            return None

    def write(self, file: Path) -> int:
        """Write through Python, which syncs and reports failures, and return the file's checksum."""
        with file.open("xb") as stream:
            for array in (self.rotation, self.centre, self.keys):
                np.save(stream, array)
            stream.write(faiss.serialize_index(self.index).data)
            stream.flush()
            os.fsync(stream.fileno())
        return checksum_of(file)

    def project(self, vectors: Vectors) -> Vectors:
        """Vectors as the index holds them."""
        return (vectors - self.centre) @ self.rotation

    def selection(self, document_keys: Keys) -> NDArray[np.uint8]:
        """A bitmap of these documents' passages."""
        starts = np.searchsorted(self.keys, document_keys << PASSAGE_BITS)
        first, second = (self.keys.take(starts + n, mode="clip") >> PASSAGE_BITS == document_keys for n in (0, 1))
        sizes = first.astype(np.int64)  # most documents have one passage, and need no second search
        sizes[second] = np.searchsorted(self.keys, (document_keys[second] + 1) << PASSAGE_BITS) - starts[second]
        chosen = np.zeros(len(self.keys), bool)
        chosen[np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())] = True
        return np.packbits(chosen, bitorder="little")

    def shortfalls(self, queries: Vectors) -> Vectors:
        """How far each centroid scores below a query's best one."""
        scores = self.project(queries) @ self.centroids.T
        return np.asarray(scores.max(axis=-1, keepdims=True) - scores)

    def propose(self, query: Vectors, count: int, depth: float, selection: NDArray[np.uint8] | None) -> Candidates:
        """`count` passages with estimated scores, from lists that should hold the nearest `depth`."""
        shortfalls = self.shortfalls(query)
        # Selected rows may lie anywhere, so a selection is sought in every list.
        margin = np.interp(np.log(depth), np.log(DEPTHS), self.margins, right=np.inf) if selection is None else np.inf
        lists = np.argsort(shortfalls)[: max(_LEAST_LISTS, np.count_nonzero(shortfalls <= margin))]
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
        found = positions >= 0
        keys, estimates = self.keys[positions[found]], scores[found] + query @ self.centre
        if len(lists) == len(shortfalls):
            return Candidates(keys, estimates, complete=not found.all())
        return Candidates(keys, estimates, complete=False, depth=depth)


def is_intact(file: Path, checksum: int) -> bool:
    try:
        return checksum_of(file) == checksum
    except OSError:
        return False


def checksum_of(file: Path) -> int:
    value = 0
    with file.open("rb") as stream:
        while block := stream.read(_READ_BYTES):
            value = zlib.crc32(block, value)
    return value
