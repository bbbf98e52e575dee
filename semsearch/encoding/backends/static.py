"""The back end for static models, where a text's vector is the mean of its tokens' rows in a table.

model2vec's Rust library does the work. A folder that sentence-transformers saved differs from one of model2vec in two
ways, and each gets its own library's vectors: unknown tokens count in the mean, and no text is cut by its characters.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import model2vec_rs
import numpy as np
import safetensors

from semsearch._utils.batching import batched
from semsearch._utils.vectors import normalize
from semsearch.encoding.backends.protocol import Backend, OnDone, RuntimeOptions
from semsearch.encoding.cache import file_digest
from semsearch.encoding.model.config import fingerprint
from semsearch.encoding.model.files import Location, read_json, read_modules, reading_model
from semsearch.encoding.model.settings import SETTINGS_FILE, check_similarity, read_prompts
from semsearch.encoding.model.tokenizer import read_tokenizer, without_limits
from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Role, Span, Vectors

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from semsearch.text.chunking import Chunker

_TEXTS_AT_ONCE = 16384  # the library's buffers for more would be fresh memory each time, which halves its speed
_MODEL2VEC_LENGTH = 512  # its limit where config.json states none
_NO_LIMIT = 2**24
_LONGEST_WORD = 100  # WordPiece makes a longer one an unknown token
_MIN_PASSAGE_TOKENS = 16


def check(location: Location, stored: ModelInfo | None) -> None:
    """Refuse a model whose settings cannot be followed."""
    with reading_model(location.name):
        kinds = [module.kind for module in read_modules(location.folder)]
        if kinds[1:] not in ([], ["Normalize"]):
            raise ModelError(
                f'model "{location.name}" has the modules {" ".join(kinds)}; '
                "semsearch runs only Normalize after StaticEmbedding"
            )
        settings = read_json(location.folder / SETTINGS_FILE)
        check_similarity(location.name, settings, normalizes=len(kinds) > 1 and not settings.get("truncate_dim"))


def load(location: Location, options: RuntimeOptions, stored: ModelInfo | None) -> StaticBackend:
    """Return the back end for the model in a folder."""
    options.refuse_client("a static model")
    check(location, stored)
    with reading_model(location.name):
        return StaticBackend(location)


class StaticBackend(Backend):
    """A table of token vectors, which is read when a text is first encoded."""

    def __init__(self, location: Location) -> None:
        modules, settings = read_modules(location.folder), read_json(location.folder / SETTINGS_FILE)
        folder = modules[0].folder
        self._name, self._prompts = location.name, read_prompts(location, settings)
        self._weights_file, self._tokenizer_file = folder / "model.safetensors", folder / "tokenizer.json"
        with self._weights() as weights:
            self._is_model2vec = "embedding.weight" not in set(weights.keys())
            self._table_key = "embeddings" if self._is_model2vec else "embedding.weight"
            _, width = weights.get_slice(self._table_key).get_shape()
        if self._is_model2vec:
            config = read_json(folder / "config.json")
            self._limit = config.get("max_length", _MODEL2VEC_LENGTH)
            self._normalizes = bool(config.get("normalize", len(modules) > 1))
        else:
            self._limit = (read_json(self._tokenizer_file).get("truncation") or {}).get("max_length")
            self._normalizes = len(modules) > 1
        dimension = min(width, settings.get("truncate_dim") or width)
        recipe = {
            "static": [file_digest(self._weights_file), file_digest(self._tokenizer_file)],
            "prompts": [self._prompts["query"], self._prompts["passage"]],
            "sizes": [self._limit, dimension],
        }
        self.model = ModelInfo(location.name, fingerprint(recipe), dimension, location.revision)
        self.max_length = self._limit or _NO_LIMIT

    def encode(self, texts: list[str], *, role: Role | None, bulk: bool, on_done: OnDone) -> Vectors:
        if len(texts) > _TEXTS_AT_ONCE:
            vectors = np.empty((len(texts), self.model.dimension), np.float32)
            for batch in batched(range(len(texts)), _TEXTS_AT_ONCE):
                part = slice(batch[0], batch[-1] + 1)
                vectors[part] = self.encode(texts[part], role=role, bulk=bulk, on_done=on_done)
            return vectors
        if prompt := self._prompts[role]:
            texts = [prompt + text for text in texts]
        means = self._engine.encode(texts, max_length=self._limit if self._is_model2vec else None)
        if not self._is_model2vec and (rows := self._rows_that_differ(texts)):
            means[rows] = self._means_with_unknown_tokens([texts[row] for row in rows])
        on_done(len(texts))
        return np.ascontiguousarray(means[:, : self.model.dimension])

    def split(self, texts: list[str], max_tokens: int) -> list[list[Span]]:
        passages = self._chunker.split(texts, max_tokens)
        if not (self._is_model2vec and self._limit and max_tokens >= 2 * _MIN_PASSAGE_TOKENS):
            return passages
        for row, text in enumerate(texts):
            if len(text) > self._limit and any(end - start > self._characters for start, end, *_ in passages[row]):
                [passages[row]] = self.split([text], max_tokens // 2)
        return passages

    def count_tokens(self, texts: list[str]) -> int:
        ids, _ = self._engine.tokenizer.tokenize([self._prompts[None] + text for text in texts], self._limit)
        return len(ids)

    @contextmanager
    def _weights(self) -> Iterator[Any]:
        try:
            with safetensors.safe_open(self._weights_file, "numpy") as weights:
                yield weights
        except (safetensors.SafetensorError, OSError, TypeError) as error:
            raise ModelError(
                f'model "{self._name}" has no table of token vectors in model.safetensors ({error}); '
                "save or download it again"
            ) from error

    @cached_property
    def _engine(self) -> model2vec_rs.StaticModel:
        with reading_model(self._name), self._weights() as weights:
            table, keys = weights.get_tensor(self._table_key), set(weights.keys())
            return model2vec_rs.StaticModel.from_arrays(
                self._tokenizer_file.read_text(encoding="utf-8"),
                table if table.dtype == np.int8 else table.astype(np.float32, copy=False),
                normalize=self._normalizes,
                # A model with a quantized vocabulary shares rows between tokens, and scales them for each.
                weights=weights.get_tensor("weights").astype(np.float32) if "weights" in keys else None,
                token_mapping=weights.get_tensor("mapping").astype(np.int64) if "mapping" in keys else None,
            )

    @cached_property
    def _characters(self) -> int:
        """The most that model2vec reads of a passage. One with long words or much white space can have more."""
        return int(self._limit * self._engine.tokenizer.median_token_length) - len(self._prompts["passage"])

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        tokenizer = without_limits(read_tokenizer(self._tokenizer_file, self._name))
        tokenizer.post_processor = None  # a static model reads no special tokens
        return tokenizer

    @cached_property
    def _chunker(self) -> Chunker:
        from semsearch.text.chunking import Chunker

        return Chunker(self._tokenizer, self.max_length, self._prompts["passage"])

    def _rows_that_differ(self, texts: Sequence[str]) -> list[int]:
        """Return the rows that may hold an unknown token or pass the limit, where the two libraries differ."""
        unknown_id = self._engine.tokenizer.unk_token_id
        if unknown_id is None:
            return [row for row, text in enumerate(texts) if len(text.encode()) >= self.max_length]
        if type(self._tokenizer.model).__name__ == "WordLevel":
            return list(range(len(texts)))
        characters = [*{*map(chr, range(128)), *"".join(text for text in texts if not text.isascii())}]
        trials = self._tokenizer.encode_batch_fast([f"{character} a{character}" for character in characters])
        unknown = {character for character, trial in zip(characters, trials, strict=True) if unknown_id in trial.ids}
        knows_ascii, marker = not any(map(str.isascii, unknown)), self._tokenizer.id_to_token(unknown_id)
        return [
            row
            for row, text in enumerate(texts)
            if len(text) >= self.max_length
            or marker in text
            or not ((knows_ascii and text.isascii()) or unknown.isdisjoint(text))
            or (len(text) > _LONGEST_WORD and max(map(len, text.split()), default=0) > _LONGEST_WORD)
        ]

    def _means_with_unknown_tokens(self, texts: list[str]) -> Vectors:
        table: Any = self._engine.embeddings
        rows = [encoding.ids[: self._limit] for encoding in self._tokenizer.encode_batch_fast(texts)]
        means = np.array([table[ids].sum(axis=0, dtype=np.float32) / max(len(ids), 1) for ids in rows])
        return normalize(means) if self._normalizes else means
