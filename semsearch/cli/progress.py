"""A progress bar with rate and time left, on a terminal only."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

TYPE_CHECKING = False
if TYPE_CHECKING:
    from semsearch.types import Progress, ProgressCallback


@contextmanager
def progress_bar(label: str, unit: str = "texts") -> Iterator[ProgressCallback | None]:
    if not sys.stderr.isatty():
        yield None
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
    with bars.Progress(*columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task("Getting ready", total=None, counts="")
        first: list[tuple[float, int]] = []  # the rate leaves out loading the model

        def show(progress: Progress) -> None:
            if not first:
                first.append((time.monotonic(), progress.texts))
            rate = (progress.texts - first[0][1]) / max(time.monotonic() - first[0][0], 1e-3)
            bar.update(
                task,
                description=label,
                total=None if progress.share is None else 1,
                completed=progress.share or 0,
                counts=f"{progress.texts:,} {unit}, {rate:,.0f}/s",
            )

        yield show
