"""Inverted lists of the codes' sign bits, in the layout that FAISS scans fastest. They are made in memory."""

import faiss
import numpy as np
from numpy.typing import NDArray

from semsearch._utils.blas import one_faiss_thread
from semsearch._utils.kmeans import Labels, rows_by_label
from semsearch.store.local.search.vector.quantizer import Codes
from semsearch.types import Vectors

_ONE_QUERY_KERNEL = 11  # a quarter quicker than FAISS's default, which is made for batches


class SignLists:
    """The snapshot's rows by list. To FAISS, each four signs are one code of a product quantizer."""

    @one_faiss_thread()
    def __init__(self, codes: Codes, labels: NDArray[np.uint16], count: int) -> None:
        width = 4 * codes.shape[1]
        plain = faiss.IndexIVFPQ(faiss.IndexFlatIP(width), width, count, width // 4, 4, faiss.METRIC_INNER_PRODUCT)
        values = 2 * (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.float32) - 1
        faiss.copy_array_to_vector(np.tile(values.ravel(), width // 4), plain.pq.centroids)
        plain.by_residual, plain.is_trained, plain.ntotal = False, True, len(codes)
        for number, rows in enumerate(rows_by_label(labels, count)):
            signs = codes[rows, : width // 8]
            plain.invlists.add_entries(number, len(rows), faiss.swig_ptr(rows), faiss.swig_ptr(signs))
        self._index = faiss.IndexIVFPQFastScan(plain)
        self._index.implem = _ONE_QUERY_KERNEL
        plain.reset()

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
