"""Commands that encode anew: reindex and embed."""

import time
from pathlib import Path
from typing import Any

import click

from semsearch._utils.files import atomic_write
from semsearch.cli import options
from semsearch.cli.output import counted, note
from semsearch.cli.progress import progress_bar


@click.command()
@options.index
@options.model("The one to move to.", required=True)
@options.precision("auto")
@options.device
@options.scheduler
def reindex(path: str, model: str, **settings: Any) -> None:
    """Encode every document with another model.

    The old model answers until this ends, and an interrupted run carries on where it stopped.

    \b
    Example:
      semsearch reindex --model all-mpnet-base-v2
    """
    from semsearch.index import Index

    started = time.monotonic()
    with progress_bar("Encoding") as progress, Index.open(path, **settings) as opened:
        report = opened.reindex(model, progress=progress)
    note_unreadable(report.unreadable)
    note(f"{path} now uses {model}; {encoded(report.encoded, started)}.")


@click.command()
@click.argument("file")
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="A .npy file.")
@options.text_columns
@options.model("", default="all-MiniLM-L6-v2", show_default=True)
@options.precision("float32")
@options.device
@options.scheduler
@options.encoding
@click.option("--role", type=click.Choice(["query", "passage"]), help="Add the model's prompt for this use.")
def embed(file: str, output: Path, text: tuple[str, ...], encoding: str | None, role: Any, **settings: Any) -> None:
    """Write one unit vector for each text of a file, in order.

    \b
    Example:
      semsearch embed corpus.txt -o vectors.npy
    """
    from semsearch.encoding.encoder import Encoder
    from semsearch.indexing.embed import write_vectors
    from semsearch.reading.options import ReadOptions
    from semsearch.reading.sources import read_texts

    if output.exists() and Path(file).exists() and output.samefile(file):
        raise click.UsageError(f'"{output}" is the input too; name another output file')
    started = time.monotonic()
    texts = read_texts(file, ReadOptions(text=text, encoding=encoding))
    with progress_bar("Encoding") as progress, atomic_write(output) as stream:
        written = write_vectors(Encoder.load(**settings), texts, stream, role, progress)
    if written.cut:
        note(f"{counted(written.cut, 'text')} ran past the model's limit; the vector is of the beginning only.")
    if written.unreadable:
        note(f"The model knows few of the words in {counted(written.unreadable, 'text')}; try a multilingual one.")
    note(f"Wrote {counted(written.rows, 'vector')} to {output} in {time.monotonic() - started:.1f} s.")


def encoded(passages: int, started: float) -> str:
    return f"encoded {counted(passages, 'passage')} in {time.monotonic() - started:.1f} s"


def note_unreadable(ids: list[str]) -> None:
    if ids:
        from semsearch.types import MULTILINGUAL_MODEL

        examples = ", ".join(ids[:5]) + (", ..." if len(ids) > 5 else "")
        note(
            f"The model cannot read all of {counted(len(ids), 'document')} ({examples}). That text is stored, "
            f"but only keywords find it; a multilingual model such as {MULTILINGUAL_MODEL} may read it."
        )
