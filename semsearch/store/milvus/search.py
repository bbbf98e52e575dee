"""Search in Milvus. It proposes rows; their heads say which are current, and their vectors give the cosines."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.vectors import cosines
from semsearch.store.candidates import Candidate, SearchRequest
from semsearch.store.milvus.catalog import SourcePaths, holder_of
from semsearch.store.milvus.collection import REQUEST_BYTES, Collection
from semsearch.store.milvus.documents import Record, read_records, row_number
from semsearch.store.milvus.schema import KEY_LENGTH, MOST_HITS, Entity, Holds
from semsearch.types import Document, Vectors

_FEW_ROWS = 2048  # a graph can miss the matches of a filter this narrow, so they are all read
_COLUMNS = ("version", "vector")


class _Proposal(NamedTuple):
    score: float
    key: str
    version: int
    vector: Vectors


def find_candidates(
    collection: Collection, request: SearchRequest, matching: str | None, paths: SourcePaths
) -> list[list[Candidate]]:
    """Return each query's nearest passages among the rows that match an expression."""
    vectors, k = request.vectors, request.by_vector
    candidates: list[list[Candidate]] = [[] for _ in range(request.query_count)]
    if vectors is None or not k or (request.sources is not None and not request.sources):
        return candidates
    expression = f"holds == {Holds.VECTOR}" + (f" and {matching}" if matching else "")
    row_bytes = _row_bytes(vectors)
    scans = request.exact or (matching is not None and collection.count(expression) <= _FEW_ROWS)
    unsettled, limit = list(range(len(candidates))), 2 * k + 8
    while unsettled:
        scans = scans or limit > min(MOST_HITS, REQUEST_BYTES // row_bytes)
        again, fell_short = [], False
        for group in batched(unsettled, max(1, min(1024, REQUEST_BYTES // (row_bytes * limit)))):
            proposed = (_scan if scans else _propose)(collection, vectors[list(group)], expression, limit)
            records = read_records(collection, list({row.key[:KEY_LENGTH] for rows in proposed for row in rows}))
            for number, proposals in zip(group, proposed, strict=True):
                candidates[number] = _current(proposals, records, request, paths)
                if len(candidates[number]) < k and not (scans and len(proposals) < limit):
                    again.append(number)
                    fell_short |= len(proposals) < limit  # only a scan can tell that there are no more
        unsettled, limit, scans = again, 4 * limit, scans or fell_short
    least = -1 if request.min_score is None else request.min_score
    return [[one for one in nearest if (one.cosine or 0) >= least] for nearest in candidates]


def _propose(collection: Collection, queries: Vectors, expression: str, limit: int) -> list[list[_Proposal]]:
    replies = collection.search(queries, expression, limit, _COLUMNS)
    return [_best(rows, _vectors(rows, len(query)), query, limit) for query, rows in zip(queries, replies, strict=True)]


def _scan(collection: Collection, queries: Vectors, expression: str, limit: int) -> list[list[_Proposal]]:
    best: list[list[_Proposal]] = [[] for _ in queries]
    for page in collection.scan(expression, _COLUMNS, _row_bytes(queries)):
        vectors = _vectors(page, queries.shape[1])
        best = [
            heapq.nlargest(limit, so_far + _best(page, vectors, query, limit), key=lambda row: row[:3])
            for query, so_far in zip(queries, best, strict=True)
        ]
    return best


def _row_bytes(queries: Vectors) -> int:
    return 4 * int(queries.shape[1]) + 100


def _vectors(rows: Sequence[Entity], dimension: int) -> Vectors:
    return np.array([row["vector"] for row in rows], np.float32).reshape(len(rows), dimension)


def _best(rows: Sequence[Entity], vectors: Vectors, query: Vectors, limit: int) -> list[_Proposal]:
    scores = cosines(vectors, query)
    order = np.argsort(-scores)[:limit]
    return [_Proposal(float(scores[n]), rows[n]["key"], rows[n]["version"], vectors[n].copy()) for n in order]


def _current(
    proposals: Sequence[_Proposal], records: Mapping[str, Record], request: SearchRequest, paths: SourcePaths
) -> list[Candidate]:
    """Return the best of the rows whose heads name their version, the oldest first among equals."""
    paired = ((row, records.get(row.key[:KEY_LENGTH])) for row in proposals)
    current = [(row, record) for row, record in paired if record and record.version == row.version]
    if request.sources is not None:  # only a head lists its holders, so Milvus cannot test the other rows
        holders = set(map(holder_of, request.sources))
        current = [(row, record) for row, record in current if not holders.isdisjoint(record.holders)]
    best: dict[str, tuple[_Proposal, Record]] = {}
    for row, record in sorted(current, key=lambda pair: (-pair[0].score, pair[1].serial, pair[0].key)):
        best.setdefault(row.key if request.passages else record.id, (row, record))
    documents: dict[str, Document] = {}
    candidates = []
    for row, record in list(best.values())[: request.by_vector]:
        if record.id not in documents:
            documents[record.id] = record.document()
        number, reach = row_number(row.key), request.context
        context = record.spans[max(0, number - reach) : number + reach + 1] if reach else ()
        candidate = Candidate(documents[record.id], record.spans[number], number, record.serial, row.score, row.vector)
        places = record.occurrences(paths.of(record.holders))
        candidates.append(candidate._replace(context=context, occurrence=next(iter(places), None)))
    return candidates
