"""The query command."""

from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.output import note, print_records

_COLUMNS = ("score", "rank_score", "text", "id", "place", "metadata")
_SHOWN_CHARACTERS = 300


@click.command()
@click.argument("text", required=False)
@click.option("--file", metavar="F", help="Answer every line of this file, or of standard input with -.")
@click.option("--like", metavar="ID", help="Find this stored document's neighbours.")
@click.option("-k", type=int, default=5, show_default=True, help="How many hits.")
@options.where
@click.option("--mode", type=options.MODES, default="dense", help="Rank by meaning, by words (BM25), or by both.")
@click.option("--rerank", is_flag=True, help="Order the best candidates anew with a cross-encoder.")
@click.option("--passages", is_flag=True, help="List passages, of which several may be of one document.")
@click.option("--min-score", type=click.FloatRange(-1, 1), metavar="S", help="Leave out hits with a lower cosine.")
@click.option("--exact", is_flag=True, help="Compare with every vector, however large the index.")
@options.index
@options.model("The index's own is used anyway, and any other is refused.")
@options.device
@options.encoding
@options.format
def query(
    text: str | None,
    file: str | None,
    like: str | None,
    path: str,
    model: str | None,
    device: str,
    encoding: str | None,
    format: str,
    **request: Any,
) -> None:
    """Find the texts nearest in meaning, with their cosine scores.

    \b
    Example:
      semsearch query "A man is eating pasta." -k 3 --where "year>=2020"
    """
    if sum(given is not None for given in (text, file, like)) != 1:
        raise click.UsageError("give one of a text, --file and --like")
    if text is not None and not text.strip():
        raise click.UsageError("the query is empty; give some text to search for")
    if request["k"] < 1:
        raise click.UsageError(f"-k is {request['k']}; ask for 1 hit or more")
    is_dense = request["mode"] == "dense" and not request["rerank"]
    if like is not None and not is_dense:
        raise click.UsageError("--like compares vectors, so it takes neither --mode nor --rerank")
    columns = [column for column in _COLUMNS if column != "rank_score" or not is_dense]
    record = asdict if format.startswith("json") else partial(_row, is_table=format == "table")
    from semsearch.index import Index

    # Hits are printed before the index closes, since closing waits for any snapshot that is being rebuilt.
    with Index.open(path, model=model, device=device) as index:
        if file is None:
            hits = index.search(text, **request) if text else index.search_like(like or "", **request)
            print_records(map(record, hits), format, columns)
            if not hits and format == "table":
                note("No hits.")
            return
        from semsearch.reading.options import ReadOptions
        from semsearch.reading.sources import read_texts

        queries = read_texts(file, ReadOptions(encoding=encoding))
        answers = zip(queries, index.search_many(queries, **request), strict=True)
        if format in ("json", "jsonl"):
            print_records(({"query": asked, "hits": list(map(asdict, hits))} for asked, hits in answers), format, ())
        else:
            rows = ({"query": asked} | record(hit) for asked, hits in answers for hit in hits)
            print_records(rows, format, ("query", *columns))


def _row(hit: Any, is_table: bool) -> dict[str, Any]:
    """A hit in a file gets its place, which in a table stands for its id and metadata."""
    row = asdict(hit) | {"place": ""}
    if hit.path:
        path = Path(hit.path)
        with suppress(ValueError):
            path = path.relative_to(Path.cwd())
        lines = f":{'-'.join(map(str, dict.fromkeys(hit.lines)))}" if hit.lines else ""
        page, heading = f" page {hit.page}" if hit.page else "", f" ({hit.heading})" if hit.heading else ""
        row["place"] = f"{path}{lines}{page}{heading}"
        if is_table and hit.id == hit.path:
            text = hit.text[:_SHOWN_CHARACTERS] + "..." * (len(hit.text) > _SHOWN_CHARACTERS)
            row |= {"id": "", "metadata": "", "text": text}
    return row
