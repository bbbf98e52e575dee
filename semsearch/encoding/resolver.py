"""Decides which encoder serves an index: the one that its vectors came from, loaded when first needed."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from semsearch.encoding.backends.protocol import RuntimeOptions
from semsearch.encoding.backends.selection import CUSTOM_PREFIX, load_backend
from semsearch.encoding.encoder import Encoder, ModelChoice
from semsearch.encoding.probe import PROBE_TEXTS, same_vectors, unpack_probe
from semsearch.errors import ModelError, SemsearchError
from semsearch.store.protocol import Contents, Store
from semsearch.types import DEFAULT_MODEL, MULTILINGUAL_MODEL, ModelInfo, Precision, Role, Span, Vectors, same_space

if TYPE_CHECKING:
    from distributed import Client

    from semsearch.encoding.reranker import Reranker

_SAMPLE_TEXTS = 1000


class EncoderResolver:
    """Loads the encoders and rerankers of one open index, and refuses a model that is not the index's."""

    def __init__(self, precision: Precision, device: str, client: Client | None) -> None:
        # int8 and other machines are for bulk work alone: queries are few, and get the model's exact vectors.
        self._for_passages = RuntimeOptions(precision, device, client)
        self._for_queries = RuntimeOptions(
            "float32" if precision == "int8" else precision, "auto" if client else device
        )
        self._default = DEFAULT_MODEL
        self._chosen: Encoder | None = None
        self._encoders: dict[tuple[ModelInfo, RuntimeOptions], Encoder] = {}
        self._rerankers: dict[str, Reranker] = {}

    def load(self, choice: ModelChoice, stored: ModelInfo | None = None) -> Encoder:
        """Load a model without choosing it. If it is the `stored` one, it comes at that one's commit and identity."""
        if not isinstance(choice, str | os.PathLike):
            encoder = Encoder.load(choice, client=self._for_passages.client)
        else:
            name = os.fspath(choice)
            is_pinned = stored and stored.name in (name, f"sentence-transformers/{name}")
            name, revision = (stored.name, stored.revision) if stored and is_pinned else (name, None)
            encoder = Encoder(load_backend(name, self._for_passages, revision, stored))
        return self._identified(encoder, stored)

    def bind(self, store: Store, choice: ModelChoice) -> None:
        """Give a new index this model, or make sure that an older one already has it."""
        contents = store.contents()
        encoder = self.load(choice, None if contents.is_new else contents.model)
        if contents.is_new and contents.model != encoder.model:
            store.use_model(encoder.model)
        _check_match(encoder.model, store.contents())
        self.choose(encoder, choice)

    def choose(self, encoder: Encoder, choice: ModelChoice) -> None:
        """Use this encoder from now on, and refuse the index if another process moves it to another model."""
        self._chosen = encoder
        self._encoders[encoder.model, self._for_passages] = encoder
        if not isinstance(choice, str | os.PathLike):  # an object cannot be loaded again with other options
            self._encoders[encoder.model, self._for_queries] = encoder

    def choose_default(self, language: str) -> str | None:
        """Choose the model of a new index by its language, unless one was named. Return any notice for the user."""
        if self._chosen:
            return None
        self._default, notice = default_model(language)
        return notice

    def encoder(self, contents: Contents, role: Role) -> Encoder:
        """Return the encoder for an index's queries or passages."""
        options = self._for_queries if role == "query" else self._for_passages
        model = self._chosen.model if self._chosen else contents.model
        if model is None:
            if not contents.is_new:
                raise _no_model()
            encoder = Encoder(load_backend(self._default, options))
            return self._encoders.setdefault((encoder.model, options), encoder)
        encoder = self._encoders.get((model, options)) or self._load_stored(model, options)
        _check_match(encoder.model, contents)
        return encoder

    def reranker(self, name: str | os.PathLike[str] | None = None) -> Reranker:
        """Return the cross-encoder with this hub name or folder, or the default one."""
        from semsearch.encoding.reranker import RERANKER, Reranker

        name = RERANKER if name is None else os.fspath(name)
        return self._rerankers.get(name) or self._rerankers.setdefault(name, Reranker(name))

    def _load_stored(self, model: ModelInfo, options: RuntimeOptions) -> Encoder:
        if model.name.startswith(CUSTOM_PREFIX):
            raise ModelError(
                f'this index was built with an encoder of your own ("{model.name}"), which it cannot load; '
                "pass it again, as in `Index.open(path, model=encoder)`, or run `semsearch reindex --model M`"
            )
        try:
            encoder = Encoder(load_backend(model.name, options, model.revision, model))
        except ModelError as error:
            raise ModelError(
                f"this index's model cannot be loaded: {error}. If it has moved, run `semsearch reindex --model M`"
            ) from error
        encoder = self._identified(encoder, model)
        return self._encoders.setdefault((encoder.model, options), encoder)

    def _identified(self, encoder: Encoder, stored: ModelInfo | None) -> Encoder:
        """Give the encoder the stored model's identity, if either is known only by its vectors and those agree."""
        model = encoder.model
        if not stored or same_space(model, stored) or model.dimension != stored.dimension:
            return encoder
        if stored.probe:
            is_same = same_vectors(_probe(encoder), unpack_probe(stored.probe))
        elif model.probe:
            try:
                is_same = same_vectors(_probe(encoder), _probe(self._load_stored(stored, self._for_queries)))
            except SemsearchError:  # a stored model that cannot be loaded cannot be compared
                is_same = False
        else:
            is_same = False
        return Encoder(encoder.backend, stored) if is_same else encoder


def default_model(language: str) -> tuple[str, str | None]:
    """Return the model for a language where the user named none, and a notice if it is not the usual one."""
    from semsearch.text.language import ENGLISH

    if language == ENGLISH:
        return DEFAULT_MODEL, None
    return MULTILINGUAL_MODEL, (
        f'The text is mostly not English ("{language}"), so the model is {MULTILINGUAL_MODEL}; --model names another.'
    )


def is_unreadable(spans: Sequence[Span]) -> bool:
    """Return whether the model cannot read most of a text's passages."""
    return 2 * sum(span.readable for span in spans) < len(spans)


def refuse_unreadable(encoder: Encoder, texts: Sequence[str], source: str) -> None:
    """Raise a `ModelError` if the model cannot read most of a sample of these texts."""
    sample = texts[:: len(texts) // _SAMPLE_TEXTS + 1]
    unreadable = [text for text, spans in zip(sample, encoder.split(sample), strict=True) if is_unreadable(spans)]
    if 2 * len(unreadable) > len(sample):
        raise cannot_read(encoder.model, f'most of "{source}", such as "{unreadable[0]:.40}"')


def cannot_read(model: ModelInfo, what: str) -> ModelError:
    """Return the error for text whose words are not in the model's vocabulary."""
    is_multilingual = model.name.endswith(MULTILINGUAL_MODEL)
    advice = "another model" if is_multilingual else f"a multilingual model such as {MULTILINGUAL_MODEL}"
    return ModelError(
        f'model "{model.name}" cannot read {what}: it sees mostly unknown tokens or single letters; '
        f"use {advice} (`semsearch reindex --model M` moves an existing index)"
    )


def _probe(encoder: Encoder) -> Vectors:
    if encoder.model.probe:
        return unpack_probe(encoder.model.probe)
    return encoder.encode(PROBE_TEXTS, role="passage")


def _check_match(model: ModelInfo, contents: Contents) -> None:
    stored = contents.model
    if stored is None:
        if not contents.is_new:
            raise _no_model()
        return
    if same_space(stored, model) and stored.dimension == model.dimension:
        return
    if same_space(stored, model):
        fault = f'model "{model.name}" has {model.dimension} dimensions, but this index has {stored.dimension}'
    elif stored.name == model.name:
        fault = f'model "{model.name}" has changed since this index was built with it'
    else:
        fault = f'this index was built with "{stored.name}", not "{model.name}"'
    is_object = model.name.startswith(CUSTOM_PREFIX)
    fix = "call `index.reindex(encoder)`" if is_object else f"run `semsearch reindex --model {model.name}`"
    raise ModelError(f"{fault}; to encode it anew, {fix}")


def _no_model() -> ModelError:
    return ModelError(
        "this index was made from ready vectors and has no model, so it takes vectors, not text; "
        "to give it one, run `semsearch reindex --model M`"
    )
