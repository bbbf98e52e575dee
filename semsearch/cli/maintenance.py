"""Commands on an index as a whole: info, check, compact and copy."""

from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.locations import locate_index, open_index
from semsearch.cli.output import counted, note, percent, print_record, sentence
from semsearch.cli.progress import progress_bar


@click.command()
@options.format
@options.index
def info(path: str, format: str) -> None:
    """Describe an index.

    mode is how query ranks by default, and encoded is the share of passages that have their vectors.

    \b
    Example:
      semsearch info --index notes
    """
    with open_index(path) as index:
        record: dict[str, Any] = {"path": path} | index.info().flat()
    print_record(record | {"encoded": percent(record["encoded"])} if format == "table" else record, format)


@click.command()
@options.index
def check(path: str) -> None:
    """Verify everything stored, and rebuild a damaged snapshot.

    \b
    Example:
      semsearch check --index notes
    """
    with open_index(path) as index:
        for finding in index.check():
            note(sentence(finding))
        note(f"{path} is sound, with {counted(len(index), 'document')}.")


@click.command()
@options.index
def compact(path: str) -> None:
    """Free unused space, and leave no deleted text in any file.

    \b
    Example:
      semsearch compact --index notes
    """
    with open_index(path) as index:
        before = index.info().bytes or 0
        index.compact()
        note(f"{path} went from {before / 1e6:,.1f} MB to {(index.info().bytes or 0) / 1e6:,.1f} MB.")


@click.command()
@click.argument("source", callback=options.index_location)
@click.argument("target", callback=options.index_name)
def copy(source: str, target: str) -> None:
    """Copy an index to a new folder or Milvus collection, with no encoding.

    An interrupted run is finished by running it again.

    \b
    Example:
      semsearch copy notes milvus://localhost:19530/notes
    """
    target = locate_index(target, may_create=True)
    with open_index(source) as index, progress_bar("Copying", "documents") as progress:
        report = index.copy_to(target, progress=progress)
    note(f"Copied {counted(report.added + report.unchanged, 'document')} to {target}.")
