"""The index command."""

import time
from contextlib import ExitStack, closing, suppress
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.encoding import encoded, note_unreadable
from semsearch.cli.output import counted, note, print_records
from semsearch.cli.progress import progress_bar
from semsearch.errors import InputError, NotFoundError, UnreadFilesError


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(readable=False))
@options.text_columns
@click.option("--id", metavar="COL", help='A table\'s column of ids, or "" for none.  [default: the obvious one]')
@click.option(
    "--as",
    "read_as",
    type=click.Choice(["lines", "document", "table"]),
    help="How to read text files, in place of going by their names.",
)
@click.option("--include", multiple=True, metavar="GLOB", help="Only files that match, as in '*.md'.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="No files that match, as in 'drafts/'.")
@click.option("--prune", is_flag=True, help="Remove the documents of a path that is missing or empty.")
@click.option("--dry-run", is_flag=True, help="List the files that would be read or removed, and change nothing.")
@options.index
@options.model("A new index remembers it.  [default: all-MiniLM-L6-v2]")
@options.precision("auto")
@options.device
@options.scheduler
@options.encoding
@options.format
def index(paths: tuple[str, ...], path: str, dry_run: bool, format: str, **how: Any) -> None:
    """Make the index match these files and folders.

    Tables give a document for each row, and Markdown, code, HTML, PDF and DOCX one for each file. A .txt file
    gives one for each line when it is named, and one in all when it is found in a folder. - reads standard input.
    Only new text is encoded, so an interrupted run carries on where it stopped.

    \b
    Example:
      semsearch index corpus.txt
      semsearch index docs/ --exclude drafts/
      semsearch index reviews.csv --text title --text body --id sku
    """
    from semsearch.index import Index
    from semsearch.indexing.plan import path_status

    started = time.monotonic()
    settings = {name: how.pop(name) for name in ("model", "precision", "device", "client")}
    if dry_run:
        _print_plan(paths, path, format, **how)
        return
    for name in paths:  # a mistyped one must leave no index behind
        path_status(name, how["prune"])
    with progress_bar("Indexing") as progress, Index.open(path, create=True, **settings) as opened:
        try:
            report = opened.sync(paths, progress=progress, **how)
        except UnreadFilesError as error:
            report = error.report
        total = len(opened)
    _note_details(report)
    counts = {
        "added": report.added,
        "updated": report.updated,
        "removed": report.removed,
        "unchanged": report.unchanged,
        "repeated (stored once)": report.repeated,
    }
    changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count or what == "added")
    if total or not report.failures:
        note(f"{path} holds {counted(total, 'document')}: {changes}; {encoded(report.encoded, started)}.")
    if report.failures:
        raise UnreadFilesError(report)


def _print_plan(paths: tuple[str, ...], path: str, format: str, **how: Any) -> None:
    from semsearch.indexing.plan import plan_sync, sync_request
    from semsearch.store.opening import open_store

    with ExitStack() as stack:
        store = None
        with suppress(NotFoundError):
            store = stack.enter_context(closing(open_store(path, create=False)))
        plan = plan_sync(sync_request(paths or None, metadata=None, **how), store)
    rows = [{"action": "read", "as": source.kind, "path": source.name} for source in plan.read]
    rows += [{"action": "remove", "as": "", "path": gone} for gone in plan.gone]
    print_records(rows, format, ("action", "as", "path"))
    note(f"Nothing was changed. It would read {counted(len(plan.read), 'file')} and remove {len(plan.gone):,}.")
    if plan.failures:
        raise InputError("\n".join(plan.failures))


def _note_details(report: Any) -> None:
    for notice in report.notices:
        note(notice)
    for name, (text, id) in report.columns.items():
        ids = f', and ids from "{id}"' if id else ""
        note(f'{name}: took text from "{", ".join(text)}"{ids}.')
    for name in report.empty_sources:
        note(f'"{name}" holds no text, so nothing was added or removed for it; --prune removes what it gave before.')
    if report.blank:
        note(f"{counted(report.blank, 'row')} had no text to search.")
    note_unreadable(report.unreadable)
