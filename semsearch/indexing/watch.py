"""Keeps an index current by syncing it again and again, which works on network drives and sees new ignore rules."""

import time
from collections.abc import Callable, Iterator
from threading import Event

from semsearch.errors import InputError, UnreadFilesError
from semsearch.types import Progress, ProgressCallback, Report

_REST = 10  # times as long as a sync that finds nothing takes, so that watching a large tree keeps no core busy


class _Stopped(Exception):
    """The watch was told to stop during a sync."""


def watch(
    sync: Callable[..., Report], stop: Event | None, interval: float, on_progress: ProgressCallback | None
) -> Iterator[Report]:
    """Yield the first sync's report, and that of each later one with a change or a new problem."""
    stopping, last, pause = stop or Event(), None, interval

    def progress(state: Progress) -> None:
        if stopping.is_set():
            raise _Stopped
        if on_progress:
            on_progress(state)

    while not stopping.is_set():
        start = time.monotonic()
        try:
            report = sync(progress=progress)
        except _Stopped:
            return
        except UnreadFilesError as error:
            report = error.report
        except InputError as error:  # a path may be missing for a moment, as while an editor saves it
            if last is None:
                raise
            report = Report(failures=[str(error)])
        problems = {*report.failures, *report.empty_sources, *report.missing_sources}
        if last is None or report.added or report.updated or report.removed or problems - last:
            yield report
        else:
            pause = max(interval, _REST * (time.monotonic() - start))
        last = problems
        stopping.wait(pause)
