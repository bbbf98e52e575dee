"""Commands on folders that have no index of their own: grep, and cache for the indexes that it keeps."""

from functools import partial
from typing import Any

import click

from semsearch.cli import options, search_options
from semsearch.cli.hits import View, best_of_each_file, note_no_hits, note_partial_encoding, print_hits
from semsearch.cli.output import counted, note, print_records
from semsearch.cli.progress import progress_bar


@click.command()
@click.argument("text")
@search_options.search(without=["passages"])
@search_options.view
@options.model("Each model has a cache of its own.  [default: chosen by language]")
@options.device
def grep(text: str, paths: tuple[str, ...], view: View, model: str | None, device: str, **request: Any) -> None:
    """Search files and folders as they are now, with no index to make first.

    By default it searches the working folder. It keeps an index in your cache, and writes nothing into the folders.

    \b
    Example:
      semsearch grep "where are failed requests retried?"
      semsearch grep "token refresh" src/ -g "*.py" -g "!tests/" -C 3
      semsearch grep "connection pool" --vimgrep -k 20
    """
    search_options.check_query(text)
    from semsearch.projects import Project

    with search_options.suggesting_quotes(text, paths), Project(paths, model=model, device=device) as project:
        with progress_bar("Indexing") as progress:
            search = partial(project.search, text, progress=progress)
            hits = best_of_each_file(search, **request) if view.files_only else search(passages=True, **request)
        print_hits(hits, view, project.index, text, as_excerpts=True)
        for failure in project.report.failures:
            note(failure)
        if not hits:
            note_no_hits(project.index, view, text, request)
        note_partial_encoding(project.index, "--exact encodes the rest")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(readable=False))
@click.option("--clear", is_flag=True, help="Remove the indexes of the projects at these paths, or all of them.")
@options.format
def cache(paths: tuple[str, ...], clear: bool, format: str) -> None:
    """List or clear the indexes that grep keeps.

    \b
    Example:
      semsearch cache
      semsearch cache --clear .
    """
    if paths and not clear:
        raise click.UsageError("paths say what to clear; add --clear, or leave them out")
    from semsearch.projects import clear_caches, list_caches

    caches = clear_caches(paths or None) if clear else list_caches()
    total = f"{counted(len(caches), 'cache')}, {sum(entry.bytes for entry in caches) / 1e6:,.1f} MB"
    if clear:
        note(f"Cleared {total}.")
        return
    records = (
        {
            "root": entry.root,
            "model": entry.model,
            "bytes": entry.bytes,
            "used": entry.used.astimezone().isoformat(timespec="seconds"),
            "folder": str(entry.folder),
        }
        for entry in caches
    )
    print_records(records, format, ("root", "model", "bytes", "used", "folder"))
    note(f"{total}.")
