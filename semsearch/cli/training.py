"""The train commands."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.locations import open_index
from semsearch.cli.options import Command
from semsearch.cli.output import counted, note
from semsearch.cli.progress import progress_bar


@click.group()
def train() -> None:
    """Fine-tune a model. This needs the torch extra.

    The checkpoint that does best on dev data is saved. After a kill, the same command carries on.

    \b
    Example:
      semsearch train sts sts-train.csv --dev sts-dev.csv -o models/tuned
    """


def _training_options(epochs: int, batch_size: str, learning_rate: str) -> Callable[[Command], Command]:
    return options.combined(
        click.argument("file"),
        click.option("-o", "--output", required=True, metavar="DIR", help="A new folder for the model."),
        click.option("--base", metavar="M", default="all-MiniLM-L6-v2", show_default=True, help="The model to tune."),
        click.option("--dev", metavar="FILE", help="Pairs to choose the checkpoint on.  [default: a tenth, held out]"),
        click.option("--epochs", type=click.IntRange(1), help=f"[default: {epochs}]"),
        click.option("--batch-size", type=click.IntRange(2), help=f"[default: {batch_size}]"),
        click.option("--learning-rate", "--lr", type=float, help=f"Its peak.  [default: {learning_rate}]"),
        click.option("--warmup", type=click.FloatRange(0, 1), default=0.1, show_default=True, help="Share of steps."),
        click.option("--pooling", type=click.Choice(["mean", "cls", "max"]), help="[default: the base's own]"),
        click.option("--max-length", type=click.IntRange(8), help="A lower limit on tokens, which the model keeps."),
        click.option("--limit", type=click.IntRange(2), metavar="N", help="Use only N rows, chosen at random."),
        options.seed,
        click.option(
            "--precision",
            type=click.Choice(["auto", "float32"]),
            default="auto",
            help="auto mixes in bfloat16 where the CPU or GPU has it.",
        ),
        options.device,
        click.option("--overwrite", is_flag=True, help="Replace a model, or an unfinished run, at the output."),
    )


@train.command()
@_training_options(1, "64; 32 for softmax", "5e-5")
@click.option("--loss", type=click.Choice(["ranking", "softmax"]), help="[default: ranking]")
@click.option("--concatenation", default="u,v,|u-v|", show_default=True, help="For softmax: of u, v, |u-v| and u*v.")
@options.pair_columns("--label", "The column of labels.", labels=True)
def nli(**arguments: Any) -> None:
    """On pairs labelled entailment, neutral or contradiction.

    \b
    Example:
      semsearch train nli snli.jsonl --base google-bert/bert-base-uncased --dev sts-dev.csv -o models/nli
    """
    _train("nli", **arguments)


@train.command()
@_training_options(3, "32", "5e-5")
@click.option("--loss", type=click.Choice(["cosent", "cosine"]), help="[default: cosent]")
@options.pair_columns("--score", "The column of scores.")
def sts(**arguments: Any) -> None:
    """On pairs with similarity scores.

    \b
    Example:
      semsearch train sts sts-train.csv --base bert-base-nli-mean-tokens --dev sts-dev.csv -o models/sts
    """
    _train("sts", **arguments)


@train.command()
@_training_options(1, "32", "2e-5")
@click.option(
    "--mine", metavar="NAME|PATH", callback=options.index_location, help="An index to take hard negatives from."
)
@options.pair_columns("--negative", "The column of passages that do not answer the query.")
def pairs(mine: str | None, **arguments: Any) -> None:
    """On queries with the passages that answer them: a table, or a BEIR folder's train split.

    \b
    Example:
      semsearch train pairs questions.csv --mine default -o models/support
    """
    with open_index(mine) if mine else nullcontext() as negatives:
        _train("pairs", negatives=negatives, **arguments)


def _train(task: Any, file: Any, output: str, **arguments: Any) -> None:
    from semsearch.training import run
    from semsearch.training.settings import Evaluation, Settings

    def note_evaluation(evaluation: Evaluation) -> None:
        note(f"Step {evaluation.step:,} of {evaluation.steps:,}: dev {evaluation.metric} {evaluation.score:.4f}")

    started = time.monotonic()
    others = {
        name: arguments.pop(name, None) for name in ("base", "dev", "negatives", "columns", "device", "overwrite")
    }
    with progress_bar("Training", "pairs") as progress:
        settings = Settings(**arguments)
        trained = run.train(
            task, file, output, settings=settings, progress=progress, on_evaluation=note_evaluation, **others
        )
    resumed = f", resumed at step {trained.resumed_at:,}" if trained.resumed_at else ""
    work = f"{counted(trained.examples, 'pair')}, {counted(trained.steps, 'step')}{resumed}"
    note(f"Saved {output} ({work}, {time.monotonic() - started:,.0f} s).")
    if not (trained.base and trained.best):
        note("There were too few pairs to hold any out, so the result is unmeasured; give --dev to measure it.")
        return
    base, best = trained.base, trained.best
    note(f"Dev {best.metric} went from {base.score:.4f} to {best.score:.4f}, at step {best.step:,}.")
    if trained.is_worse:
        note("The result is worse than the base. Keep using the base, or try more data or a lower learning rate.")
