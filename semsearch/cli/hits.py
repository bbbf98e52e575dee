"""Shows hits in the form that was asked for: as JSON, as a table, or as excerpts of files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from math import isclose
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from semsearch.cli.excerpts import Excerpts, wants_colour
from semsearch.cli.locations import hit_place
from semsearch.cli.output import emit_table, is_spreadsheet, note, percent, print_records, sentence
from semsearch.filters.numbers import without_numbers
from semsearch.types import Hit

if TYPE_CHECKING:
    from semsearch.index import Index
    from semsearch.reading.tables.queries import QueryRow

_TABLE_CHARACTERS = 300  # of a file's passage
_DEPTHS = (1, 8, 64)  # hits to ask for, for each file wanted


class View(NamedTuple):
    """How to show hits. Each field is the value of the option with its name."""

    files_only: bool
    context_lines: int
    vimgrep: bool
    color: str
    format: str
    output: Path | None


def best_of_each_file(search: Callable[..., list[Hit]], *, k: int, offset: int, **request: Any) -> list[Hit]:
    """Return one hit for each of the best k files. A table's rows are many documents, so it may search deeper."""
    wanted, best = offset + k, dict[str, Hit]()
    for depth in _DEPTHS:
        hits = search(**request | {"k": depth * wanted, "passages": False})
        for hit in hits:
            best.setdefault(hit.path or hit.id, hit)
        if len(best) >= wanted or len(hits) < depth * wanted:
            break
    return list(best.values())[offset:wanted]


def print_hits(hits: Sequence[Hit], view: View, index: Index, query: str | None, *, as_excerpts: bool = False) -> None:
    """Print one query's hits. People get excerpts where any hit is a passage of a file, and a table otherwise."""
    from semsearch.reading.formats import format_of

    if view.format.startswith("json") and not view.output:
        print_records(map(_as_json, hits), view.format)
    elif is_spreadsheet(view.format, view.output) or not (
        as_excerpts or view.vimgrep or view.files_only or any(format_of(hit.metadata) for hit in hits)
    ):
        emit_table((_as_row(hit, view) for hit in hits), _columns(hits), view.format, view.output, {"metadata": ""})
    else:
        excerpts = Excerpts(index, query, colour=wants_colour(view.color, is_for_programs=view.vimgrep))
        if view.vimgrep:
            excerpts.print_vimgrep(hits)
        elif view.files_only:
            excerpts.print_paths(hits)
        else:
            excerpts.print_passages(hits, view.context_lines)


def print_answers(queries: Sequence[QueryRow], answers: Sequence[Sequence[Hit]], view: View) -> None:
    """Print the hits of a file's queries, each with its query's own columns. A query with no hit keeps its row."""
    if view.format.startswith("json") and not view.output:
        print_records(map(_answer_as_json, queries, answers, strict=True), view.format)
        return
    rows = (
        {"query_id": query.id, "query": query.text, "query_columns": query.columns}
        | (_as_row(hit, view) if hit else {})
        for query, hits in zip(queries, answers, strict=True)
        for hit in list[Hit | None](hits) or [None]
    )
    ids = ["query_id"] if any(query.id is not None for query in queries) else []
    columns = [*ids, "query", "query_columns", *_columns([hit for hits in answers for hit in hits])]
    emit_table(rows, columns, view.format, view.output, {"query_columns": "query_", "metadata": ""})


def note_partial_encoding(index: Index, remedy: str) -> None:
    """Say so if a search ran on an index whose encoding is not finished."""
    if (share := index.status().encoded) < 1:
        note(f"The index is partly encoded ({percent(share)}), so keywords chose the candidates; {remedy}.")


def note_no_hits(index: Index, view: View, text: str | None, request: Mapping[str, Any]) -> None:
    """Say that nothing was found, and what may be why: a quoted phrase, or a value that never occurs."""
    from semsearch.text.analyzer import quoted_phrases

    if view.format == "table":
        mode = request["mode"]
        needs_phrase = quoted_phrases(text or "") and (index.info().mode if mode == "auto" else mode) != "dense"
        note("No hits. A phrase in quotation marks must occur as it stands." if needs_phrase else "No hits.")
    note_suggestion(index, request["where"])


def note_suggestion(index: Index, where: Any) -> None:
    """Name the nearest value, if a filter asked for one that never occurs."""
    if suggestion := index.suggest(where):
        note(sentence(suggestion))


def _columns(hits: Iterable[Hit]) -> list[str]:
    """Return a table's columns. The number that the hits are ordered by comes first."""
    hits = list(hits)
    ranks = ["rank_score"] if any(not isclose(hit.rank_score, hit.score, abs_tol=1e-6) for hit in hits) else []
    return [*ranks, "score", "text", "id", "place", *["stale"] * any(hit.stale for hit in hits), "metadata"]


def _as_json(hit: Hit) -> dict[str, Any]:
    return asdict(hit) | {"metadata": without_numbers(hit.metadata)}


def _answer_as_json(query: QueryRow, hits: Sequence[Hit]) -> dict[str, Any]:
    carried = {"id": query.id, "columns": query.columns} if query.id is not None or query.columns else {}
    return {"query": query.text, **carried, "hits": list(map(_as_json, hits))}


def _as_row(hit: Hit, view: View) -> dict[str, Any]:
    row = {name: getattr(hit, name) for name in ("rank_score", "score", "text", "id", "stale")}
    row |= {"place": hit_place(hit), "metadata": without_numbers(hit.metadata)}
    if hit.id == hit.path and not is_spreadsheet(view.format, view.output):  # its place stands for its id and metadata
        text = hit.text[:_TABLE_CHARACTERS] + "..." * (len(hit.text) > _TABLE_CHARACTERS)
        row |= {"id": "", "metadata": "", "text": text}
    return row
