"""The progress of a job that runs batch after batch."""

from collections.abc import Callable

from semsearch.types import Progress, ProgressCallback


class ProgressTracker:
    def __init__(self, on_progress: ProgressCallback | None) -> None:
        self._on_progress = on_progress or (lambda progress: None)
        self._start = self._end = Progress(0, 0)
        self._is_interrupted = False

    def interrupt(self) -> None:
        """Ctrl-C reaches only the main thread. The others stop as they next report."""
        self._is_interrupted = True

    def begin_batch(self, texts: int, share_after: float | None) -> None:
        self._start, self._end = self._end, Progress(self._end.texts + texts, share_after)

    def through_batch(self, part: float) -> None:
        if self._is_interrupted:
            raise KeyboardInterrupt
        (texts, share), (last_text, last_share) = self._start, self._end
        share = None if last_share is None else (share or 0) * (1 - part) + last_share * part
        self._on_progress(Progress(round(texts + (last_text - texts) * part), share))

    def counter(self, total: int) -> Callable[[int], None]:
        counts: list[int] = []  # appending is safe from several threads, where adding is not

        def count(done: int) -> None:
            counts.append(done)
            self.through_batch(sum(counts) / total)

        return count
