"""Runs builds in threads of their own, so that OpenMP's threads end with them."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator

from semsearch._utils.blas import one_blas_thread
from semsearch.store.local.sqlite.connections import translated_errors
from semsearch.store.local.sqlite.database import Database
from semsearch.store.local.sqlite.folder import locked

type Build = Callable[[], None]

_RETRY_SECONDS = 60
_BUSY_SECONDS = 1


class BuildThread(threading.Thread):
    """One build, under a lock file that keeps other threads and processes from doing the same."""

    def __init__(self, database: Database, lock: str, build: Build, *, wait: bool) -> None:
        super().__init__(name=f"semsearch-{lock}")
        self._folder, self._lock_name, self._build, self._wait = database.folder, lock, build, wait
        self.cancelled = False
        self.error: Exception | None = None
        self.not_again_before = 0.0

    @one_blas_thread()
    def run(self) -> None:
        try:
            with translated_errors(self._folder), locked(self._folder, self._lock_name, wait=self._wait) as is_ours:
                if is_ours:
                    self._build()
                else:
                    self.not_again_before = time.monotonic() + _BUSY_SECONDS
        except Exception as error:  # in the background, searches stay right and the next bulk write reports it
            self.error = error
            self.not_again_before = time.monotonic() + _RETRY_SECONDS


class BackgroundBuilds:
    """The builds that nobody waits for, at most one for each lock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._threads: dict[str, BuildThread] = {}
        self._starting = threading.Lock()

    def start(self, lock: str, build: Build) -> None:
        """Start a build, unless one is running or has just failed."""
        if not self._starting.acquire(blocking=False):  # never wait: in the child of a fork, its holder may be gone
            return
        try:
            last = self._threads.get(lock)
            if last is None or not (last.is_alive() or time.monotonic() < last.not_again_before):
                thread = BuildThread(self._database, lock, build, wait=False)
                thread.start()
                self._threads[lock] = thread
        finally:
            self._starting.release()

    def finish(self) -> None:
        """Wait for the builds: a short-lived program would otherwise never leave their files."""
        _join(list(self._threads.values()))


def build_now(database: Database, builds: dict[str, Build]) -> None:
    """Run builds side by side, each under the lock of its name, and wait for them."""
    threads = [BuildThread(database, lock, build, wait=True) for lock, build in builds.items()]
    for thread in threads:
        thread.start()
    _join(threads)
    for thread in threads:
        if thread.error:
            raise thread.error


def until_cancelled[Item](items: Iterable[Item]) -> Iterator[Item]:
    """Yield items, but end the current build if the wait for it was interrupted, as by Ctrl-C."""
    thread = threading.current_thread()
    for item in items:
        if isinstance(thread, BuildThread) and thread.cancelled:
            raise InterruptedError
        yield item


def _join(threads: list[BuildThread]) -> None:
    try:
        for thread in threads:
            thread.join()
    finally:
        for thread in threads:
            thread.cancelled = True
