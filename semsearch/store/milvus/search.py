"""The nearest documents. Milvus proposes rows; their heads say which are current, and their vectors give cosines."""

import heapq
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.vectors import cosines
from semsearch.store.milvus.collection import REQUEST_BYTES, Collection
from semsearch.store.milvus.documents import Record, read_records, row_number
from semsearch.store.milvus.schema import KEY_LENGTH, MOST_HITS, Entity, Holds
from semsearch.store.protocol import SearchRequest
from semsearch.text.sections import hit_in
from semsearch.types import Hit, Vectors

_FEW_ROWS = 2048  # a graph can miss the matches of a filter this narrow, so they are all read
_COLUMNS = ("version", "vector")


class _Candidate(NamedTuple):
    score: float
    key: str
    version: int


def find_hits(collection: Collection, request: SearchRequest, matching: str | None) -> list[list[Hit]]:
    expression = f"holds == {Holds.VECTOR}" + (f" and {matching}" if matching else "")
    row_bytes = _row_bytes(request.vectors)
    scans = request.exact or (matching is not None and collection.count(expression) <= _FEW_ROWS)
    hits: list[list[Hit]] = [[] for _ in request.vectors]
    unsettled, limit = list(range(len(hits))), 2 * request.k + 8
    while unsettled:
        scans = scans or limit > min(MOST_HITS, REQUEST_BYTES // row_bytes)
        again, fell_short = [], False
        for group in batched(unsettled, max(1, min(1024, REQUEST_BYTES // (row_bytes * limit)))):
            queries = request.vectors[list(group)]
            found = (_scan if scans else _propose)(collection, queries, expression, limit)
            records = read_records(collection, list({row.key[:KEY_LENGTH] for own in found for row in own}))
            for number, candidates in zip(group, found, strict=True):
                hits[number] = _current(candidates, records, request)
                if len(hits[number]) < request.k and not (scans and len(candidates) < limit):
                    again.append(number)
                    fell_short |= len(candidates) < limit  # only a scan can tell that there are no more
        unsettled, limit, scans = again, 4 * limit, scans or fell_short
    return hits


def _propose(collection: Collection, queries: Vectors, expression: str, limit: int) -> list[list[_Candidate]]:
    found = collection.search(queries, expression, limit, _COLUMNS)
    return [_best(rows, _vectors(rows, len(query)), query, limit) for query, rows in zip(queries, found, strict=True)]


def _scan(collection: Collection, queries: Vectors, expression: str, limit: int) -> list[list[_Candidate]]:
    best: list[list[_Candidate]] = [[] for _ in queries]
    for page in collection.scan(expression, _COLUMNS, _row_bytes(queries)):
        vectors = _vectors(page, queries.shape[1])
        best = [
            heapq.nlargest(limit, own + _best(page, vectors, q, limit)) for q, own in zip(queries, best, strict=True)
        ]
    return best


def _row_bytes(queries: Vectors) -> int:
    return 4 * int(queries.shape[1]) + 100


def _vectors(rows: Sequence[Entity], dimension: int) -> Vectors:
    return np.array([row["vector"] for row in rows], np.float32).reshape(len(rows), dimension)


def _best(rows: Sequence[Entity], vectors: Vectors, query: Vectors, limit: int) -> list[_Candidate]:
    scores = cosines(vectors, query)
    return [_Candidate(float(scores[n]), rows[n]["key"], rows[n]["version"]) for n in np.argsort(-scores)[:limit]]


def _current(candidates: Sequence[_Candidate], records: Mapping[str, Record], request: SearchRequest) -> list[Hit]:
    """The best k of the rows that their heads vouch for, the oldest first among equals."""
    paired = ((row, records.get(row.key[:KEY_LENGTH])) for row in candidates)
    current = [(row, record) for row, record in paired if record and record.version == row.version]
    best: dict[str, tuple[_Candidate, Record]] = {}
    for row, record in sorted(current, key=lambda pair: (-pair[0].score, pair[1].serial, pair[0].key)):
        best.setdefault(row.key if request.passages else record.id, (row, record))
    return [
        hit_in(record.document(), record.spans[row_number(row.key)], row.score, row.score)
        for row, record in list(best.values())[: request.k]
    ]
