"""The query command."""

from functools import partial
from typing import Any

import click

from semsearch.cli import options, search_options
from semsearch.cli.hits import (
    View,
    best_of_each_file,
    note_no_hits,
    note_partial_encoding,
    print_answers,
    print_hits,
)
from semsearch.cli.locations import document_id, open_index
from semsearch.cli.output import counted, note
from semsearch.cli.progress import progress_bar


@click.command()
@click.argument("query_text", required=False, metavar="TEXT")
@search_options.search()
@click.option("--like", metavar="ID|PATH", help="In place of TEXT: find this stored document's neighbours.")
@click.option(
    "--file", metavar="F", help="In place of TEXT: answer each line or row of this file. - is standard input."
)
@options.text_columns
@options.id_column
@options.encoding
@search_options.view
@options.index
@options.model("The index's own is used anyway, and any other is refused.")
@options.device
def query(
    query_text: str | None,
    like: str | None,
    file: str | None,
    view: View,
    path: str,
    model: str | None,
    device: str,
    **request: Any,
) -> None:
    """Search an index, or only its files under these paths.

    The hits are ordered by their first number, and score is the cosine. This never syncs, but it marks a hit whose
    file has changed.

    \b
    Example:
      semsearch query "A man is eating pasta." -k 3 --where "year>=2020"
      semsearch query "what if the disk is full?" docs/ -g "*.md"
      semsearch query --file orders.csv --text product -k 1 -o matches.xlsx
    """
    reading = {name: request.pop(name) for name in ("text", "id", "encoding")}
    if query_text is not None and (like is not None or file is not None):  # then every argument is a path
        query_text, request["paths"] = None, (query_text, *request["paths"])
    _check_usage(query_text, like, file, view, reading, request)
    queries = None if file is None else _read_queries(file, **reading)

    # Hits are printed before the index closes, since closing waits for any snapshot that is being rebuilt.
    with open_index(path, model=model, device=device) as index:
        with progress_bar("Encoding") as progress, search_options.suggesting_quotes(query_text, request["paths"]):
            if queries is not None:
                answers = index.search_many([query.text for query in queries], progress=progress, **request)
            else:
                if like is None:
                    search = partial(index.search, str(query_text), progress=progress)
                else:
                    search = partial(index.search_like, document_id(index, like), progress=progress)
                answers = [best_of_each_file(search, **request) if view.files_only else search(**request)]
        if queries is None:
            print_hits(answers[0], view, index, query_text)
        else:
            print_answers(queries, answers, view)
        hits = [hit for hits in answers for hit in hits]
        if not hits:
            note_no_hits(index, view, query_text, request)
        if stale := {hit.path for hit in hits if hit.stale}:
            note(f"{counted(len(stale), 'file')} among the hits changed since indexing; `semsearch index` catches up.")
        note_partial_encoding(index, "`semsearch index` or --exact encodes the rest")


def _check_usage(
    text: str | None, like: str | None, file: str | None, view: View, reading: dict[str, Any], request: dict[str, Any]
) -> None:
    if sum(given is not None for given in (text, like, file)) != 1:
        raise click.UsageError("give one of a text, --file and --like")
    if text is not None:
        search_options.check_query(text)
    if like is not None and (request["mode"] not in ("auto", "dense") or request["rerank"] or request["reranker"]):
        raise click.UsageError("--like compares vectors, so it takes neither keywords nor --rerank")
    if file is None and (reading["text"] or reading["id"] is not None):
        raise click.UsageError("--text and --id name columns of --file; give that too")
    if file is not None:
        if view.files_only or view.vimgrep or view.context_lines:
            raise click.UsageError("--file gives a table, so it takes none of -l, -C and --vimgrep")
        options.refuse_overwriting(file, view.output)


def _read_queries(file: str, **reading: Any) -> list[Any]:
    from semsearch.reading.options import ReadOptions
    from semsearch.reading.tables.queries import read_queries

    return read_queries(file, ReadOptions(**reading))
