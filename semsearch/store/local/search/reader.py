"""Reads the passages and documents of one search, each of them once, and makes candidates of them."""

from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from semsearch._utils.vectors import cosines
from semsearch.store.candidates import Candidate, FieldScores
from semsearch.store.local.sqlite.codec import Damaged, unpack
from semsearch.store.local.sqlite.documents import documents_at
from semsearch.store.local.sqlite.rows import passages_at
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.sources import first_occurrences
from semsearch.types import Document, Span, Vectors

_NUMBER_MASK = (1 << PASSAGE_BITS) - 1
_KEPT_CHARACTERS = 4000  # a shorter document that was only tested is not kept: there may be very many


class Passage(NamedTuple):
    """A stored passage, as one query sees it."""

    span: Span
    vector: Vectors | None
    cosine: float | None


class Reader:
    """The reads of one search, within its transaction."""

    def __init__(self, connection: Connection, dimension: int) -> None:
        self._connection, self._dimension = connection, dimension
        self._documents: dict[int, Document] = {}

    def passages(self, keys: Sequence[int], query: Vectors | None) -> dict[int, Passage]:
        """Return those of these passages that exist, in the same order."""
        stored = passages_at(self._connection, keys) if keys else {}
        blobs = {key: row.vector for key, row in stored.items() if row.vector}
        matrix = unpack(list(blobs.values()), self._dimension)
        vectors = dict(zip(blobs, matrix, strict=True))
        scores = {} if query is None else dict(zip(blobs, cosines(matrix, query).tolist(), strict=True))
        return {key: Passage(stored[key].span, vectors.get(key), scores.get(key)) for key in keys if key in stored}

    def texts(self, passages: dict[int, Passage]) -> list[str]:
        """Return the passages' texts."""
        documents = self._read_documents(passages)
        self._documents |= {key: one for key, one in documents.items() if len(one.text) > _KEPT_CHARACTERS}
        return [documents[key >> PASSAGE_BITS].text[span.start : span.end] for key, (span, _, _) in passages.items()]

    def candidates(self, passages: dict[int, Passage], bm25: Sequence[FieldScores], context: int) -> list[Candidate]:
        """Return the passages with their documents, first occurrences and neighbours."""
        documents = self._read_documents(passages)
        self._documents |= documents
        occurrences = first_occurrences(self._connection, list(documents)) if documents else {}
        windows = self._windows(passages, context) if context else {}
        return [
            Candidate(
                documents[key >> PASSAGE_BITS],
                span,
                key & _NUMBER_MASK,
                key,
                cosine,
                vector,
                scores,
                occurrences.get(key >> PASSAGE_BITS),
                windows.get(key, ()),
            )
            for (key, (span, vector, cosine)), scores in zip(passages.items(), bm25, strict=True)
        ]

    def _read_documents(self, passage_keys: Iterable[int]) -> dict[int, Document]:
        keys = {key >> PASSAGE_BITS for key in passage_keys}
        documents = {key: self._documents[key] for key in keys if key in self._documents}
        if unread := keys - documents.keys():
            documents |= documents_at(self._connection, list(unread))
        if len(documents) < len(keys):
            raise Damaged("a passage has no document")
        return documents

    def _windows(self, keys: Iterable[int], context: int) -> dict[int, list[Span]]:
        windows = {
            key: range(max(key - context, key & ~_NUMBER_MASK), min(key + context, key | _NUMBER_MASK) + 1)
            for key in keys
        }
        stored = passages_at(self._connection, list(set().union(*windows.values())))
        return {key: [stored[near].span for near in window if near in stored] for key, window in windows.items()}
