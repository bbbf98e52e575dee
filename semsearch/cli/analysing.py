"""Commands on what a collection holds: cluster and duplicates."""

from pathlib import Path
from typing import Any

import click

from semsearch.cli import options
from semsearch.cli.output import counted, note, print_records


@click.command()
@click.option("-k", type=click.IntRange(1), help="How many clusters.  [default: the best fit, up to 20]")
@options.plot("Draw the clusters on a plane.")
@options.seed
@options.where
@options.index
@options.format
def cluster(k: int | None, plot: Path | None, seed: int, where: Any, path: str, format: str) -> None:
    """Group the documents by topic. CSV gives each document's cluster.

    \b
    Example:
      semsearch cluster -k 5 --plot clusters.png
    """
    from semsearch.index import Index
    from semsearch.plots import plot_clusters

    with Index.open(path) as index:
        clusters = index.cluster(k, where=where, seed=seed)
        if plot:
            plot_clusters(clusters, plot)
        if format == "csv":
            owners = {id: found for found in clusters for id in found.ids}
            rows = (
                {"id": document.id, "cluster": owner.number, "label": owner.label, "text": document.text}
                for document in index.documents(where=where)
                if (owner := owners.get(document.id or ""))
            )
            print_records(rows, format, ("id", "cluster", "label", "text"))
        else:
            records = (
                {name: value for name, value in vars(found).items() if name not in ("points", "texts")}
                for found in clusters
            )
            print_records(records, format, ("number", "size", "keywords", "example"))
        if where is None and (left_out := len(index) - sum(found.size for found in clusters)) > 0:
            note(f"Left out {counted(left_out, 'document')} that the model cannot read.")
    if len(clusters) < (k or 1):
        note(f"The documents differ enough for only {counted(len(clusters), 'cluster')}.")


@click.command()
@click.option(
    "--threshold", type=click.FloatRange(0, 1, min_open=True), default=0.9, show_default=True, help="The least cosine."
)
@click.option("--pairs", is_flag=True, help="List every pair of ids that reaches it, in place of groups.")
@click.option("--exact", is_flag=True, help="Compare every document with every other, however many.")
@options.where
@options.index
@options.format
def duplicates(pairs: bool, path: str, format: str, **request: Any) -> None:
    """Group near-duplicates, each within the threshold of its group's first document.

    \b
    Example:
      semsearch duplicates --threshold 0.95 --format csv
    """
    from semsearch.index import Index

    with Index.open(path) as index:
        if pairs:
            columns = ("first", "second", "score")
            found = index.duplicate_pairs(**request)
            print_records((dict(zip(columns, pair, strict=True)) for pair in found), format, columns)
            return
        groups = index.duplicates(**request)
    if format.startswith("json"):
        records = (vars(group) | {"duplicates": [own._asdict() for own in group.duplicates]} for group in groups)
        print_records(records, format, ())
    else:
        rows = (
            {"group": number, "score": score, "text": text, "id": id}
            for number, group in enumerate(groups, 1)
            for id, text, score, *_ in [(group.id, group.text, None), *group.duplicates]
        )
        print_records(rows, format, ("group", "score", "text", "id"))
    note(f"{counted(sum(len(group.duplicates) for group in groups), 'duplicate')} in {counted(len(groups), 'group')}.")
