"""Inverted lists of the codes' sign bits, in the layout that FAISS scans fastest. They are made in memory."""

import faiss
import numpy as np
from numpy.typing import NDArray

from semsearch._utils.blas import one_faiss_thread
from semsearch._utils.kmeans import Labels, rows_by_label
from semsearch.store.local.search.vector.quantizer import Codes
from semsearch.types import Vectors

_BLOCK_ROWS = 32
_BLOCK_ORDER = np.arange(_BLOCK_ROWS).reshape(2, 2, 8).transpose(0, 2, 1).ravel()
_ONE_QUERY_KERNEL = 11  # a quarter quicker than FAISS's default, which is made for batches


class SignLists:
    """The snapshot's rows by list. To FAISS, each four signs are one code of a product quantizer."""

    def __init__(self, codes: Codes, labels: NDArray[np.uint16], count: int) -> None:
        width = 4 * codes.shape[1]
        shape = width, count, width // 4, 4
        index = faiss.IndexIVFPQFastScan(faiss.IndexFlatIP(width), *shape, faiss.METRIC_INNER_PRODUCT)
        values = 2 * (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.float32) - 1
        faiss.copy_array_to_vector(np.tile(values.ravel(), width // 4), index.pq.centroids)
        index.by_residual, index.is_trained, index.implem, index.ntotal = False, True, _ONE_QUERY_KERNEL, len(codes)
        lists, members = index.invlists, rows_by_label(labels, count)
        # FAISS rounds a list's room up to a power of two. If it is taken first, the spare part is never in memory.
        for number, rows in enumerate(members):
            lists.resize(number, len(rows))
        for number, rows in enumerate(members):
            if len(rows):
                blocks = _interleaved(codes, rows).ravel()
                faiss.rev_swig_ptr(lists.get_codes(number), len(blocks))[:] = blocks
                faiss.rev_swig_ptr(lists.get_ids(number), len(rows))[:] = rows
        self._index = index

    @one_faiss_thread()
    def search(self, direction: Vectors, lists: Labels, count: int) -> Labels:
        """Return the `count` rows in these lists whose signs agree best with a direction, best first."""
        scores, rows, unused = np.empty(count, np.float32), np.empty(count, np.int64), np.zeros(len(lists), np.float32)
        pointer, parameters = faiss.swig_ptr, faiss.SearchParametersIVF()
        parameters.nprobe = len(lists)
        self._index.search_preassigned_c(
            1, pointer(direction), count, pointer(lists), pointer(unused),
            pointer(scores), pointer(rows), False, parameters,
        )  # fmt: skip
        return rows if rows[-1] >= 0 else rows[rows >= 0]


def _interleaved(codes: Codes, rows: Labels) -> Codes:
    """Return the rows' signs in blocks of 32 rows, where a byte holds the same four signs of two rows.

    This layout is part of FAISS's file format. Having FAISS convert to it would hold all the signs twice.
    """
    order = (np.arange(0, len(rows), _BLOCK_ROWS)[:, None] + _BLOCK_ORDER).reshape(-1, 2, 16)
    signs = codes.take(rows.take(order, mode="clip"), axis=0)[..., : codes.shape[1] // 2]
    first, second = np.ascontiguousarray(signs.transpose(1, 0, 3, 2))
    return np.stack([first & 0x0F | second * 16, first // 16 | second & 0xF0], axis=2)
