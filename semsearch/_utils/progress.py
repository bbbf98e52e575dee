"""Tracks the progress of a job that runs batch after batch."""

from semsearch.types import Progress, ProgressCallback


class ProgressTracker:
    """Turns progress within a batch into progress through the whole job, for the user's callback."""

    def __init__(self, on_progress: ProgressCallback | None) -> None:
        self._on_progress = on_progress or (lambda progress: None)
        self._start = self._end = Progress(0, 0)
        self._is_interrupted = False

    def interrupt(self) -> None:
        """Stop the job's other threads at their next report, since Ctrl-C reaches only the main one."""
        self._is_interrupted = True

    def begin_batch(self, texts: int, share_after: float | None) -> None:
        """Start a batch of this many texts, after which `share_after` of the job will be done."""
        self._start, self._end = self._end, Progress(self._end.texts + texts, share_after)

    def through_batch(self, part: float) -> None:
        """Report that this part of the current batch is done, from 0 to 1."""
        if self._is_interrupted:
            raise KeyboardInterrupt
        (texts, share), (last_text, last_share) = self._start, self._end
        share = None if last_share is None else (share or 0) * (1 - part) + last_share * part
        self._on_progress(Progress(round(texts + (last_text - texts) * part), share))

    def follow(self, progress: Progress) -> None:
        """Report the progress of a call that does the whole of the current batch."""
        self.through_batch(progress.share or 0)
