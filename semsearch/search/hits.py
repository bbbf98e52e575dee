"""Ranked candidates to hits: their text with its context, and their place in a file."""

from collections import defaultdict
from collections.abc import Sequence

from semsearch.reading.formats import Place, places_of
from semsearch.search.ranked import Ranked
from semsearch.search.staleness import StalenessCheck
from semsearch.types import Hit


def build_hits(ranking: Sequence[Ranked], staleness: StalenessCheck) -> list[Hit]:
    """Return the hits in the ranking's order. Passages whose contexts overlap make one hit, in the best one's place."""
    by_document: dict[str | None, list[int]] = defaultdict(list)
    for position, entry in enumerate(ranking):
        by_document[entry.candidate.document.id].append(position)
    hits = {}
    for positions in by_document.values():
        document, occurrence = ranking[positions[0]].candidate.document, ranking[positions[0]].candidate.occurrence
        extents = _extents(ranking, positions)
        places = places_of(document.text, document.metadata, list(extents.values()))
        if occurrence and places[0].path is None:
            lines = None if occurrence.line is None else (occurrence.line, occurrence.line)
            places = [Place(occurrence.path, lines)] * len(places)
        stale = staleness.status(places[0].path, document.text) if places[0].path else None
        for (position, (start, end)), place in zip(extents.items(), places, strict=True):
            candidate, rank_score = ranking[position]
            hits[position] = Hit(
                str(document.id),
                document.text[start:end],
                candidate.cosine or 0.0,
                document.metadata,
                start,
                end,
                rank_score,
                candidate.span.heading,
                *place,
                stale,
            )
    return [hits[position] for position in sorted(hits)]


def _extents(ranking: Sequence[Ranked], positions: Sequence[int]) -> dict[int, tuple[int, int]]:
    """Return the start and end of one document's hits, by their position in the ranking."""
    if not ranking[positions[0]].candidate.context:
        return {position: ranking[position].candidate.span[:2] for position in positions}
    contexts = {position: ranking[position].candidate.context for position in positions}
    merged: list[tuple[int, int, int]] = []
    for start, end, position in sorted((spans[0].start, spans[-1].end, key) for key, spans in contexts.items()):
        if merged and start < merged[-1][1]:
            first, last, best = merged.pop()
            merged.append((first, max(last, end), min(best, position)))
        else:
            merged.append((start, end, position))
    return {position: (start, end) for start, end, position in merged}
