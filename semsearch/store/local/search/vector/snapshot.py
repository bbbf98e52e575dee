"""The snapshot: every vector as a short code, and in the list of its nearest centroid.

It proposes a query's nearest passages, from the lists near the query or from rows that a filter has chosen.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched
from semsearch._utils.margins import shortfalls
from semsearch.store.local.search.files import pack_keys, read_arrays, unpack_keys, write_arrays
from semsearch.store.local.search.vector.exact import NO_SCORES, Proposals
from semsearch.store.local.search.vector.quantizer import Codes, Factors, Quantizer, Query
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.snapshot_record import SnapshotRecord
from semsearch.store.local.sqlite.sql import Keys, ranges
from semsearch.types import Vectors

if TYPE_CHECKING:
    from semsearch.store.local.search.vector.lists import SignLists

type Rows = NDArray[np.integer]  # positions in a snapshot
type RowTest = Callable[[Rows], NDArray[np.bool_]]

PREFIX = "snapshot-"
DEPTHS = (10, 40, 160)  # part of the format. A margin finds the nearest this many; beyond, every list is scanned
LEAST_SCANNED_ROWS = 16_000  # scanning these costs less than reading the hits
_CACHED_ROWS = 4096  # few enough for their codes to stay in the CPU's cache
_LOG_DEPTHS = np.log(DEPTHS)
_DTYPES = ("<f4", "<f4", "<f4", "<i8", "u1", "<f2", "<u2")


@dataclass(eq=False)
class Snapshot:
    """The vectors of the passages in `keys`, compressed. `codes`, `factors` and `labels` have a row for each."""

    quantizer: Quantizer
    centroids: Vectors  # unit vectors, in the rotated space
    keys: Keys  # ascending
    codes: Codes
    factors: Factors
    labels: NDArray[np.uint16]  # the number of each row's list
    margins: Sequence[float] = ()  # for each depth, how far below the best centroid a scanned list's may score
    deviations: float = 0  # of an estimate's error, by which a passage must trail to be ruled out
    _lists: SignLists | None = field(default=None, init=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, init=False)

    @classmethod
    def read(cls, folder: Path, record: SnapshotRecord) -> Snapshot | None:
        """Return the record's snapshot, or None if its file is missing or altered."""
        if not (arrays := read_arrays(folder / record.name, record.checksum, _DTYPES)):
            return None
        centre, rotation, centroids, runs, codes, factors, labels = arrays
        quantizer = Quantizer(centre, rotation.reshape(len(centre), -1))
        by_row = unpack_keys(runs), codes.reshape(len(labels), -1), factors.reshape(-1, 2), labels
        return cls(quantizer, centroids.reshape(-1, quantizer.width), *by_row, record.margins, record.deviations)

    def write(self, folder: Path) -> tuple[str, int]:
        """Write a new file, and return its name and checksum."""
        arrays = *self.quantizer, self.centroids, pack_keys(self.keys), self.codes, self.factors, self.labels
        return write_arrays(folder, PREFIX, arrays, _DTYPES)

    def rows_of(self, document_keys: Keys) -> Keys:
        """Return the rows of these documents' passages, in the documents' order."""
        starts = self.keys.searchsorted(document_keys << PASSAGE_BITS)
        first, second = (self.keys.take(starts + n, mode="clip") >> PASSAGE_BITS == document_keys for n in (0, 1))
        sizes = first.astype(np.int64)  # most documents have one passage, and need no second search
        sizes[second] = self.keys.searchsorted((document_keys[second] + 1) << PASSAGE_BITS) - starts[second]
        return ranges(starts, sizes)

    def propose_near(self, query: Query, count: int, depth: float, passes: RowTest | None) -> Proposals:
        """Propose up to `count` passages from the lists that should hold the query's nearest `depth`."""
        gaps = shortfalls(query.direction, self.centroids)
        margin = np.interp(np.log(depth), _LOG_DEPTHS, self.margins, right=np.inf)
        least = 1 + len(gaps) * LEAST_SCANNED_ROWS // len(self.keys)
        lists = gaps.argsort()[: max(least, np.count_nonzero(gaps <= margin))]
        rows = self._sign_lists().search(query.direction, lists, count)
        estimates, cosines, lengths = self._estimate(query, rows)
        # Signs alone chose these rows, best first. The rows beyond them are unlikely to beat all of the latter half.
        ceiling = estimates[count // 2 :].max() if len(rows) == count else -np.inf
        bounds = estimates + self.deviations * self.quantizer.deviation(query, cosines, lengths)
        order, rejected = (-bounds).argsort(), NO_SCORES
        if passes:
            is_kept = passes(rows)
            order, rejected = order[is_kept[order]], estimates[~is_kept]
        depth = depth if len(lists) < len(gaps) else np.inf
        return Proposals(self.keys[rows[order]], estimates[order], bounds[order], float(ceiling), depth, rejected)

    def propose_among(self, query: Query, count: int, rows: Rows) -> Proposals:
        """Propose the best `count` of these rows."""
        parts = [self._estimate(query, part) for part in batched(rows, _CACHED_ROWS)] or [self._estimate(query, rows)]
        estimates, cosines, lengths = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        bounds = estimates + self.deviations * self.quantizer.deviation(query, cosines, lengths)
        best = bounds.argpartition(-count)[-count:] if len(rows) > count else np.arange(len(rows))
        order = best[(-bounds[best]).argsort()]
        ceiling = float(bounds[order[-1]]) if len(rows) > count else -np.inf
        return Proposals(self.keys[rows[order]], estimates[order], bounds[order], ceiling)

    def _estimate(self, query: Query, rows: Rows) -> tuple[Vectors, Vectors, Vectors]:
        return self.quantizer.estimate(query, self.codes.take(rows, axis=0), self.factors.take(rows, axis=0))

    def _sign_lists(self) -> SignLists:
        with self._lock:
            if self._lists is None:
                from semsearch.store.local.search.vector.lists import SignLists

                self._lists = SignLists(self.codes, self.labels, len(self.centroids))
            return self._lists
