"""Work spread over the cores, in threads that end with it: a lasting pool would not survive a fork."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task], workers: int = 0) -> list[Result]:
    if len(tasks) <= 1 or workers == 1:
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(workers or core_count()) as pool:
        return list(pool.map(work, tasks))
