"""Commands that encode anew: reindex and embed."""

import time
from pathlib import Path
from typing import Any

import click

from semsearch._utils.files import atomic_write
from semsearch.cli import options
from semsearch.cli.locations import open_index, shown_path
from semsearch.cli.output import counted, note
from semsearch.cli.progress import progress_bar
from semsearch.types import MULTILINGUAL_MODEL


@click.command()
@options.model("The one to move to.  [default: the index's own]")
@options.passage_tokens("The documents are cut anew.  [default: the index's own]")
@options.index
@options.precision("auto")
@options.device
@options.scheduler
def reindex(model: str | None, passage_tokens: int | None, path: str, **settings: Any) -> None:
    """Encode every document again, with the same model or another.

    The old vectors answer until this ends, and an interrupted run carries on where it stopped.

    \b
    Example:
      semsearch reindex --model all-mpnet-base-v2
      semsearch reindex --passage-tokens 128
    """
    started = time.monotonic()
    with open_index(path, **settings) as index, progress_bar("Encoding") as progress:
        report = index.reindex(model, passage_tokens=passage_tokens, progress=progress)
    note_unreadable(report.unreadable)
    outcome = f"now uses {model}" if model else "has new vectors"
    note(f"{path} {outcome}; {encoded(report.encoded, started)}.")


@click.command()
@click.argument("file")
@click.option("-o", "--output", required=True, type=options.FILE, help="A .npy file.")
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

    options.refuse_overwriting(file, output)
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
    """Return the end of a summary, for a command that began at this monotonic time."""
    return f"encoded {counted(passages, 'passage')} in {time.monotonic() - started:.1f} s"


def note_unreadable(ids: list[str]) -> None:
    """Name the documents that only keywords will find in full."""
    if ids:
        examples = ", ".join(map(shown_path, ids[:5])) + (", ..." if len(ids) > 5 else "")
        note(
            f"The model cannot read all of {counted(len(ids), 'document')} ({examples}). That text is stored, "
            f"but only keywords find it; a multilingual model such as {MULTILINGUAL_MODEL} may read it."
        )
