"""The eval commands."""

from pathlib import Path
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.output import counted, note, print_records
from semsearch.cli.progress import progress_bar

_SIMILARITIES = ("cosine", "manhattan", "euclidean", "dot")


@click.group("eval")
def evaluate() -> None:
    """Measure how well models do.

    \b
    Example:
      semsearch eval sts sts-test.csv
    """


@evaluate.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@options.models
@options.pair_columns("--score", "The column of scores.")
@options.plot("Draw cosines against gold scores.")
@options.precision("float32")
@options.device
@options.format
def sts(paths: tuple[str, ...], plot: Path | None, format: str, **settings: Any) -> None:
    """Correlate vector similarities with people's scores.

    A path is a table of two texts and a score, or a SentEval folder. Intervals hold 95% of bootstrap resamples.

    \b
    Example:
      semsearch eval sts sts-test.csv --model all-MiniLM-L6-v2 --model bert-base-nli-mean-tokens
    """
    from semsearch.evaluation.sts import evaluate_sts
    from semsearch.plots import plot_sts

    with progress_bar("Encoding") as progress:
        results = evaluate_sts(paths, **settings, progress=progress)
    for name, count in {result.dataset: result.unscored for result in results if result.unscored}.items():
        note(f'Left out {counted(count, "row")} of "{name}" with no score.')
    if format.startswith("json"):
        print_records(map(_nested, results), format, ())
    else:
        rows = [_flat(result, name, format) for result in results for name in _SIMILARITIES]
        print_records(rows, format, list(rows[0]))
    if plot:
        plot_sts(results, plot)


def _about(result: Any) -> dict[str, Any]:
    return {"model": result.model, "dataset": result.dataset, "pairs": result.pairs}


def _nested(result: Any) -> dict[str, Any]:
    return _about(result) | {name: vars(getattr(result, name)) for name in _SIMILARITIES}


def _flat(result: Any, similarity: str, format: str) -> dict[str, Any]:
    row, found = _about(result) | {"similarity": similarity}, vars(getattr(result, similarity))
    for name in ("pearson", "spearman"):
        row |= _with_interval(name, found[name], found[f"{name}_interval"], format)
    return row


def _with_interval(name: str, value: float, interval: tuple[float, float], format: str) -> dict[str, Any]:
    if format == "table":
        return {name: f"{value:.4f} [{interval[0]:.3f}, {interval[1]:.3f}]"}
    return {name: value, f"{name}_low": interval[0], f"{name}_high": interval[1]}
