"""The back end for a user's encoder: a function, or an object with an `encode` method."""

import copy
import inspect
from typing import Any

import numpy as np

from semsearch._utils.batching import batched
from semsearch.encoding.backends.protocol import Backend, OnDone, RuntimeOptions
from semsearch.encoding.backends.selection import CUSTOM_PREFIX
from semsearch.encoding.model.config import fingerprint
from semsearch.encoding.model.tokenizer import without_limits
from semsearch.encoding.probe import PROBE_TEXTS, pack_probe
from semsearch.errors import ModelError
from semsearch.text.chunking import Chunker
from semsearch.types import ModelInfo, Role, Span, Vectors

_TEXTS_PER_CALL = 1024  # progress is reported between calls
_METHOD_BY_ROLE = {"query": "encode_query", "passage": "encode_document"}  # with these, a model adds its prompts


def load(encoder: Any, options: RuntimeOptions) -> Backend:
    """Return the back end for an object that a user gave as a model."""
    options.refuse_client("an encoder object")
    if isinstance(getattr(encoder, "model", None), ModelInfo) and hasattr(encoder, "split"):
        return SelfDescribedBackend(encoder)
    if not callable(getattr(encoder, "encode", encoder)):
        raise ModelError(
            f"the model is the {type(encoder).__name__} {encoder!r:.40}; give a name, a folder, a function of a list "
            "of texts, or an object with an `encode` method"
        )
    return CustomBackend(encoder)


class CustomBackend(Backend):
    """A function or an object with `encode(texts)`. Its vectors for the probe texts identify it."""

    thread_safe = False

    def __init__(self, encoder: Any) -> None:
        self._encoder = encoder
        name = CUSTOM_PREFIX + getattr(encoder, "__name__", type(encoder).__name__)
        try:
            output = self._call(list(PROBE_TEXTS), "passage")
        except Exception as error:
            raise ModelError(
                f'encoder "{name}" failed on a list of texts ({error!r:.200}); it must return a vector for each'
            ) from error
        vectors = _as_vectors(output, name, len(PROBE_TEXTS), None)
        probe = pack_probe(vectors)
        self.model = ModelInfo(name, fingerprint(probe), vectors.shape[1], probe=probe)
        # A SentenceTransformer shows its tokenizer and its limit, past which it would drop text.
        tokenizer = getattr(getattr(encoder, "tokenizer", None), "backend_tokenizer", None)
        limit = getattr(encoder, "max_seq_length", None)
        self._chunker = None
        if isinstance(limit, int) and limit > 0:
            self.max_length = limit
            if tokenizer:
                prompt = getattr(encoder, "prompts", {}).get("document") or ""
                self._chunker = Chunker(without_limits(copy.deepcopy(tokenizer)), limit, prompt)

    def encode(self, texts: list[str], *, role: Role | None, bulk: bool, on_done: OnDone) -> Vectors:
        parts = []
        for batch in batched(texts, _TEXTS_PER_CALL):
            parts.append(_as_vectors(self._call(list(batch), role), self.model.name, len(batch), self.model.dimension))
            on_done(len(batch))
        return np.concatenate(parts)

    def split(self, texts: list[str], max_tokens: int) -> list[list[Span]]:
        return self._chunker.split(texts, max_tokens) if self._chunker else super().split(texts, max_tokens)

    def _call(self, texts: list[str], role: Role | None) -> object:
        plain = getattr(self._encoder, "encode", self._encoder)
        return (getattr(self._encoder, _METHOD_BY_ROLE[role], plain) if role else plain)(texts)


class SelfDescribedBackend(Backend):
    """An object that states its `model`, cuts texts with `split`, and has `encode(texts, role, bulk, progress)`."""

    thread_safe = False
    max_length = 2**24  # its `split` knows the real limit

    def __init__(self, encoder: Any) -> None:
        self._encoder, self.model = encoder, encoder.model

    def encode(self, texts: list[str], *, role: Role | None, bulk: bool, on_done: OnDone) -> Vectors:
        reported: list[int] = []

        def progress(step: Any) -> None:
            """Take a count of texts just done, or the `Progress` of an `Encoder` that the object wraps."""
            reported.append(step.texts - sum(reported) if isinstance(step, tuple) else step)  # type: ignore[attr-defined]
            on_done(reported[-1])

        output = self._encoder.encode(texts, role=role, bulk=bulk, progress=progress)
        vectors = _as_vectors(output, self.model.name, len(texts), self.model.dimension)
        on_done(len(texts) - sum(reported))
        return vectors

    def split(self, texts: list[str], max_tokens: int) -> list[list[Span]]:
        takes_limit = "max_tokens" in inspect.signature(self._encoder.split).parameters
        spans = list(self._encoder.split(texts, max_tokens=max_tokens) if takes_limit else self._encoder.split(texts))
        if len(spans) != len(texts):
            raise ModelError(f'encoder "{self.model.name}" split {len(texts)} texts into {len(spans)} lists of spans')
        return spans


def _as_vectors(output: object, name: str, count: int, dimension: int | None) -> Vectors:
    """Return a float32 copy of an encoder's output, which must be one finite row for each text."""
    expected = f"{count} rows of {dimension} numbers" if dimension else f"{count} rows of numbers"
    try:
        array = np.asarray(output)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ModelError(f'encoder "{name}" must return {expected} for {count} texts ({error!s:.200})') from error
    if array.dtype.kind not in "fiu" or array.ndim != 2 or array.shape != (count, dimension or array.shape[1] or 1):
        raise ModelError(
            f'encoder "{name}" must return {expected} for {count} texts, not {array.dtype} of shape {array.shape}'
        )
    vectors = array.astype(np.float32)
    if not np.isfinite(vectors).all():
        raise ModelError(f'encoder "{name}" returned NaN or infinity; it must return finite numbers')
    return vectors
