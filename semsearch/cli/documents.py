"""Commands on stored documents: list, get, fields, update, delete and export."""

import json
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semsearch._utils.files import atomic_write
from semsearch.cli import options
from semsearch.cli.hits import note_suggestion
from semsearch.cli.locations import document_id, open_index, shown_place
from semsearch.cli.output import counted, emit_table, note, print_record, print_records
from semsearch.errors import no_document
from semsearch.filters.numbers import without_numbers
from semsearch.types import Document, FieldSummary
from semsearch.writing.cells import to_json

if TYPE_CHECKING:
    from semsearch.index import Index

_SCREENFUL = 50
_PREVIEW_CHARACTERS = 300
_PREVIEW_VALUES = 5
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")


@click.command("list")
@options.where
@click.option("-n", "--limit", type=click.IntRange(0), help=f"How many.  [default: all, or {_SCREENFUL} on a terminal]")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many to skip.")
@options.format
@options.output
@options.index
def list_documents(where: Any, limit: int | None, offset: int, format: str, output: Path | None, path: str) -> None:
    """List documents, oldest first.

    \b
    Example:
      semsearch list --where kind=animal
      semsearch list -o documents.xlsx
    """
    is_on_screen = format == "table" and not output and sys.stdout.isatty()
    is_preview = is_on_screen and limit is None
    with open_index(path) as index:
        documents = index.documents(where=where, offset=offset, limit=_SCREENFUL + 1 if is_preview else limit)
        first = list(islice(documents, _SCREENFUL))
        shown = first if is_preview else chain(first, documents)
        _emit_documents(map(_shortened, shown) if is_on_screen else shown, format, output)
        if is_preview and list(documents):
            note(f"There are more than these {_SCREENFUL}; use --limit or --offset.")
        if not first:
            note_suggestion(index, where)


@click.command()
@click.argument("name", metavar="ID|PATH")
@options.format
@options.index
def get(name: str, format: str, path: str) -> None:
    """Show one document in full, by its id or by the place that a hit shows.

    \b
    Example:
      semsearch get 7 --format json
      semsearch get docs/storage.md
      semsearch get corpus.txt:12
    """
    with open_index(path) as index:
        id = document_id(index, name)
        if (document := index.get(id)) is None:
            raise no_document(name)
        record = _record(document)
        if format == "table":
            record["places"] = [shown_place(*place) for place in index.occurrences(id) if place.line]
        print_record(record, format)


@click.command()
@click.argument("names", nargs=-1, metavar="[FIELD]...")
@options.where
@click.option("-n", "--limit", type=click.IntRange(0), default=20, show_default=True, help="Values of each field.")
@options.format
@options.output
@options.index
def fields(names: tuple[str, ...], where: Any, limit: int, format: str, output: Path | None, path: str) -> None:
    """Describe the metadata fields, or count the values of these.

    \b
    Example:
      semsearch fields
      semsearch fields team --where "year>=2020"
    """
    with open_index(path) as index:
        summaries = index.fields(names or None, where=where, limit=limit)
        if format.startswith("json") and not output:
            print_records(map(asdict, summaries), format)
        elif names or format == "csv" or output:
            is_for_people = format == "table" and not output
            rows = (
                {"field": field.name, "value": _as_typed(value) if is_for_people else value, "documents": count}
                for field in summaries
                for value, count in field.values
            )
            emit_table(rows, ("field", "value", "documents"), format, output)
            for field in summaries:
                if field.distinct > len(field.values):
                    note(f'"{field.name}" has {field.distinct:,} values; these are the commonest, and -n gives more.')
        else:
            print_records(map(_overview, summaries), format, ("field", "kind", "documents", "distinct", "values"))
        if not any(field.documents for field in summaries):
            note(f"No {'matching ' * bool(where)}document has {'these' if names else 'any'} fields.")
            note_suggestion(index, where)


@click.command()
@click.argument("names", nargs=-1, metavar="[ID|PATH]...")
@click.option(
    "--set",
    "values",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=options.field_values,
    help="Give a field this value. Numbers, true, false and lists are read as in JSON.",
)
@click.option("--unset", multiple=True, metavar="FIELD", help="Remove a field.")
@options.where
@options.index
def update(
    names: tuple[str, ...], values: dict[str, Any] | None, unset: tuple[str, ...], where: Any, path: str
) -> None:
    """Change the metadata of documents, by id or by a filter.

    Nothing is encoded, and the changes survive later syncs of their files.

    \b
    Example:
      semsearch update 7 --set status=done --unset owner
      semsearch update --where "year<2020" --set archived=true
    """
    if not names and where is None:
        raise click.UsageError("give the ids to update, or --where")
    if not (values or unset):
        raise click.UsageError("say what to change, with --set or --unset")
    with open_index(path) as index:
        metadata = (values or {}) | dict.fromkeys(unset)
        count = index.update(_existing_ids(index, names, "updated"), where=where, metadata=metadata)
        note(f"Updated {counted(count, 'document')} in {path}.")
        if not count:
            note_suggestion(index, where)


@click.command()
@click.argument("names", nargs=-1, metavar="[ID|PATH]...")
@options.where
@options.index
def delete(names: tuple[str, ...], where: Any, path: str) -> None:
    """Delete documents, by id or by a filter.

    Their text leaves the disk at the next compact. A file that still holds it brings it back when indexed.

    \b
    Example:
      semsearch delete --where "year<2020"
    """
    if not names and where is None:
        raise click.UsageError("give the ids to delete, or --where")
    with open_index(path) as index:
        count = index.delete(_existing_ids(index, names, "deleted"), where=where)
        note(f"Deleted {counted(count, 'document')} from {path}.")
        if not count:
            note_suggestion(index, where)


@click.command()
@options.where
@click.option("--format", type=click.Choice(["jsonl", "json", "csv", "table"]), default="jsonl", show_default=True)
@click.option("-o", "--output", type=options.FILE, help="Write JSON Lines to this file, in place of printing.")
@options.index
def export(where: Any, format: str, output: Path | None, path: str) -> None:
    """Write the documents as JSON Lines, which index reads back whole.

    Vectors that came ready-made go with their documents.

    \b
    Example:
      semsearch export -o notes.jsonl
    """
    if output and (format != "jsonl" or output.suffix.lower() in _TABLE_SUFFIXES):
        raise click.UsageError("-o writes JSON Lines; `semsearch list -o FILE` writes a table")
    with open_index(path) as index:
        if output:
            with atomic_write(output) as file:
                file.writelines(f"{line}\n".encode() for line in index.export(where=where))
        elif format == "jsonl":
            sys.stdout.writelines(f"{line}\n" for line in index.export(where=where))
            sys.stdout.flush()
        elif format == "json":
            print_records(map(json.loads, index.export(where=where)), format)
        else:
            _emit_documents(index.documents(where=where), format, None)


def _existing_ids(index: Index, names: Sequence[str], verb: str) -> list[str] | None:
    """Return the ids that these names stand for, or None for no names. One that is mistyped stops the command."""
    ids = {name: document_id(index, name) for name in names}
    if missing := [name for name, id in ids.items() if id not in index]:
        note(f"Nothing was {verb}.")
        raise no_document(*missing)
    return list(ids.values()) or None


def _emit_documents(documents: Iterable[Document], format: str, output: Path | None) -> None:
    emit_table(map(_record, documents), ("id", "text", "metadata"), format, output, {"metadata": ""})


def _record(document: Document) -> dict[str, Any]:
    return {"id": document.id, "text": document.text, "metadata": without_numbers(document.metadata)}


def _shortened(document: Document) -> Document:
    text = document.text[:_PREVIEW_CHARACTERS] + "..." * (len(document.text) > _PREVIEW_CHARACTERS)
    return Document(text, document.id, document.metadata)


def _overview(field: FieldSummary) -> dict[str, Any]:
    """Return a field's row in the table of all fields, with its range or its commonest values."""
    values = ", ".join(f"{_as_typed(value):.40} ({count:,})" for value, count in field.values[:_PREVIEW_VALUES])
    if field.distinct > _PREVIEW_VALUES:
        values = f"{values}, ..." if field.low is None else f"{_as_typed(field.low)} to {_as_typed(field.high)}"
    counts = {"documents": field.documents, "distinct": field.distinct}
    return {"field": field.name, "kind": field.kind, **counts, "values": values}


def _as_typed(value: Any) -> str:
    """Return a value as a filter would spell it, so that the year 2020 is not shown as 2,020."""
    return value if isinstance(value, str) else to_json(value)
