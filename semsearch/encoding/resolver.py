"""Which encoder serves an index: the one that its vectors came from, loaded when first needed."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from semsearch.errors import ModelError
from semsearch.store.protocol import Contents, Store
from semsearch.types import DEFAULT_MODEL, MULTILINGUAL_MODEL, ModelInfo, Precision, Role, Span

if TYPE_CHECKING:
    from distributed import Client

    from semsearch.encoding.encoder import TextEncoder
    from semsearch.encoding.reranker import Reranker

ModelChoice: TypeAlias = "str | os.PathLike[str] | TextEncoder"


class RuntimeOptions(NamedTuple):
    precision: Precision
    device: str
    client: Client | None


class EncoderResolver:
    def __init__(self, precision: Precision, device: str, client: Client | None) -> None:
        # int8 and other machines are for bulk work alone: queries are few, and get the model's exact vectors.
        self._for_passages = RuntimeOptions(precision, device, client)
        self._for_queries = RuntimeOptions(
            "float32" if precision == "int8" else precision, "auto" if client else device, None
        )
        self._chosen: TextEncoder | None = None
        self.is_ours = True  # and not an encoder object that the user brought
        self._loaded: dict[tuple[ModelInfo, RuntimeOptions], TextEncoder] = {}

    def bind(self, store: Store, choice: ModelChoice) -> None:
        """Give a new index this model, or make sure that an older one already has it."""
        contents = store.contents()
        encoder = self.load(choice, contents.model)
        if contents.is_new and contents.model != encoder.model:
            store.use_model(encoder.model)
        _check_match(encoder.model, store.contents())
        self.choose(encoder, choice)

    def choose(self, encoder: TextEncoder, choice: ModelChoice) -> None:
        """From now on, use this encoder or refuse."""
        self._chosen, self.is_ours = encoder, encoder is not choice

    def load(self, choice: ModelChoice, remembered: ModelInfo | None = None) -> TextEncoder:
        """A hub model that the index remembers is loaded at the commit that it is pinned to."""
        if not isinstance(choice, str | os.PathLike):
            if self._for_passages.client:
                raise ModelError("an encoder object cannot be sent to Dask's workers; give the model's name or folder")
            return choice
        name = os.fspath(choice)
        if remembered and remembered.revision and remembered.name in (name, f"sentence-transformers/{name}"):
            return self._load(remembered.name, remembered.revision, self._for_passages)
        return self._load(name, None, self._for_passages)

    def encoder(self, contents: Contents, role: Role) -> TextEncoder:
        model = self._chosen.model if self._chosen else contents.model
        if model is None:
            if not contents.is_new:
                raise _no_model()
            return self.load(DEFAULT_MODEL)
        way = self._for_queries if role == "query" else self._for_passages
        if self._chosen and (way == self._for_passages or not self.is_ours):
            encoder = self._chosen
        else:
            encoder = self._loaded.get((model, way)) or self._remembered(model, way)
        _check_match(encoder.model, contents)
        return encoder

    @cached_property
    def reranker(self) -> Reranker:
        from semsearch.encoding.reranker import Reranker

        return Reranker()

    def _remembered(self, model: ModelInfo, way: RuntimeOptions) -> TextEncoder:
        try:
            return self._load(model.name, model.revision, way)
        except ModelError as error:
            raise ModelError(
                f"this index's model cannot be loaded: {error}. If it has moved, run `semsearch reindex --model M`"
            ) from error

    def _load(self, name: str, revision: str | None, way: RuntimeOptions) -> TextEncoder:
        from semsearch.encoding.encoder import Encoder

        encoder = Encoder.load(name, revision=revision, **way._asdict())
        return self._loaded.setdefault((encoder.model, way), encoder)


def _check_match(model: ModelInfo, contents: Contents) -> None:
    stored = contents.model
    if stored is None and not contents.is_new:
        raise _no_model()
    if stored and stored.fingerprint != model.fingerprint:
        if stored.name == model.name:
            fault = f'model "{model.name}" has changed since this index was built with it'
        else:
            fault = f'this index was built with "{stored.name}", not "{model.name}"'
        raise ModelError(f"{fault}; to encode it anew, run `semsearch reindex --model {model.name}`")


def is_unreadable(spans: Sequence[Span]) -> bool:
    return 2 * sum(span.readable for span in spans) < len(spans)


def refuse_unreadable(encoder: TextEncoder, texts: Sequence[str], source: str) -> None:
    sample = texts[:: len(texts) // 1000 + 1]
    unreadable = [text for text, spans in zip(sample, encoder.split(sample), strict=True) if is_unreadable(spans)]
    if 2 * len(unreadable) > len(sample):
        raise cannot_read(encoder.model, f'most of "{source}", such as "{unreadable[0]:.40}"')


def cannot_read(model: ModelInfo, what: str) -> ModelError:
    advice = (
        "another model"
        if model.name.endswith(MULTILINGUAL_MODEL)
        else f"a multilingual model such as {MULTILINGUAL_MODEL}"
    )
    return ModelError(f'model "{model.name}" cannot read {what}: it sees mostly unknown tokens; use {advice}')


def _no_model() -> ModelError:
    return ModelError(
        "this index was made from ready vectors and has no model, so it takes vectors, not text; "
        "to give it one, run `semsearch reindex --model M`"
    )
