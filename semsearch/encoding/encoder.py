"""The encoder: one class that turns texts into vectors, whichever back end does the work."""

from __future__ import annotations  # inspect.signature would evaluate names that only the type checker imports

import os
import threading
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Protocol, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from semsearch._utils.validation import check_count, check_options, check_text
from semsearch._utils.vectors import mean_vectors
from semsearch.encoding.backends.protocol import Backend, OnDone, RuntimeOptions
from semsearch.encoding.backends.selection import load_backend
from semsearch.errors import InputError, ModelError
from semsearch.types import DEFAULT_MODEL, ModelInfo, Precision, Progress, ProgressCallback, Role, Span, Vectors

if TYPE_CHECKING:
    from distributed import Client

# The work from which a job takes int8 or a GPU, in characters. In float32 it keeps the default model busy for more
# than a second on two cores, while a cached int8 graph opens in a small part of that.
BULK_CHARACTERS = 100_000
_CHARACTERS_PER_TEXT = 10  # what a text's special tokens cost
_SURELY_VALID_CHARACTERS = 1_000_000
_UNIT_TOLERANCE = 1e-6  # scaling a unit vector again would only change its rounding


class TextEncoder(Protocol):
    """An encoder of your own, for `model=`: any object with this one method. A plain function will do too."""

    def encode(self, texts: list[str], /) -> ArrayLike:
        """Return the texts' vectors.

        Args:
            texts: One or more texts.

        Returns:
            One row of numbers for each text, in order and always of the same size. Their length does not matter.
        """


type ModelChoice = str | os.PathLike[str] | Encoder | TextEncoder | Callable[[list[str]], ArrayLike]


def is_bulk(texts: int, characters: int) -> bool:
    """Return whether a job with this many texts and characters repays setting up int8 or a GPU.

    The job alone decides, and neither a clock nor the cache, so that the same job always gets the same vectors.
    """
    return characters + _CHARACTERS_PER_TEXT * texts >= BULK_CHARACTERS


class Encoder:
    """Turns texts into vectors. Get one from `Encoder.load` or `Index.encoder`.

    Attributes:
        model: The model's name, fingerprint and dimension.
        max_length: The most tokens that the model reads of a passage.
        thread_safe: Whether threads may share it. That holds for every model but an object of your own.
    """

    def __init__(self, backend: Backend, model: ModelInfo | None = None) -> None:
        self.model = model or backend.model
        self.max_length = backend.max_length
        self.thread_safe = backend.thread_safe
        self.backend = backend

    @classmethod
    def load(
        cls,
        model: ModelChoice = DEFAULT_MODEL,
        *,
        precision: Precision = "float32",
        device: str = "auto",
        revision: str | None = None,
        client: Client | None = None,
    ) -> Encoder:
        """Load a model, and download it first if it is not cached.

        Args:
            model: A folder, a Hugging Face name, a bare name under `sentence-transformers/`, or `openai:NAME` for an
                embedding API. Or an encoder of your own: a function of a list of texts, or a `TextEncoder`.
            precision: "float32" for a transformer's exact vectors, "int8" for quicker ones on the CPU, or "auto"
                to choose by the size of each job.
            device: Where a transformer runs: "cpu", "cuda", "cuda:N" or "mps". "auto" gives large jobs to a GPU.
            revision: A branch, tag or commit of a Hugging Face model.
            client: A Dask client whose workers run the transformer.

        Returns:
            The encoder.

        Raises:
            ModelError: The model cannot be found, or is of a kind that semsearch cannot run faithfully.
            InputError: An option is unknown, or the model needs an extra that is not installed.

        Example:
            >>> from semsearch import Encoder
            >>> Encoder.load("all-MiniLM-L6-v2").model.dimension
            384
        """
        check_options(precision, device)
        if isinstance(model, Encoder) and not client:
            return model
        return cls(load_backend(model, RuntimeOptions(precision, device, client), revision))

    def encode(
        self,
        texts: str | Iterable[str],
        *,
        role: Role | None = None,
        bulk: bool | None = None,
        normalize: bool = True,
        progress: ProgressCallback | None = None,
    ) -> Vectors:
        """Return a vector for each text. The model reads only the first `max_length` tokens; see `encode_whole`.

        Args:
            texts: Several texts, or one.
            role: "query" or "passage", to add the model's prompt for that use.
            bulk: Whether the texts are part of a large job, which "auto" runs in int8 or on a GPU. By default,
                their size decides.
            normalize: Whether to scale the vectors to unit length. Otherwise they are the model's raw output.
            progress: A function that receives a `Progress` as texts are done.

        Returns:
            A float32 array of shape (texts, dimension), or (dimension,) for one string.

        Raises:
            InputError: A text is not a valid string, or the role is unknown.
            ModelError: The model failed, or gave vectors of the wrong shape or that are not finite.

        Example:
            >>> from semsearch import Encoder
            >>> cat, kitten, tax = Encoder.load().encode(["A cat sleeps.", "A kitten naps.", "Taxes are due."])
            >>> bool(cat @ kitten > cat @ tax)
            True
        """
        if role is not None and role not in get_args(Role.__value__):
            raise InputError(f'unknown role {role!r}; use "query" or "passage"')
        listed = _checked_texts(texts)
        if not listed:
            return np.empty((0, self.model.dimension), np.float32)
        bulk = is_bulk(len(listed), sum(map(len, listed))) if bulk is None else bulk
        vectors = self.backend.encode(listed, role=role, bulk=bulk, on_done=_counter(len(listed), progress))
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        if not np.isfinite(norms).all():
            raise ModelError(f'model "{self.model.name}" gives vectors that are not finite; check its weights')
        if normalize and (is_off := np.abs(norms - 1) > _UNIT_TOLERANCE).any():
            vectors /= np.where(is_off, np.maximum(norms, 1e-30), 1)[:, None]
        return vectors[0] if isinstance(texts, str) else vectors

    def encode_whole(self, texts: str | Iterable[str], role: Role | None = None) -> Vectors:
        """Return a unit vector for each text, of any length: the mean of its passages' vectors, weighted by length.

        Args:
            texts: Several texts, or one.
            role: "query" or "passage", to add the model's prompt for that use.

        Returns:
            A float32 array of shape (texts, dimension), or (dimension,) for one string.

        Raises:
            InputError: A text is not a valid string, or the role is unknown.
            ModelError: The model failed.

        Example:
            >>> from semsearch import Encoder
            >>> Encoder.load().encode_whole("A long report. " * 200).shape
            (384,)
        """
        listed = _checked_texts(texts)
        passages = [
            [text[span.start : span.end] for span in spans]
            for text, spans in zip(listed, self.split(listed), strict=True)
        ]
        vectors = mean_vectors(passages, self.encode([text for group in passages for text in group], role=role))
        return vectors[0] if isinstance(texts, str) else vectors

    @overload
    def split(self, texts: str, max_tokens: int | None = None) -> list[Span]: ...  # type: ignore[overload-overlap]

    @overload
    def split(self, texts: Iterable[str], max_tokens: int | None = None) -> list[list[Span]]: ...

    def split(self, texts: str | Iterable[str], max_tokens: int | None = None) -> list[Span] | list[list[Span]]:
        """Cut texts at natural boundaries, into passages that the model reads in full.

        Args:
            texts: Several texts, or one.
            max_tokens: A limit on a passage's tokens, where it should be lower than `max_length`.

        Returns:
            For each text, a list of spans with the `start` and `end` of each passage, and whether it is `readable`
            to the model. For one string, that list alone.

        Raises:
            InputError: A text is not a valid string, or the limit is not a positive whole number.

        Example:
            >>> from semsearch import Encoder
            >>> text = "The first sentence is here. The second one follows it."
            >>> [text[span.start : span.end] for span in Encoder.load().split(text, max_tokens=10)]
            ['The first sentence is here.', 'The second one follows it.']
        """
        if max_tokens is not None:
            check_count(max_tokens, "max_tokens")
        spans = self.backend.split(_checked_texts(texts), min(max_tokens or self.max_length, self.max_length))
        return spans[0] if isinstance(texts, str) else spans

    def count_tokens(self, texts: str | Iterable[str]) -> int:
        """Count the tokens that `encode` reads. It is an estimate for a model whose tokenizer is unknown.

        Args:
            texts: Several texts, or one.

        Returns:
            The total over all the texts, special tokens included.

        Raises:
            InputError: A text is not a valid string.
        """
        return self.backend.count_tokens(_checked_texts(texts))


def _checked_texts(texts: str | Iterable[str]) -> list[str]:
    if not isinstance(texts, Iterable) or isinstance(texts, bytes):
        raise InputError(f"texts must be a string or several, not the {type(texts).__name__} {texts!r:.40}")
    listed = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(listed):
        if type(text) is not str or not text.isascii() or len(text) > _SURELY_VALID_CHARACTERS:
            check_text(text, f"text {number}")
    return listed


def _counter(total: int, progress: ProgressCallback | None) -> OnDone:
    """Return a function that adds up the counts of finished texts, from any thread, and reports the sum."""
    lock, done = threading.Lock(), 0

    def on_done(count: int) -> None:
        nonlocal done
        if progress:
            with lock:
                done += count
                progress(Progress(done, done / total))

    return on_done
