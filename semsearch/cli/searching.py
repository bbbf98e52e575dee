"""The query command."""

from pathlib import Path
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.output import note, print_records

_COLUMNS = ("score", "text", "id", "metadata")


@click.command()
@click.argument("text", required=False)
@click.option("--file", metavar="F", help="Answer every line of this file, or of standard input with -.")
@click.option("--like", metavar="ID", help="Find this stored document's neighbours.")
@click.option("-k", type=int, default=5, show_default=True, help="How many hits.")
@options.where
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
    path: Path,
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
    from dataclasses import asdict

    from semsearch.index import Index
    from semsearch.reading.sources import Source

    # Hits are printed before the index closes, since closing waits for any snapshot that is being rebuilt.
    with Index.open(path, model=model, device=device) as index:
        if file is None:
            hits = index.search(text, **request) if text else index.search_like(like or "", **request)
            print_records(map(asdict, hits), format, _COLUMNS)
            if not hits and format == "table":
                note("No hits.")
            return
        queries = list(Source.find(file, encoding).texts())
        answers = zip(queries, index.search_many(queries, **request), strict=True)
        if format in ("json", "jsonl"):
            print_records(({"query": asked, "hits": list(map(asdict, hits))} for asked, hits in answers), format, ())
        else:
            rows = ({"query": asked} | asdict(hit) for asked, hits in answers for hit in hits)
            print_records(rows, format, ("query", *_COLUMNS))
