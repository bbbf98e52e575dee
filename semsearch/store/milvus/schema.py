"""The collection's columns and keys. docs/storage.md describes this format, which every later release must open."""

import hashlib
import json
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from pymilvus import CollectionSchema, DataType, FieldSchema, Function, FunctionType

type Entity = dict[str, Any]  # one row

FORMAT_VERSION = 2
KEY_LENGTH = 32  # of a head's key, with which its tails' keys begin

# Milvus's limits.
MOST_BYTES = 65_535  # in a string or a JSON value
MOST_ELEMENTS = 4096  # in an array
MOST_HITS = 16_384


class Part(IntEnum):
    HEAD = 0  # a document's first row. It names the version of the rest, so writing it commits them
    TAIL = 1
    SOURCE = 2
    FIELD = 3


class Holds(IntEnum):
    NO_PASSAGE = 0
    UNREADABLE = 1
    VECTOR = 2


def schema(dimension: int, *, with_words: bool) -> CollectionSchema:
    """Return the columns, and with `with_words` those of the full-text index."""
    numbers = {"element_type": DataType.INT64, "max_capacity": MOST_ELEMENTS}
    columns = [
        FieldSchema("key", DataType.VARCHAR, is_primary=True, max_length=64),
        FieldSchema("part", DataType.INT8),
        FieldSchema("holds", DataType.INT8),
        FieldSchema("serial", DataType.INT64),  # when the text was stored, in nanoseconds
        FieldSchema("version", DataType.INT64),  # when the rows were written
        FieldSchema("pieces", DataType.INT32),  # how many of the document's rows have a body
        FieldSchema("body", DataType.VARCHAR, max_length=MOST_BYTES),
        FieldSchema("digest", DataType.VARCHAR, max_length=KEY_LENGTH),  # of a passage that the model encoded
        FieldSchema("holders", DataType.ARRAY, **numbers),
        FieldSchema("facts", DataType.ARRAY, **numbers),
        FieldSchema("ordinals", DataType.JSON),
        FieldSchema("vector", DataType.FLOAT_VECTOR, dim=dimension),
    ]
    if not with_words:
        return CollectionSchema(columns)
    columns += [
        FieldSchema("words", DataType.VARCHAR, max_length=MOST_BYTES, enable_analyzer=True),
        FieldSchema("terms", DataType.SPARSE_FLOAT_VECTOR),
    ]
    return CollectionSchema(columns, functions=[Function("bm25", FunctionType.BM25, "words", "terms")])


def entity(key: str, part: Part, **columns: Any) -> Entity:
    """Return a row, but for its vector and its words. Every column needs a value."""
    blank = {"holds": Holds.NO_PASSAGE.value, "serial": 0, "version": 0, "pieces": 0, "body": "", "digest": ""}
    return blank | {"key": key, "part": part.value, "holders": [], "facts": [], "ordinals": {}} | columns


def key_of(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=KEY_LENGTH // 2).hexdigest()


def number_of(*parts: object) -> int:
    return int(key_of(*parts)[:16], 16) >> 1


def listed(values: Iterable[int | str]) -> str:
    """Return a list for an expression. Only numbers and digests come here: users' text is never part of one."""
    return json.dumps(list(values))
