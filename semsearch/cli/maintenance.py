"""Commands on an index as a whole: info, check and compact."""

from pathlib import Path

import click

from semsearch.cli import options
from semsearch.cli.output import counted, note, print_record


@click.command()
@options.index
@options.format
def info(path: Path, format: str) -> None:
    """Describe an index.

    \b
    Example:
      semsearch info --index notes
    """
    from semsearch.index import Index

    with Index.open(path) as index:
        print_record({"path": str(path)} | index.info().flat(), format)


@click.command()
@options.index
def check(path: Path) -> None:
    """Verify everything stored, and rebuild a damaged snapshot.

    \b
    Example:
      semsearch check --index notes
    """
    from semsearch.index import Index

    with Index.open(path) as index:
        for finding in index.check():
            note(f"{finding.capitalize()}.")
        note(f"{path} is sound, with {counted(len(index), 'document')}.")


@click.command()
@options.index
def compact(path: Path) -> None:
    """Free unused space, and leave no deleted text in any file.

    \b
    Example:
      semsearch compact --index notes
    """
    from semsearch.index import Index

    with Index.open(path) as index:
        before = index.info().bytes
        index.compact()
        note(f"{path} went from {before / 1e6:,.1f} MB to {index.info().bytes / 1e6:,.1f} MB.")
