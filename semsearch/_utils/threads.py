"""Runs work in short-lived threads. A pool would not survive a fork, nor start once the main thread has ended."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any


def core_count() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def in_background[Result](
    work: Callable[..., Result], *arguments: Any, after: Future[Any] | None = None
) -> Future[Result]:
    """Run `work` in a new thread once `after` has succeeded. If `after` fails, so does the result."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            if after:
                after.result()
            outcome.set_result(work(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run).start()
    return outcome


def in_parallel[Task, Result](work: Callable[[Task], Result], tasks: Sequence[Task], workers: int = 0) -> list[Result]:
    """Map `work` over the tasks in several threads, the caller's included. The first failure stops them all."""
    if len(tasks) <= 1 or workers == 1:
        return [work(task) for task in tasks]
    waiting, results = deque(enumerate(tasks)), dict[int, Result]()

    def take_tasks() -> None:
        try:
            while True:
                try:
                    number, task = waiting.popleft()
                except IndexError:
                    return
                results[number] = work(task)
        finally:
            waiting.clear()

    helpers = [in_background(take_tasks) for _ in range(min(workers or core_count(), len(tasks)) - 1)]
    try:
        take_tasks()
    finally:
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[number] for number in range(len(tasks))]
