"""Search in Milvus. It proposes rows; their heads say which are current, and their vectors give the cosines."""

import heapq
from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.vectors import cosines
from semsearch.store.candidates import Candidate, FieldScores, KeywordQuery, SearchRequest
from semsearch.store.milvus.catalog import SourcePaths, holder_of
from semsearch.store.milvus.collection import REQUEST_BYTES, WHOLE_ROWS, Collection
from semsearch.store.milvus.documents import HEAD_COLUMNS, Record, read_records, row_number
from semsearch.store.milvus.schema import KEY_LENGTH, MOST_HITS, Entity, Holds
from semsearch.store.milvus.words import as_words
from semsearch.types import Document, Vectors

_FEW_ROWS = 2048  # a graph can miss the matches of a filter this narrow, so they are all read
_SCORED_ROWS = 1024  # by keywords; a row that is not among this many best counts as no match
_COLUMNS = ("version", "vector")
_WHOLE = (*HEAD_COLUMNS, "vector")


class _Proposal(NamedTuple):
    score: float  # the cosine or the BM25, whichever proposed it
    key: str
    version: int
    vector: Vectors | None
    row: Entity | None = None  # where it came with a head's columns


class CandidateSearch:
    """Answers one request, among the rows that match an expression."""

    def __init__(self, collection: Collection, request: SearchRequest, matching: str | None, paths: SourcePaths):
        self._collection, self._request, self._matching, self._paths = collection, request, matching, paths
        self._holders = None if request.sources is None else set(map(holder_of, request.sources))
        self._records: dict[str, Record] = {}
        self._documents: dict[str, Document] = {}

    def run(self) -> list[list[Candidate]]:
        """Return each query's candidates."""
        request, count = self._request, self._request.query_count
        if self._holders == set():
            return [[] for _ in range(count)]
        vectors = [None] * count if request.vectors is None else list(request.vectors)
        queries: Sequence[KeywordQuery | None] = request.keywords or [None for _ in range(count)]
        answers = []
        for vector, query, nearest in zip(vectors, queries, self._nearest(), strict=True):
            scores, matches = self._by_keywords(query, vector) if query else ({}, [])
            rows = {row.key: row for row in (*nearest, *matches) if self._qualifies(row, query, vector)}
            answers.append([self._candidate(row, vector, scores.get(key, 0)) for key, row in rows.items()])
        return answers

    def _nearest(self) -> list[list[_Proposal]]:
        vectors, k, collection = self._request.vectors, self._request.by_vector, self._collection
        nearest: list[list[_Proposal]] = [[] for _ in range(self._request.query_count)]
        if vectors is None or not k:
            return nearest
        expression, row_bytes = self._narrowed(f"holds == {Holds.VECTOR}"), _row_bytes(vectors)
        matches = inf if self._matching is None or self._request.exact else collection.count(expression)
        scans = self._request.exact or matches <= _FEW_ROWS
        unsettled, limit = np.flatnonzero(vectors.any(axis=1)).tolist(), 2 * k + 8  # an unreadable query has zeros
        while unsettled:
            scans = scans or limit > min(MOST_HITS, REQUEST_BYTES // row_bytes)
            again, fell_short = [], False
            for group in batched(unsettled, max(1, min(1024, REQUEST_BYTES // (row_bytes * limit)))):
                # A few rows come whole. Those that are heads then need no second request.
                columns = _WHOLE if (matches if scans else limit * len(group)) <= WHOLE_ROWS else _COLUMNS
                proposed = (_scan if scans else _propose)(collection, vectors[list(group)], expression, limit, columns)
                self._read_heads([row for rows in proposed for row in rows])
                for number, proposals in zip(group, proposed, strict=True):
                    nearest[number] = self._best_current(proposals, k, lambda row: True)
                    if len(nearest[number]) < k and not (scans and len(proposals) < limit):
                        again.append(number)
                        fell_short |= len(proposals) < limit  # only a scan can tell that there are no more
            unsettled, limit, scans = again, 4 * limit, scans or fell_short
        return nearest

    def _by_keywords(self, query: KeywordQuery, vector: Vectors | None) -> tuple[dict[str, float], list[_Proposal]]:
        """Return the BM25 of many rows by key, and the best rows that qualify."""
        k, words, rows = self._request.by_keywords, as_words(query.terms), list[_Proposal]()
        expression, limit = self._narrowed(f"holds != {Holds.NO_PASSAGE}"), _SCORED_ROWS
        while True:
            scores = self._collection.search_words(words, expression, limit) if words else {}
            read = {row.key for row in rows}
            for keys in batched([key for key in scores if key not in read], 2 * k + 8):
                for key, row in self._collection.get(keys, ["holds", *_WHOLE]).items():
                    own = np.array(row["vector"], np.float32) if row["holds"] == Holds.VECTOR else None
                    rows.append(_Proposal(scores[key], key, row["version"], own, row))
                self._read_heads(rows)
                if len(best := self._best_current(rows, k, lambda row: self._qualifies(row, query, vector))) >= k:
                    return scores, best
            if len(scores) < limit or limit == MOST_HITS:
                return scores, self._best_current(rows, k, lambda row: self._qualifies(row, query, vector))
            limit = MOST_HITS

    def _narrowed(self, expression: str) -> str:
        return f"{expression} and {self._matching}" if self._matching else expression

    def _read_heads(self, proposals: Sequence[_Proposal]) -> None:
        keys = {proposal.key[:KEY_LENGTH] for proposal in proposals} - self._records.keys()
        at_hand = (proposal.row for proposal in proposals if proposal.row)
        self._records |= read_records(self._collection, list(keys), at_hand)

    def _best_current(self, rows: Sequence[_Proposal], k: int, test: Callable[[_Proposal], bool]) -> list[_Proposal]:
        """Return the best of the rows whose heads name their version, the oldest first among equals."""
        paired = ((row, self._records.get(row.key[:KEY_LENGTH])) for row in rows)
        current = [(row, record) for row, record in paired if record and record.version == row.version]
        best: dict[str, _Proposal] = {}
        for row, record in sorted(current, key=lambda pair: (-pair[0].score, pair[1].serial, pair[0].key)):
            # Only a head lists its holders, so Milvus cannot test the other rows for them.
            if (self._holders is None or not self._holders.isdisjoint(record.holders)) and test(row):
                best.setdefault(row.key if self._request.passages else record.id, row)
        return list(best.values())[:k]

    def _qualifies(self, row: _Proposal, query: KeywordQuery | None, vector: Vectors | None) -> bool:
        """Return whether a current row has the query's phrases and the least cosine."""
        record, least = self._records[row.key[:KEY_LENGTH]], self._request.min_score
        start, end, *_ = record.spans[row_number(row.key)]
        has_phrases = not (query and query.accepts) or query.accepts(record.text[start:end])
        return has_phrases and (least is None or (_cosine(row, vector) or 0) >= least)

    def _candidate(self, row: _Proposal, vector: Vectors | None, bm25: float) -> Candidate:
        record, number, reach = self._records[row.key[:KEY_LENGTH]], row_number(row.key), self._request.context
        if record.id not in self._documents:
            self._documents[record.id] = record.document()
        return Candidate(
            self._documents[record.id],
            record.spans[number],
            number,
            record.serial,
            _cosine(row, vector),
            row.vector,
            FieldScores(passage=bm25, document=bm25),  # Milvus has one score, for all of a passage's words
            next(iter(record.occurrences(self._paths.of(record.holders))), None),
            record.spans[max(0, number - reach) : number + reach + 1] if reach else (),
        )


def _cosine(row: _Proposal, query: Vectors | None) -> float | None:
    return None if query is None or row.vector is None else float(cosines(row.vector[None], query)[0])


def _propose(
    collection: Collection, queries: Vectors, expression: str, limit: int, columns: Sequence[str]
) -> list[list[_Proposal]]:
    replies = collection.search(queries, expression, limit, columns)
    return [_best(rows, _vectors(rows, len(query)), query, limit) for query, rows in zip(queries, replies, strict=True)]


def _scan(
    collection: Collection, queries: Vectors, expression: str, limit: int, columns: Sequence[str]
) -> list[list[_Proposal]]:
    best: list[list[_Proposal]] = [[] for _ in queries]
    for page in collection.scan(expression, columns, _row_bytes(queries)):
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
    best = {n: rows[n] for n in np.argsort(-scores)[:limit].tolist()}
    return [
        _Proposal(float(scores[n]), row["key"], row["version"], vectors[n].copy(), row if "body" in row else None)
        for n, row in best.items()
    ]
