"""Vectors and documents as stored, with the checksums that SQLite itself does not keep."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from semsearch._utils.vectors import normalize, peak_scaled
from semsearch.types import Document, Vectors

_LEVELS = 32767
_WORD_SUM = 0x5EA5  # not zero, so that a zeroed vector fails


class Damaged(Exception):
    """Stored data fails its checksum, or contradicts itself."""


def pack(vectors: Vectors) -> list[bytes]:
    """Each direction in 16-bit integers, then one word that completes the checksum.

    At float16's size this is some five times as precise, and much quicker to convert.
    """
    words = np.empty((len(vectors), vectors.shape[1] + 1), "<i2")
    for start in range(0, len(vectors), 1024):  # pieces that stay in the CPU's cache
        words[start : start + 1024, :-1] = np.rint(peak_scaled(vectors[start : start + 1024]) * _LEVELS)
    unsigned = words.view("<u2")
    unsigned[:, -1] = _WORD_SUM - unsigned[:, :-1].sum(axis=1, dtype=np.uint16)
    return [row.tobytes() for row in words]


def unpack(blobs: Sequence[bytes], dimension: int) -> Vectors:
    try:
        words = np.frombuffer(b"".join(blobs), "<i2").reshape(len(blobs), dimension + 1)
    except (TypeError, ValueError) as error:
        raise Damaged("a vector has the wrong size") from error
    if (words.view("<u2").sum(axis=1, dtype=np.uint16) != _WORD_SUM).any():
        raise Damaged("a vector fails its checksum")
    return normalize(words[:, :-1])


def digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def checksum(id: str, metadata_json: str, text: str) -> int:
    return zlib.crc32(f"{id}\0{metadata_json}\0{text}".encode())


def verify(id: Any, stored_checksum: Any, metadata_json: Any, text: Any) -> None:
    if checksum(id, metadata_json, text) != stored_checksum:
        raise Damaged(f"document {id!r:.60} fails its checksum")


def verified(id: Any, stored_checksum: Any, metadata_json: Any, text: Any) -> Document:
    verify(id, stored_checksum, metadata_json, text)
    return Document(text, id, json.loads(metadata_json))
