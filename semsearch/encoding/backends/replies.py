"""Keeps an embedding API's replies on disk while a job runs, so that a job that fails is not paid for twice."""

import hashlib
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from semsearch._utils.files import atomic_write
from semsearch.encoding.cache import cache_root
from semsearch.encoding.model.config import fingerprint
from semsearch.encoding.probe import pack_probe, same_vectors, unpack_probe
from semsearch.errors import InputError
from semsearch.types import ModelInfo, Vectors

_KEPT_SECONDS = 7 * 24 * 3600


def identify(name: str, probe_vectors: Vectors) -> ModelInfo:
    """Return the identity of the model behind a name: the one that this machine gave it before, if any.

    An API's jitter would otherwise give every run another fingerprint, and no run could resume an earlier one.
    """
    root = cache_root() / "replies"
    probe = pack_probe(probe_vectors)
    for file in sorted(root.glob("*/probe.txt")):
        with suppress(OSError, ValueError):
            known = file.read_text()
            if file.parent.name == fingerprint([name, known]) and same_vectors(unpack_probe(known), probe_vectors):
                probe = known
                break
    model = ModelInfo(name, fingerprint([name, probe]), probe_vectors.shape[1], probe=probe)
    file = root / model.fingerprint / "probe.txt"
    with suppress(OSError):
        root.mkdir(0o700, parents=True, exist_ok=True)
        file.parent.mkdir(exist_ok=True)
        if not file.exists():
            file.write_text(probe)
    return model


class ReplyJournal:
    """One job's replies, a file for each, with the texts' digests and never the texts. It works without a cache too."""

    def __init__(self, model: ModelInfo) -> None:
        self._folder = cache_root() / "replies" / model.fingerprint
        self._record = np.dtype([("digest", "V16"), ("vector", "<f4", (model.dimension,))])
        self._used: list[Path] = []

    def recover(self, texts: Sequence[str]) -> dict[str, Vectors]:
        """Return the vectors that a failed job got for any of these texts."""
        files = list(self._folder.glob("*.npy"))
        by_digest = {_digest(text): text for text in texts} if files else {}
        recovered: dict[str, Vectors] = {}
        for file in files:
            with suppress(OSError, ValueError, EOFError):
                records = np.load(file)
                digests = records["digest"].tolist()
                rows = [row for row, digest in enumerate(digests) if digest in by_digest]
                recovered |= {by_digest[digests[row]]: records["vector"][row] for row in rows}
                if len(rows) == len(records) or time.time() - file.stat().st_mtime > _KEPT_SECONDS:
                    self._used.append(file)
        return recovered

    def keep(self, texts: Sequence[str], vectors: Vectors) -> None:
        """Write a reply to disk. Any thread may call this."""
        records = np.empty(len(texts), self._record)
        records["digest"], records["vector"] = [_digest(text) for text in texts], vectors
        file = self._folder / f"{uuid.uuid4().hex}.npy"
        with suppress(InputError), atomic_write(file) as stream:
            np.save(stream, records)
        self._used.append(file)

    def discard(self) -> None:
        """Delete the replies of a job that has succeeded."""
        for file in self._used:
            with suppress(OSError):
                file.unlink()


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
