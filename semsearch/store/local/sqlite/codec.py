"""Encodes vectors and documents for storage, with the checksums that SQLite itself does not keep."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from semsearch._utils.batching import batched
from semsearch._utils.vectors import normalize, peak_scaled
from semsearch.types import Document, Vectors

_LEVELS = 32767
_CACHED_ROWS = 1024  # few enough to stay in the CPU's cache
_WORD_SUM = 0x5EA5  # not zero, so that a zeroed vector fails


class Damaged(Exception):
    """Stored data fails its checksum, or contradicts itself."""


def pack(vectors: Vectors) -> list[bytes]:
    """Return each vector's direction as 16-bit integers, followed by one word that completes the checksum.

    At float16's size this is some five times as precise, and much quicker to convert.
    """
    words = np.empty((len(vectors), vectors.shape[1] + 1), "<i2")
    for target, block in zip(batched(words, _CACHED_ROWS), batched(vectors, _CACHED_ROWS), strict=True):
        target[:, :-1] = np.rint(peak_scaled(block) * _LEVELS)
    unsigned = words.view("<u2")
    unsigned[:, -1] = _WORD_SUM - unsigned[:, :-1].sum(axis=1, dtype=np.uint16)
    blobs: list[bytes] = words.view(f"V{words.itemsize * words.shape[1]}").ravel().tolist()
    return blobs


def unpack_joined(packed: bytes, count: int, dimension: int) -> Vectors:
    """Verify `count` packed vectors that lie end to end, and return them at unit length."""
    try:
        words = np.frombuffer(packed, "<i2").reshape(count, dimension + 1)
    except ValueError as error:
        raise Damaged("a vector has the wrong size") from error
    if (words.view("<u2").sum(axis=1, dtype=np.uint16) != _WORD_SUM).any():
        raise Damaged("a vector fails its checksum")
    return normalize(words[:, :-1])


def unpack(blobs: Sequence[bytes], dimension: int) -> Vectors:
    """Verify packed vectors, and return them at unit length."""
    try:
        return unpack_joined(b"".join(blobs), len(blobs), dimension)
    except TypeError as error:
        raise Damaged("a vector has the wrong type") from error


def digest(text: str) -> bytes:
    """Return the 16 bytes that identify a text."""
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def checksum(id: str, metadata_json: str, text: str) -> int:
    """Return a document's checksum."""
    return zlib.crc32(f"{id}\0{metadata_json}\0{text}".encode())


def verify(id: Any, stored_checksum: Any, metadata_json: Any, text: Any) -> None:
    """Raise unless a document's columns match its checksum."""
    if checksum(id, metadata_json, text) != stored_checksum:
        raise Damaged(f"document {id!r:.60} fails its checksum")


def verified(id: Any, stored_checksum: Any, metadata_json: Any, text: Any) -> Document:
    """Return the document that these columns hold, once they are verified."""
    verify(id, stored_checksum, metadata_json, text)
    return Document(text, id, json.loads(metadata_json))


def passage_checksum(key: int, start: int, stop: int, text_digest: bytes | None, heading: str | None) -> int:
    """Return a passage's checksum, as a signed number, which SQLite stores in four bytes."""
    return zlib.crc32(f"{key} {start} {stop} {heading}".encode(), zlib.crc32(text_digest or b"")) - 2**31


def verify_passage(key: Any, start: Any, stop: Any, text_digest: Any, heading: Any, stored_checksum: Any) -> None:
    """Raise unless a passage's columns match its checksum."""
    if (
        not isinstance(text_digest, bytes | None)
        or passage_checksum(key, start, stop, text_digest, heading) != stored_checksum
    ):
        raise Damaged("a passage fails its checksum")
