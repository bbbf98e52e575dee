"""Lets concurrent requests share their work. A lone request starts at once; those behind it go together."""

import asyncio
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from semsearch.errors import SemsearchError

type Work[Item, Result] = Callable[[Sequence[Item]], Sequence[Result]]

MAX_BATCH_ITEMS = 32


class Batcher:
    """Queues items by key, and runs one batch of each key at a time in a thread."""

    def __init__(self) -> None:
        self._waiting: dict[Hashable, list[tuple[Any, asyncio.Future[Any]]]] = {}
        self._workers: set[asyncio.Task[None]] = set()  # the event loop holds tasks only weakly

    async def submit[Item, Result](self, key: Hashable, work: Work[Item, Result], item: Item) -> Result:
        """Return the item's result. `work` gives one for each item, and items with equal keys may share a call."""
        if key not in self._waiting:
            self._waiting[key] = []
            worker = asyncio.create_task(self._drain(key, work))
            self._workers.add(worker)
            worker.add_done_callback(self._workers.discard)
        outcome: asyncio.Future[Result | Exception] = asyncio.get_running_loop().create_future()
        self._waiting[key].append((item, outcome))
        if isinstance(result := await outcome, Exception):
            raise result
        return result

    async def _drain(self, key: Hashable, work: Work[Any, Any]) -> None:
        waiting = self._waiting[key]
        while batch := waiting[:MAX_BATCH_ITEMS]:
            del waiting[:MAX_BATCH_ITEMS]
            results = await asyncio.to_thread(_outcomes, work, [item for item, _ in batch])
            for (_, outcome), result in zip(batch, results, strict=True):
                if not outcome.done():
                    outcome.set_result(result)
        del self._waiting[key]


def _outcomes(work: Work[Any, Any], items: Sequence[Any]) -> Sequence[Any]:
    """Return a result or an error for each item, since one bad request must not fail its neighbours."""
    try:
        return work(items)
    except Exception as error:
        if len(items) > 1 and isinstance(error, SemsearchError):
            return [_outcomes(work, [item])[0] for item in items]
        return [error] * len(items)
