"""The encoder: a Sentence-BERT model behind one method, on whichever runtime suits the job."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from semsearch._utils.threads import core_count
from semsearch._utils.validation import check_options, check_text
from semsearch._utils.vectors import mean_vectors
from semsearch._utils.vectors import normalize as to_unit_length
from semsearch.encoding.backends.selection import BackendSelector
from semsearch.encoding.model.config import ModelConfig, describe
from semsearch.encoding.model.hub import locate
from semsearch.errors import InputError, ModelError
from semsearch.types import BULK_TEXTS, DEFAULT_MODEL, ModelInfo, Precision, Role, Span, Vectors

if TYPE_CHECKING:
    from distributed import Client

    from semsearch.encoding.backends.dask import DaskBackend

_TEXTS_AT_ONCE = 16384  # bounds the memory that token ids take


class TextEncoder(Protocol):
    """What an index asks of an encoder."""

    @property
    def model(self) -> ModelInfo: ...

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        """The passages of each text."""

    def encode(
        self, texts: Sequence[str], *, role: Role, bulk: bool, progress: Callable[[int], object] | None
    ) -> Vectors:
        """One vector for each text. `bulk` says that the job is large; `progress` takes counts as they finish."""


class Encoder:
    """Turns texts into vectors. It is safe to share among threads."""

    def __init__(
        self, description: ModelConfig, precision: Precision, device: str, client: Client | None = None
    ) -> None:
        self.model = description.identify()
        self.max_length = description.max_length
        self._description, self._client = description, client
        self._runtimes = BackendSelector(description, self.model, precision, device, core_count())

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        precision: Precision = "float32",
        device: str = "auto",
        revision: str | None = None,
        client: Client | None = None,
    ) -> Encoder:
        """Load a folder, a hub name, or a bare name under `sentence-transformers/`. A Dask `client` does the work."""
        check_options(precision, device)
        return cls(describe(locate(os.fspath(model), revision)), precision, device, client)

    def encode(
        self,
        texts: Iterable[str],
        *,
        role: Role | None = None,
        bulk: bool | None = None,
        normalize: bool = True,
        progress: Callable[[int], object] | None = None,
    ) -> Vectors:
        """An (n, d) array of unit vectors, or one vector for one string.

        `role` adds the model's prompt for queries or passages. A text is read up to `max_length` tokens;
        `split` says where to cut a longer one. Without `normalize`, the result is the model's own output.
        """
        if role not in self._description.prompts:
            raise InputError(f'unknown role {role!r}; use "query" or "passage"')
        listed = _checked([texts] if isinstance(texts, str) else texts)
        vectors = np.empty((len(listed), self.model.dimension), np.float32)
        for start in range(0, len(listed), _TEXTS_AT_ONCE):
            rows = slice(start, start + _TEXTS_AT_ONCE)
            self._fill(vectors[rows], listed[rows], role, len(listed) >= BULK_TEXTS if bulk is None else bulk, progress)
            if normalize or self._description.head.normalizes:
                vectors[rows] = to_unit_length(vectors[rows])
        return vectors[0] if isinstance(texts, str) else vectors

    def encode_whole(self, texts: Sequence[str], role: Role | None = None) -> Vectors:
        """As `encode`, but a text longer than the model reads gets the mean of its passages' vectors."""
        pieces = [
            [text[span.start : span.end] for span in own] for text, own in zip(texts, self.split(texts), strict=True)
        ]
        return mean_vectors(pieces, self.encode([piece for own in pieces for piece in own], role=role))

    def count_tokens(self, texts: Sequence[str]) -> int:
        """How many the model reads of these texts."""
        return sum(map(len, self._runtimes.tokens.ids(texts, None)))

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each text's passages: cut at natural boundaries, and none longer than the model reads."""
        return self._runtimes.tokens.split(_checked(texts))

    def _fill(
        self,
        vectors: Vectors,
        texts: Sequence[str],
        role: Role | None,
        bulk: bool,
        progress: Callable[[int], object] | None,
    ) -> None:
        rows: dict[str, list[int]] = defaultdict(list)
        for row, text in enumerate(texts):
            rows[text].append(row)
        distinct, places = list(rows), list(rows.values())

        def deliver(positions: Sequence[int], done: Vectors) -> None:
            own = [places[position] for position in positions]
            filled = [row for repeats in own for row in repeats]
            vectors[filled] = done[[number for number, repeats in enumerate(own) for _ in repeats]]
            if progress:
                progress(len(filled))

        if self._client:
            self._cluster.run(distinct, role, deliver, bulk=bulk)
        else:
            self._runtimes.for_job(bulk).run(distinct, role, deliver)
        if not np.isfinite(vectors).all():
            raise ModelError(f'model "{self.model.name}" gives vectors that are not finite; check its weights')

    @cached_property
    def _cluster(self) -> DaskBackend:
        from semsearch.encoding.backends.dask import DaskBackend

        return DaskBackend(self._client, self._description, self.model, self._runtimes.precision, self._runtimes.device)


def _checked(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    for number, text in enumerate(listed):
        check_text(text, f"text {number}")
    return listed
