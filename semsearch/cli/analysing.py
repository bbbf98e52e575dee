"""Commands on what a collection holds: cluster and duplicates."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from semsearch.cli import options
from semsearch.cli.hits import note_suggestion
from semsearch.cli.locations import open_index, shown_place
from semsearch.cli.output import counted, emit_table, is_spreadsheet, note, print_records
from semsearch.cli.progress import progress_bar
from semsearch.types import Document

if TYPE_CHECKING:
    from semsearch.analysis.clusters import Cluster
    from semsearch.analysis.duplicates import DuplicateGroup
    from semsearch.index import Index

_CLUSTER_KEYS = ("number", "label", "size", "keywords", "example", "ids")
_PAIR_COLUMNS = ("first", "second", "score", "first_text", "second_text", "first_place", "second_place")


@click.command()
@click.option("-k", type=click.IntRange(1), help="How many clusters.  [default: the best fit, up to 20]")
@options.where
@options.seed
@options.plot("Draw the clusters on a plane.")
@options.format
@options.output
@options.index
def cluster(
    k: int | None, where: Any, seed: int, plot: Path | None, format: str, output: Path | None, path: str
) -> None:
    """Group the documents by topic.

    CSV and -o give each document's cluster.

    \b
    Example:
      semsearch cluster -k 5 --plot clusters.png
      semsearch cluster -o topics.xlsx
    """
    with open_index(path) as index:
        with progress_bar("Encoding") as progress:
            clusters = index.cluster(k, where=where, seed=seed, progress=progress)
        if plot:
            from semsearch.plots import plot_clusters

            plot_clusters(clusters, plot)
        if is_spreadsheet(format, output):
            columns = ("id", "cluster", "label", "text", "place", "metadata")
            emit_table(_member_rows(index, clusters, where), columns, format, output, {"metadata": ""})
        else:
            records = ({key: getattr(cluster, key) for key in _CLUSTER_KEYS} for cluster in clusters)
            print_records(records, format, ("number", "size", "keywords", "example"))
        if not clusters:
            note_suggestion(index, where)
        if where is None and (left_out := len(index) - sum(len(cluster.ids) for cluster in clusters)) > 0:
            note(f"Left out {counted(left_out, 'document')} that the model cannot read.")
    if len(clusters) < (k or 1):
        note(f"The documents differ enough for only {counted(len(clusters), 'cluster')}.")


@click.command()
@click.option(
    "--threshold", type=click.FloatRange(0, 1, min_open=True), default=0.9, show_default=True, help="The least cosine."
)
@click.option("--pairs", is_flag=True, help="List every pair that reaches it, in place of groups.")
@click.option("--exact", is_flag=True, help="Compare every document with every other, however many.")
@options.where
@options.format
@options.output
@options.index
def duplicates(pairs: bool, format: str, output: Path | None, path: str, **request: Any) -> None:
    """Group near-duplicates, and the lines and rows that repeat.

    Each member is within the threshold of its group's first.

    \b
    Example:
      semsearch duplicates --threshold 0.95
      semsearch duplicates --pairs -o pairs.xlsx
    """
    where = request["where"]
    with open_index(path) as index:
        if pairs:
            with progress_bar("Encoding") as progress:
                matches = list(index.duplicate_pairs(progress=progress, **request))
            fields = (
                {"first_metadata": "first_", "second_metadata": "second_"} if is_spreadsheet(format, output) else {}
            )
            rows = _pair_rows(index, matches, where, with_metadata=bool(fields))
            emit_table(rows, (*_PAIR_COLUMNS, *fields), format, output, fields)
            count = len(matches)
        else:
            with progress_bar("Encoding") as progress:
                groups = index.duplicates(progress=progress, **request)
            _emit_groups(index, groups, where, format, output)
            count = sum(len(group.duplicates) for group in groups)
            note(f"{counted(count, 'duplicate')} in {counted(len(groups), 'group')}.")
        if not count:
            note_suggestion(index, where)


def _member_rows(index: Index, clusters: Sequence[Cluster], where: Any) -> Iterator[dict[str, Any]]:
    """Yield a row for each clustered document, or for each place of one that repeats."""
    cluster_of = {id: cluster for cluster in clusters for id in cluster.ids}
    places = _places(index, cluster_of)
    for document in index.documents(where=where):
        if cluster := cluster_of.get(id := str(document.id)):
            row = {"id": id, "cluster": cluster.number, "label": cluster.label, "text": document.text}
            yield from (row | {"place": place, "metadata": document.metadata} for place in places[id])


def _emit_groups(index: Index, groups: Sequence[DuplicateGroup], where: Any, format: str, output: Path | None) -> None:
    if format.startswith("json") and not output:
        records = (vars(group) | {"duplicates": [member._asdict() for member in group.duplicates]} for group in groups)
        print_records(records, format)
        return
    rows: list[dict[str, Any]] = [
        {"group": number, "score": score, "text": text, "id": id, "place": shown_place(path, line)}
        for number, group in enumerate(groups, 1)
        for id, text, score, path, line in [(group.id, group.text, None, group.path, group.line), *group.duplicates]
    ]
    if is_spreadsheet(format, output):
        documents = _documents(index, {row["id"] for row in rows}, where)
        rows = [row | {"metadata": documents[row["id"]].metadata} for row in rows]
    columns = ["group", "score", "text", "id", "place", *["metadata"] * is_spreadsheet(format, output)]
    emit_table(rows, columns, format, output, {"metadata": ""})


def _pair_rows(
    index: Index, pairs: Sequence[tuple[str, str, float]], where: Any, *, with_metadata: bool
) -> Iterator[dict[str, Any]]:
    """Yield a row for each pair. A document that repeats is paired with each of its later places in turn."""
    ids = {id for first, second, _ in pairs for id in (first, second)}
    documents, places = _documents(index, ids, where), _places(index, ids)
    later_places = {id: iter(its_places[1:]) for id, its_places in places.items()}
    for first, second, score in pairs:
        second_place = next(later_places[first], "") if first == second else places[second][0]
        values = first, second, score, documents[first].text, documents[second].text, places[first][0], second_place
        row = dict(zip(_PAIR_COLUMNS, values, strict=True))
        if with_metadata:
            row |= {"first_metadata": documents[first].metadata, "second_metadata": documents[second].metadata}
        yield row


def _documents(index: Index, ids: Collection[str], where: Any) -> dict[str, Document]:
    """Return these documents by id. One that another writer has just deleted comes back empty."""
    stored = {document.id: document for document in index.documents(where=where) if document.id in ids} if ids else {}
    return {id: stored.get(id) or Document("", id) for id in ids}


def _places(index: Index, ids: Collection[str]) -> dict[str, list[str]]:
    """Return where each of these documents occurs. One that is in no file has a single, empty place."""
    return {
        id: [shown_place(*place) for place in places] or [""] for id, places in index.occurrences(list(ids)).items()
    }
