"""Keeps matrix work quick when other work shares the cores.

OpenBLAS and OpenMP share each step among threads that spin until all are done. When one of them has no core, every
step waits for the scheduler, and a job of many small steps takes 20 times as long. So they get one thread here, and
large jobs are cut into tasks, which any free thread takes.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.threads import in_parallel

_TASK_PRODUCTS = 100_000_000  # multiplications in one task, which take a few milliseconds
_LEAST_TASK_ROWS = 256


class _SharedLimit:
    """Counts the threads that want the limit. OpenBLAS has one for the whole process, so the last one lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._holders = 0
        self._before: list[int] = []

    def acquire(self) -> None:
        with self.lock:
            if not self._holders:
                self._before = [pool.num_threads for pool in _numpy_pools()]
                _resize([1] * len(self._before))
            self._holders += 1

    def release(self) -> None:
        with self.lock:
            self._holders -= 1
            if not self._holders:
                _resize(self._before)


_limit = _SharedLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_limit.lock.acquire, after_in_parent=_limit.lock.release, after_in_child=_limit.lock.release
    )


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep NumPy's matrix calls to the threads that make them. It also works as a decorator, and may be nested."""
    _limit.acquire()
    try:
        yield
    finally:
        _limit.release()


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Keep this thread's FAISS calls to this thread. It also works as a decorator."""
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


@one_blas_thread()
def matmul(left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
    """Return the product of two matrices. A large one uses all the cores that are free."""
    product = np.empty((len(left), right.shape[1]), np.result_type(left, right))
    step = max(_LEAST_TASK_ROWS, _TASK_PRODUCTS // max(left.shape[1] * min(product.shape), 1))
    if len(left) >= right.shape[1]:
        tasks = [(left[at : at + step], right, product[at : at + step]) for at in range(0, len(left), step)]
    else:
        tasks = [(left, right[:, at : at + step], product[:, at : at + step]) for at in range(0, right.shape[1], step)]
    in_parallel(lambda task: np.matmul(*task), tasks)
    return product


@cache
def _numpy_pools() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(
        ThreadpoolController().select(threading_layer="pthreads").select(internal_api="openblas").lib_controllers
    )


def _resize(sizes: list[int]) -> None:
    for pool, size in zip(_numpy_pools(), sizes, strict=True):
        pool.set_num_threads(size)
        pool.clear_controlling_thread()  # or no other thread could lift the limit
