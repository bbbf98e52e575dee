from concurrent.futures import ThreadPoolExecutor

import faiss
import numpy as np
import pytest
from threadpoolctl import threadpool_info

from semsearch._utils.blas import matmul, one_blas_thread, one_faiss_thread


def numpy_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool.get("threading_layer") == "pthreads"]


def test_the_limit_lasts_until_the_last_thread_leaves():
    before, first, second = numpy_threads(), one_blas_thread(), one_blas_thread()
    if max(before, default=1) == 1:
        pytest.skip("NumPy has no pool of threads here")
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        assert set(numpy_threads()) == {1}
        other.submit(second.__exit__, None, None, None).result()
    assert numpy_threads() == before


def test_faiss_gets_its_threads_back():
    before = faiss.omp_get_max_threads()
    with one_faiss_thread():
        assert faiss.omp_get_max_threads() == 1
    assert faiss.omp_get_max_threads() == before


@pytest.mark.parametrize(("rows", "columns"), [(3001, 400), (400, 3001), (0, 5), (5, 0), (1, 1)])
def test_matmul_equals_numpys(rows, columns):
    generator = np.random.default_rng(0)
    left, right = (generator.normal(size=(count, 256)).astype(np.float32) for count in (rows, columns))
    np.testing.assert_allclose(matmul(left, right.T), left @ right.T, atol=1e-4, strict=True)
