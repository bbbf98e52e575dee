"""Lets concurrent requests share their work. A lone request starts at once; those behind it go together."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from semsearch.errors import SemsearchError

type Work = Callable[[Sequence[Any]], Sequence[Any]]

_MOST_AT_ONCE = 32


class Batcher:
    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[tuple[Any, asyncio.Future[Any]]]] = {}
        self._workers: set[asyncio.Task[None]] = set()  # the event loop holds tasks only weakly

    async def submit(self, key: Hashable, work: Work, item: Any) -> Any:
        """`work` gives a result for each item. Items with equal keys may share one call of it."""
        if key not in self._waiting:
            self._waiting[key] = []
            worker = asyncio.create_task(self._drain(key, work))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        outcome = asyncio.get_running_loop().create_future()
        self._waiting[key].append((item, outcome))
        if isinstance(result := await outcome, Exception):
            raise result
        return result

    async def _drain(self, key: Hashable, work: Work) -> None:
        waiting = self._waiting[key]
        while batch := waiting[:_MOST_AT_ONCE]:
            del waiting[:_MOST_AT_ONCE]
            results = await asyncio.to_thread(_outcomes, work, [item for item, _ in batch])
            for (_, outcome), result in zip(batch, results, strict=True):
                if not outcome.done():
                    outcome.set_result(result)
        del self._waiting[key]


def _outcomes(work: Work, items: Sequence[Any]) -> Sequence[Any]:
    """A result or an error for each item: one bad request must not fail its neighbours."""
    try:
        return work(items)
    except Exception as error:
        if len(items) > 1 and isinstance(error, SemsearchError):
            return [_outcomes(work, [item])[0] for item in items]
        return [error] * len(items)
