"""What a server does between requests: it finishes deferred encoding, and follows the files."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol, Self

from semsearch.index import Index
from semsearch.types import Progress, ProgressCallback

type Log = Callable[[str], None]

IDLE_SECONDS = 0.25  # without a request, after which the server counts as idle
STEP_PASSAGES = 32  # a request that arrives meanwhile shares the cores with this much
_POLL_SECONDS = 1.0  # another process may defer more
_RETRY_SECONDS = 10.0


class FinishEncoding(Protocol):
    def __call__(self, *, limit: int, progress: ProgressCallback) -> int:
        """Encode at most this many pending passages, and count them."""


class _Stopped(Exception):
    """The server is shutting down."""


class Background:
    """A server's background jobs. They end with its `with` block, and tell `log` of each new failure."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._stop = threading.Event()
        self._jobs: list[threading.Thread] = []
        self._requests = 0
        self._last_request = 0.0

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Hold the encoding back while a request runs. Only the event loop's thread may call this."""
        self._requests += 1
        try:
            yield
        finally:
            self._last_request = time.monotonic()
            self._requests -= 1

    def encode_while_idle(self, finish_encoding: FinishEncoding) -> None:
        """Encode the pending passages in small steps, each of which waits until no request is about."""

        def step() -> float:
            if self._requests or time.monotonic() < self._last_request + IDLE_SECONDS:
                return IDLE_SECONDS
            return 0 if finish_encoding(limit=STEP_PASSAGES, progress=self._raise_if_stopped) else _POLL_SECONDS

        self._repeat(step, "The encoding cannot go on")

    def watch(self, index: Index) -> None:
        """Sync the paths that the index remembers: once before returning, and then whenever they change."""

        def step() -> float:
            for report in index.watch(stop=self._stop, defer=True):
                for failure in report.failures:
                    self._log(failure)
            return 0

        next(index.watch(defer=True))
        self._repeat(step, "The index no longer follows its files")

    def _repeat(self, step: Callable[[], float], consequence: str) -> None:
        """Call `step` in a thread again and again. It returns the seconds to wait before the next call."""

        def repeat() -> None:
            pause, reported = 0.0, None
            while not self._stop.wait(pause):
                try:
                    pause = step()
                except _Stopped:
                    return
                except Exception as error:  # the requests still get their answers, and the cause may pass
                    if str(error) != reported:
                        self._log(f"{consequence}: {error}")
                    pause, reported = _RETRY_SECONDS, str(error)

        self._jobs.append(threading.Thread(target=repeat))
        self._jobs[-1].start()

    def _raise_if_stopped(self, progress: Progress) -> None:
        if self._stop.is_set():
            raise _Stopped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        for job in self._jobs:
            job.join()
