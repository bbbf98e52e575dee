"""Turns a document into rows, and back: one for each passage, and for each piece of its body, whichever are more."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from semsearch._utils.batching import batched
from semsearch.errors import StorageError
from semsearch.store.milvus.collection import Collection
from semsearch.store.milvus.filtering import Columns
from semsearch.store.milvus.schema import KEY_LENGTH, MOST_BYTES, Entity, Holds, Part, entity, key_of
from semsearch.store.milvus.words import passage_words
from semsearch.store.protocol import Stored
from semsearch.text.analyzer import Analyzer
from semsearch.types import Document, Occurrence, Span, Vectors

_PIECE_CHARACTERS = MOST_BYTES // 4
HEAD_COLUMNS = ("serial", "version", "pieces", "body", "holders")


@dataclass(frozen=True)
class Record:
    """All that a document's rows hold, but for the vectors."""

    id: str
    text: str
    metadata_json: str  # with the overrides applied
    given_json: str  # without them
    overrides: Mapping[str, Any]
    spans: Sequence[Span]
    is_ready: bool  # its vector came from the user
    serial: int
    version: int
    pieces: int
    holders: Mapping[int, tuple[int, ...]]  # the lines in each

    def document(self) -> Document:
        """Return the document as users see it."""
        return Document(self.text, self.id, json.loads(self.metadata_json))

    def stored(self) -> Stored:
        """Return the document as it was given. Its key is its head's, as a number."""
        return Stored(int(head_key(self.id), 16), self.text, self.given_json, self.overrides)

    def occurrences(self, paths: Mapping[int, str]) -> list[Occurrence]:
        """Return its places in the sources with these numbers, by path and line."""
        places = sorted((paths[holder], lines) for holder, lines in self.holders.items() if holder in paths)
        return [Occurrence(path, line) for path, lines in places for line in lines or [None]]

    def keys(self) -> list[str]:
        """Return the keys of its rows, the head's first."""
        key = head_key(self.id)
        return [row_key(key, self.version, number) for number in range(max(self.pieces, len(self.spans)))]


def head_key(id: str) -> str:
    """Return the key of a document's first row."""
    return key_of("document", id)


def row_key(head: str, version: int, number: int) -> str:
    """Return the key of a document's row with this number."""
    return f"{head}{version:016x}{number:06x}" if number else head


def row_number(key: str) -> int:
    """Return a row's number in its document."""
    return int(key[-6:], 16) if len(key) > KEY_LENGTH else 0


def as_rows(record: Record, vectors: Vectors, columns: Columns, analyzer: Analyzer | None) -> list[Entity]:
    """Return a document's rows, the head first. They have words if there is an analyzer."""
    spans = [[span.start, span.end, span.readable, span.heading] for span in record.spans]
    extras: dict[str, Any] = {"lines": [[holder, lines] for holder, lines in record.holders.items() if lines]}
    if record.overrides:
        extras |= {"given": record.given_json, "overrides": record.overrides}
    content = [record.id, record.metadata_json, record.text, spans, record.is_ready, extras]
    body = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    pieces = list(batched(f"{zlib.crc32(body.encode()):08x}{body}", _PIECE_CHARACTERS))
    shared = {"version": record.version, "facts": columns.digests, "ordinals": columns.ordinals}
    head, remaining = head_key(record.id), iter(vectors)
    rows = [
        entity(row_key(head, record.version, number), Part.TAIL if number else Part.HEAD, **shared)
        for number in range(max(len(pieces), len(record.spans)))
    ]
    rows[0] |= {"serial": record.serial, "pieces": len(pieces), "holders": sorted(record.holders)}
    for row, piece in zip(rows, pieces, strict=False):
        row["body"] = piece
    document = record.document()
    for row, span in zip(rows, record.spans, strict=False):
        if analyzer:
            row["words"] = passage_words(analyzer, document, span)
        row["holds"] = int(Holds.VECTOR if span.readable else Holds.UNREADABLE)
        if span.readable:
            row["vector"] = next(remaining)
            row["digest"] = "" if record.is_ready else key_of(record.text[span.start : span.end])
    return rows


def read_records(collection: Collection, keys: Sequence[str], at_hand: Iterable[Entity] = ()) -> dict[str, Record]:
    """Return the documents that exist, by their heads' keys, in the order given.

    `at_hand` are rows that were read with `HEAD_COLUMNS`. The heads among them are not asked for again.
    """
    wanted = set(keys)
    heads = {row["key"]: row for row in at_hand if row["key"] in wanted}
    return {key: record for key, record, _ in _read(collection, keys, None, heads)}


def read_with_vectors(collection: Collection, keys: Sequence[str], dimension: int) -> list[tuple[Record, Vectors]]:
    """Return the documents that exist, each with its vectors, in the order given."""
    return [(record, vectors) for _, record, vectors in _read(collection, keys, dimension, {})]


def _read(
    collection: Collection, keys: Sequence[str], dimension: int | None, heads: dict[str, Entity]
) -> Iterator[tuple[str, Record, Vectors]]:
    extra = ["vector"] if dimension else []
    heads = heads | collection.get([key for key in keys if key not in heads], [*HEAD_COLUMNS, *extra])
    rows = heads | collection.get([key for head in heads.values() for key in _body_keys(head)[1:]], ["body", *extra])
    records = {key: _record(collection, head, rows) for key, head in heads.items()}
    wanted = {key: _vector_keys(record) if record and dimension else [] for key, record in records.items()}
    rows |= collection.get([key for row_keys in wanted.values() for key in row_keys if key not in rows], extra)
    for key in (key for key in keys if key in heads):
        if (record := records[key]) and all(row in rows for row in wanted[key]):
            vectors = np.array([rows[row]["vector"] for row in wanted[key]], np.float32)
            yield key, record, vectors.reshape(len(wanted[key]), dimension or 0)
        elif collection.get([key], ["version"]).get(key, {}).get("version") == heads[key]["version"]:
            raise _damaged(collection, key)
        else:  # it was replaced or deleted between the two requests
            yield from _read(collection, [key], dimension, {})


def _record(collection: Collection, head: Entity, rows: dict[str, Entity]) -> Record | None:
    if not all(key in rows for key in _body_keys(head)):
        return None
    whole = "".join(rows[key]["body"] for key in _body_keys(head))
    if whole[:8] != f"{zlib.crc32(whole[8:].encode()):08x}":
        raise _damaged(collection, head["key"])
    id, metadata_json, text, spans, is_ready, *rest = json.loads(whole[8:])
    extras = rest[0] if rest else {}  # format 1 has none
    lines = dict(extras.get("lines", []))
    return Record(
        id,
        text,
        metadata_json,
        given_json=extras.get("given", metadata_json),
        overrides=extras.get("overrides", {}),
        spans=[Span(start, end, readable, heading) for start, end, readable, heading in spans],
        is_ready=is_ready,
        serial=head["serial"],
        version=head["version"],
        pieces=head["pieces"],
        holders={holder: tuple(lines.get(holder, ())) for holder in head["holders"]},
    )


def _body_keys(head: Entity) -> list[str]:
    return [row_key(head["key"], head["version"], number) for number in range(head["pieces"])]


def _vector_keys(record: Record) -> list[str]:
    return [key for key, span in zip(record.keys(), record.spans, strict=False) if span.readable]


def _damaged(collection: Collection, key: str) -> StorageError:
    return StorageError(
        f'the index "{collection.address.text}" is damaged (the document under the key {key} is not whole); '
        "delete that row in Milvus, and add the document again"
    )
