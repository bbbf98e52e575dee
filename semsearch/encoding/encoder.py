"""The encoder: a Sentence-BERT model behind one method, on whichever runtime suits the job."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

import numpy as np

from semsearch.cores import in_parallel
from semsearch.encoding.architectures import ARCHITECTURES
from semsearch.encoding.batches import Runtime, TokenIds, batches
from semsearch.encoding.description import Description, describe
from semsearch.encoding.hub import locate, weight_files
from semsearch.encoding.tokens import Tokens
from semsearch.errors import InputError, ModelError, require_torch
from semsearch.records import BULK_TEXTS, DEFAULT_MODEL, Model, Precision, Role, Span, Vectors
from semsearch.validation import check_options, check_text
from semsearch.vectors import mean_vectors, unit

if TYPE_CHECKING:
    from semsearch.encoding.cpu import GraphRuntime

_TEXTS_AT_ONCE = 16384  # bounds the memory that token ids take
_WORTHWHILE_SPEEDUP = 1.1


class TextEncoder(Protocol):
    """What an index asks of an encoder."""

    @property
    def model(self) -> Model: ...

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        """The passages of each text."""

    def encode(
        self, texts: Sequence[str], *, role: Role, bulk: bool, progress: Callable[[int], object] | None
    ) -> Vectors:
        """One vector for each text. `bulk` says that the job is large; `progress` takes counts as they finish."""


class Encoder:
    """Turns texts into vectors. It is safe to share among threads."""

    def __init__(self, description: Description, precision: Precision, device: str) -> None:
        self.model = description.identify()
        self.max_length = description.max_length
        self._description = description
        self._precision = precision
        self._device = device

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        precision: Precision = "float32",
        device: str = "auto",
        revision: str | None = None,
    ) -> Encoder:
        """Load a folder, a hub name, or a bare name under `sentence-transformers/`."""
        check_options(precision, device)
        return cls(describe(locate(os.fspath(model), revision)), precision, device)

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
            runtime = self._runtime(len(listed) >= BULK_TEXTS if bulk is None else bulk)
            rows = slice(start, start + _TEXTS_AT_ONCE)
            self._fill(vectors[rows], listed[rows], role, runtime, progress)
            if normalize or self._description.head.normalizes:
                vectors[rows] = unit(vectors[rows])
        return vectors[0] if isinstance(texts, str) else vectors

    def encode_whole(self, texts: Sequence[str], role: Role | None = None) -> Vectors:
        """As `encode`, but a text longer than the model reads gets the mean of its passages' vectors."""
        pieces = [
            [text[span.start : span.end] for span in own] for text, own in zip(texts, self.split(texts), strict=True)
        ]
        return mean_vectors(pieces, self.encode([piece for own in pieces for piece in own], role=role))

    def count_tokens(self, texts: Sequence[str]) -> int:
        """How many the model reads of these texts."""
        return sum(map(len, self._tokens.ids(texts, None)))

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each text's passages: cut at natural boundaries, and none longer than the model reads."""
        return self._tokens.split(_checked(texts))

    def _fill(
        self,
        vectors: Vectors,
        texts: Sequence[str],
        role: Role | None,
        runtime: Runtime,
        progress: Callable[[int], object] | None,
    ) -> None:
        work = list(batches(self._tokens.ids(texts, role), runtime.batch_tokens))
        skip = 0 if self._description.pools_prompt else self._tokens.prompt_length(role)

        def run(batch: tuple[list[int], TokenIds]) -> None:
            positions, ids = batch
            vectors[positions] = self._description.head(runtime.states(ids, alone=len(work) == 1), skip)
            if progress:
                progress(len(positions))

        in_parallel(run, work, runtime.workers)
        if not np.isfinite(vectors).all():
            raise ModelError(f'model "{self.model.name}" gives vectors that are not finite; check its weights')

    def _runtime(self, bulk: bool) -> Runtime:
        if self._precision == "int8":
            return self._checked_int8()
        if self._device not in ("auto", "cpu") or (self._device == "auto" and bulk and self._has_gpu):
            return self._gpu
        if self._precision == "auto" and bulk and self._has_graph:
            verdict = self._int8.verdict
            if verdict["faithful"] and verdict["speedup"] >= _WORTHWHILE_SPEEDUP:
                return self._int8
        return self._float32

    def _checked_int8(self) -> Runtime:
        if not self._has_graph:
            raise ModelError(
                f'model "{self.model.name}" cannot run in int8, which needs a BERT-family model in '
                'safetensors; use the precision "float32"'
            )
        if not self._int8.verdict["faithful"]:
            raise ModelError(
                f'model "{self.model.name}" is not faithful in int8 on this CPU '
                f'(mean cosine {self._int8.verdict["mean"]:.4f}); use the precision "float32"'
            )
        return self._int8

    @cached_property
    def _tokens(self) -> Tokens:
        return Tokens(self._description)

    @cached_property
    def _has_graph(self) -> bool:
        config = self._description.config
        architecture = ARCHITECTURES.get(config.get("model_type", ""))
        in_safetensors = weight_files(self._description.folder)[0].suffix == ".safetensors"
        return bool(architecture and architecture.covers(config) and in_safetensors and find_spec("onnxruntime"))

    @cached_property
    def _has_gpu(self) -> bool:
        # Importing torch takes seconds, so look for the driver first.
        if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")):
            return False
        from semsearch.encoding.reference import has_device

        return has_device("cuda")

    @cached_property
    def _gpu(self) -> Runtime:
        device = "cuda" if self._device == "auto" else self._device
        return self._transformers(device, f'the device "{device}" was asked for')

    @cached_property
    def _float32(self) -> Runtime:
        if not self._has_graph:
            return self._transformers("cpu", f'model "{self.model.name}" runs only through transformers')
        from semsearch.encoding.cpu import float32_runtime

        return float32_runtime(self._description, self.model)

    @cached_property
    def _int8(self) -> GraphRuntime:
        from semsearch.encoding.cpu import int8_runtime

        return int8_runtime(self._description, self.model, self._tokens)

    def _transformers(self, device: str, reason: str) -> Runtime:
        require_torch(reason)
        from semsearch.encoding.reference import TransformersRuntime

        return TransformersRuntime(self._description, device)


def _checked(texts: Iterable[str]) -> list[str]:
    listed = list(texts)
    for number, text in enumerate(listed):
        check_text(text, f"text {number}")
    return listed
