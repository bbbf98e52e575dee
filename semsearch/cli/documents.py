"""Commands on stored documents: list, get, delete and export."""

import sys
from pathlib import Path
from typing import Any

import click

from semsearch._utils.files import atomic_write
from semsearch.cli import options
from semsearch.cli.output import counted, note, print_record, print_records
from semsearch.errors import no_document

_COLUMNS = ("id", "text", "metadata")
_SCREENFUL = 50


@click.command("list")
@options.index
@options.where
@click.option("-n", "--limit", type=click.IntRange(0), help=f"How many.  [default: all, or {_SCREENFUL} on a terminal]")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@options.format
def list_documents(path: str, where: Any, limit: int | None, offset: int, format: str) -> None:
    """List documents, oldest first.

    \b
    Example:
      semsearch list --where kind=animal --format csv
    """
    from semsearch.index import Index

    is_preview = limit is None and format == "table" and sys.stdout.isatty()
    with Index.open(path) as index:
        found = index.documents(where=where, offset=offset, limit=_SCREENFUL if is_preview else limit)
        print_records(map(_record, found), format, _COLUMNS)
        if is_preview and any(index.documents(where=where, offset=offset + _SCREENFUL, limit=1)):
            note(f"There are more than these {_SCREENFUL}; use --limit or --offset.")


@click.command()
@click.argument("id")
@options.index
@options.format
def get(id: str, path: str, format: str) -> None:
    """Show one document in full.

    \b
    Example:
      semsearch get 7 --format json
    """
    from semsearch.index import Index

    with Index.open(path) as index:
        if (document := index.get(id)) is None:
            raise no_document(id)
        print_record(_record(document), format)


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@options.where
@options.index
def delete(ids: tuple[str, ...], where: Any, path: str) -> None:
    """Delete documents by id, or by a filter.

    Their text leaves the disk at the next compact. A file that still holds it brings it back when indexed.

    \b
    Example:
      semsearch delete --where "year<2020"
    """
    if not ids and where is None:
        raise click.UsageError("give the ids to delete, or --where")
    from semsearch.index import Index

    with Index.open(path) as index:
        if missing := [id for id in ids if id not in index]:
            note("Nothing was deleted.")
            raise no_document(*missing)
        note(f"Deleted {counted(index.delete(ids or None, where=where), 'document')}.")


@click.command()
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="In place of standard output.")
@options.where
@options.index
@click.option("--format", type=click.Choice(["jsonl", "json", "csv", "table"]), default="jsonl", show_default=True)
def export(output: Path | None, where: Any, path: str, format: str) -> None:
    """Write the documents as JSON Lines, which index reads back whole.

    \b
    Example:
      semsearch export -o notes.jsonl
    """
    if output and format != "jsonl":
        raise click.UsageError(f"-o writes JSON Lines; redirect standard output to keep {format}")
    from semsearch.index import Index

    with Index.open(path) as index:
        if format != "jsonl":
            print_records(map(_record, index.documents(where=where)), format, _COLUMNS)
        elif output:
            with atomic_write(output) as file:
                file.writelines(f"{line}\n".encode() for line in index.export(where=where))
        else:
            sys.stdout.writelines(f"{line}\n" for line in index.export(where=where))
            sys.stdout.flush()


def _record(document: Any) -> dict[str, Any]:
    return {column: getattr(document, column) for column in _COLUMNS}
