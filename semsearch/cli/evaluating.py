"""The eval commands."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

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
    if plot:
        plot_sts(results, plot)
    for name, count in {result.dataset: result.unscored for result in results if result.unscored}.items():
        note(f'Left out {counted(count, "row")} of "{name}" with no score.')
    if format.startswith("json"):
        print_records(map(_nested, results), format, ())
    else:
        rows = [_flat(result, name, format) for result in results for name in _SIMILARITIES]
        print_records(rows, format, list(rows[0]))


@evaluate.command()
@click.argument("folder", required=False, metavar="[DIR]")
@click.option("--queries", metavar="F", help="A table of queries and the files or ids that answer them.")
@click.option("--qrels", "judgments", metavar="F", help="Judgments apart: a table of query id, document id and grade.")
@click.option(
    "--model", "models", metavar="M", multiple=True, help="Repeat it to compare. By default, the index's own model."
)
@click.option(
    "--mode",
    "modes",
    type=click.Choice(["auto", "dense", "keyword", "hybrid"]),
    multiple=True,
    default=["auto"],
    show_default=True,
    help="Repeat it to compare.",
)
@click.option("--rerank", is_flag=True, help="Also measure each mode with reranking.")
@click.option("--reranker", metavar="MODEL", help="Rerank with this cross-encoder in place of the default one.")
@click.option("--split", default="test", show_default=True, help="Which of a BEIR folder's judgments.")
@click.option("--truncate", is_flag=True, help="Encode only each BEIR document's beginning, as MTEB does.")
@options.index
@options.precision("float32")
@options.device
@options.format
def retrieval(folder: str | None, path: str, format: str, split: str, truncate: bool, **settings: Any) -> None:
    """Measure search on a BEIR folder, or with your own queries on a folder of files or on your index.

    The gain is in nDCG@10, over the first row. Intervals hold 95% of paired bootstrap resamples.

    \b
    Example:
      semsearch eval retrieval scifact --mode dense --mode auto
      semsearch eval retrieval src --queries questions.csv
      semsearch eval retrieval --queries questions.csv --index notes --model all-MiniLM-L6-v2 --model models/mine
    """
    if not (folder or settings["queries"]):
        raise click.UsageError("give a BEIR folder, or --queries for a folder of files or for the index")
    if settings["judgments"] and not settings["queries"]:
        raise click.UsageError("--qrels goes with --queries")
    if folder and _is_given("path"):
        raise click.UsageError("give either DIR or --index")
    if settings["queries"] and (truncate or _is_given("split")):
        raise click.UsageError("--split and --truncate go with a BEIR folder, which has its own queries")
    from semsearch.evaluation.retrieval import evaluate_index, evaluate_retrieval
    from semsearch.index import Index

    with progress_bar("Encoding") as progress:
        if folder:
            results = evaluate_retrieval(folder, split=split, truncate=truncate, **settings, progress=progress)
        else:
            with Index.open(path, device=settings["device"]) as index:
                results = evaluate_index(index, **settings, progress=progress)
    if results[0].missing:
        note(f"The index lacks {counted(results[0].missing, 'relevant document')}, which count as not found.")
    rows = [_retrieval_row(result, format) for result in results]
    print_records(rows, format, [name for name in rows[0] if name != "gain" or len(rows) > 1])
    if format == "table":
        best = max(results, key=lambda result: result.gain)
        print("\nThe best row's worst queries:")
        print_records((query._asdict() for query in best.worst), format, ("ndcg", "first_relevant", "id", "text"))


def _is_given(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) == ParameterSource.COMMANDLINE


def _retrieval_row(result: Any, format: str) -> dict[str, Any]:
    row = {"model": result.model, "mode": result.mode, "rerank": result.rerank, "queries": result.queries}
    row |= result.metrics | _with_interval("ndcg@10", result.metrics["ndcg@10"], result.interval, format)
    row |= _with_interval("gain", result.gain, result.gain_interval, format)
    return row | ({"worst": [query._asdict() for query in result.worst]} if format.startswith("json") else {})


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
