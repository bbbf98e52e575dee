"""The index command."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any

import click

from semsearch.cli import options
from semsearch.cli.encoding import encoded, note_unreadable
from semsearch.cli.locations import locate_index, open_index, shown_path
from semsearch.cli.output import counted, note, print_records
from semsearch.cli.progress import progress_bar
from semsearch.errors import InputError, NotFoundError, UnreadFilesError
from semsearch.types import Report

if TYPE_CHECKING:
    from semsearch.index import Index

_NAMED = 5  # paths in one note; the rest are counted


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@options.text_columns
@options.id_column
@click.option(
    "--as",
    "read_as",
    type=click.Choice(["lines", "document", "table"]),
    help="How to read text files, in place of going by their names.",
)
@options.encoding
@click.option(
    "--metadata",
    multiple=True,
    metavar="FIELD=VALUE",
    callback=options.field_values,
    help="Tag every document of these paths, now and at later syncs. {} removes the tags.",
)
@click.option("--include", multiple=True, metavar="GLOB", help="Only files that match, as in '*.md'.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="No files that match, as in 'drafts/'.")
@click.option("--prune", is_flag=True, help="Remove the documents of a path that is missing or empty.")
@click.option("--defer", is_flag=True, help="Leave the encoding for later. Searches encode what they need.")
@click.option("--watch", is_flag=True, help="Keep the index current until Ctrl-C.")
@click.option("--dry-run", is_flag=True, help="List the files that would be read, skipped or removed, and stop.")
@options.unlocated_index
@options.model("A new index remembers it.  [default: all-MiniLM-L6-v2, or a multilingual one]")
@options.passage_tokens("A new index remembers it.  [default: 512]")
@options.precision("auto")
@options.device
@options.scheduler
@options.format
def index(
    paths: tuple[str, ...], path: str, defer: bool, watch: bool, dry_run: bool, format: str, **request: Any
) -> None:
    """Make an index match these files and folders, or all that it remembers.

    Tables give a document for each row, and other files one each. A .txt file gives one for each line when it is
    named, and one in all when it is found in a folder. - reads standard input. Only new text is encoded, so an
    interrupted run carries on where it stopped.

    \b
    Example:
      semsearch index corpus.txt
      semsearch index docs/ --exclude drafts/ --metadata team=support
      semsearch index reviews.csv --text title --text body --id sku
      semsearch index --watch
    """
    if watch and (dry_run or "-" in paths):
        raise click.UsageError("--watch follows files and folders, so it takes neither --dry-run nor standard input")
    started, location = time.monotonic(), locate_index(path, may_create=bool(paths))
    settings = {name: request.pop(name) for name in ("model", "passage_tokens", "precision", "device", "client")}
    from semsearch.indexing.plan import path_status, sync_request

    sync_request(paths, **request)  # a mistyped option or path must leave no index behind
    for name in paths:
        path_status(name, request["prune"])
    if dry_run:
        _print_plan(paths, location, format, request)
        return
    with open_index(location, create=bool(paths), **settings) as index:
        if watch:
            _watch(index, paths, location, request | {"defer": defer})
            return
        with progress_bar("Indexing") as progress:
            try:
                report = index.sync(paths or None, defer=defer, progress=progress, **request)
            except UnreadFilesError as error:
                report = error.report
        _summarize(report, location, len(index), started)
    if report.failures:
        raise UnreadFilesError(report)


def _watch(index: Index, paths: Sequence[str], location: str, request: dict[str, Any]) -> None:
    """Sum up the first sync in full, and each later one in a line. Ctrl-C is the usual way to end it."""
    started = time.monotonic()
    with progress_bar("Indexing") as progress:
        reports = index.watch(paths or None, progress=progress, **request)
        report = next(reports)
    _summarize(report, location, len(index), started)
    for failure in report.failures:
        note(failure)
    with suppress(KeyboardInterrupt):
        note("Watching for changes. Ctrl-C stops it.")
        for report in reports:
            for message in (*report.notices, *report.failures):
                note(message)
            note(f"{time.strftime('%X')} {location} holds {counted(len(index), 'document')}: {_changes(report)}.")


def _print_plan(paths: Sequence[str], location: str, format: str, request: dict[str, Any]) -> None:
    from semsearch.indexing.moves import follow_move
    from semsearch.indexing.plan import plan_sync, sync_request
    from semsearch.store.opening import open_store

    with ExitStack() as stack:
        try:
            with progress_bar("Upgrading the index", "documents") as progress:
                store = stack.enter_context(closing(open_store(location, create=False, progress=progress)))
            follow_move(store)
        except NotFoundError:
            if not paths:
                raise
            store = None
        plan = plan_sync(sync_request(paths or None, **request), store)
    rows = [
        *(("read", source.kind, shown_path(source.name), "") for source in plan.read),
        *(("remove", "", shown_path(path), "") for path in plan.gone),
        *(("skip", "", shown_path(path), reason) for reason, skipped in plan.skipped.items() for path in skipped),
    ]
    columns = ("action", "as", "path", "reason")
    print_records((dict(zip(columns, row, strict=True)) for row in rows), format, columns)
    _note_paths(plan.skipped, plan.empty, plan.missing)
    note(f"Nothing was changed. It would read {counted(len(plan.read), 'file')} and remove {len(plan.gone):,}.")
    if plan.failures:
        raise InputError("\n".join(plan.failures))


def _summarize(report: Report, location: str, documents: int, started: float) -> None:
    for notice in report.notices:
        note(notice)
    for name, (text, id) in report.columns.items():
        ids = f', and ids from "{id}"' if id else ""
        note(f'{shown_path(name)}: took text from "{", ".join(text)}"{ids}.')
    if report.blank:
        note(f"{counted(report.blank, 'row')} had no text to search, and only those with an id are stored.")
    note_unreadable(report.unreadable)
    _note_paths(report.skipped, report.empty_sources, report.missing_sources, "; --dry-run lists them")
    if documents or not report.failures:
        work = encoded(report.encoded, started)
        if report.deferred:
            work = f"left {counted(report.deferred, 'passage')} to encode later, in {time.monotonic() - started:.1f} s"
        note(f"{location} holds {counted(documents, 'document')}: {_changes(report)}; {work}.")


def _changes(report: Report) -> str:
    counts = {
        "added": report.added,
        "updated": report.updated,
        "removed": report.removed,
        "unchanged": report.unchanged,
        "repeated (stored once)": report.repeated,
    }
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count or what == "added")


def _note_paths(
    skipped: Mapping[str, Sequence[str]], empty: Sequence[str], missing: Sequence[str], advice: str = ""
) -> None:
    """Name what a sync passes over. A dry run and a real one both say it with these words."""
    if skipped:
        reasons = ", ".join(f"{len(paths):,} {reason}" for reason, paths in skipped.items())
        note(f"Skipped {counted(sum(map(len, skipped.values())), 'path')} ({reasons}){advice}.")
    for name in empty:
        note(f'"{shown_path(name)}" holds no text, so nothing changes for it; --prune removes what it gave before.')
    if missing:
        names = ", ".join(f'"{shown_path(path)}"' for path in missing[:_NAMED])
        others = f" and {len(missing) - _NAMED:,} more" if len(missing) > _NAMED else ""
        verb, whose = ("exists", "its") if len(missing) == 1 else ("exist", "their")
        note(f"{names}{others} no longer {verb}; `semsearch index --prune` removes {whose} documents.")
