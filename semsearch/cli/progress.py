"""A progress bar with rate and time left. It appears only on a terminal, and only once the work has taken a while."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from semsearch.types import Progress, ProgressCallback

_DELAY_SECONDS = 0.8
_REFRESH_SECONDS = 0.25


@contextmanager
def progress_bar(label: str, unit: str = "texts") -> Iterator[ProgressCallback | None]:
    """Give the function to pass as `progress=`. The bar leaves no trace when the block ends."""
    if not sys.stderr.isatty():
        yield None
        return
    bar = _Bar(label, unit)
    bar.start()
    try:
        yield bar.report
    finally:
        bar.finished.set()
        bar.join()


class _Bar(threading.Thread):
    """Draws the latest report in a thread of its own, so that a quick command never imports rich."""

    def __init__(self, label: str, unit: str) -> None:
        super().__init__(daemon=True)
        self.finished = threading.Event()
        self._label, self._unit = label, unit
        self._latest: Progress | None = None
        self._first = (0.0, 0)  # a time and a count; the rate leaves out loading the model

    def report(self, progress: Progress) -> None:
        if self._latest is None:
            self._first = time.monotonic(), progress.texts
        self._latest = progress

    def run(self) -> None:
        if self.finished.wait(_DELAY_SECONDS):
            return
        from rich import progress as bars
        from rich.console import Console

        columns = (
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TextColumn("{task.fields[counts]}"),
            bars.TimeRemainingColumn(),
        )
        console = Console(stderr=True)
        with bars.Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
            task = bar.add_task("Getting ready", total=None, counts="", visible=False)
            while not self.finished.is_set():
                if latest := self._latest:
                    total = None if latest.share is None else 1
                    counts = self._counts(latest)
                    bar.update(task, description=self._label, total=total, completed=latest.share or 0, counts=counts)
                bar.update(task, visible=True, refresh=True)
                self.finished.wait(_REFRESH_SECONDS)

    def _counts(self, progress: Progress) -> str:
        started, texts_then = self._first
        rate = (progress.texts - texts_then) / max(time.monotonic() - started, 1e-3)
        return f"{progress.texts:,} {self._unit}, {rate:,.0f}/s"
