"""A transformer's tokenizer, set up as sentence-transformers sets it up."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import tokenizers
from tokenizers import normalizers

from semsearch.encoding.model.config import ModelConfig
from semsearch.errors import ModelError, require_torch
from semsearch.types import Role

if TYPE_CHECKING:
    from semsearch.text.chunking import Chunker


class Tokenizer:
    """Turns texts into a model's token ids, with its prompts and within its limits."""

    def __init__(self, config: ModelConfig) -> None:
        self._config, self._tokenizer = config, _load(config)
        if config.reads_pairs:
            self._tokenizer.enable_truncation(config.max_length)
        is_special = self._tokenizer.encode("a").special_tokens_mask
        self._closing_tokens: int = is_special[::-1].index(0)  # special ones after the text, such as [SEP]

    @property
    def vocabulary_size(self) -> int:
        return int(self._tokenizer.get_vocab_size(with_added_tokens=False))

    @cached_property
    def chunker(self) -> Chunker:
        """The chunker that cuts texts into passages for this model."""
        from semsearch.text.chunking import Chunker

        return Chunker(self._tokenizer, self._config.max_length, self._config.prompts["passage"])

    def ids(self, texts: Sequence[str], role: Role | None) -> list[list[int]]:
        """Return each text's ids after its prompt, cut at the model's limit."""
        prompt, closing = self._config.prompts[role], self._closing_tokens
        limit = self._config.other_lengths.get(role, self._config.max_length)
        encodings = self._tokenizer.encode_batch_fast([prompt + text for text in texts])
        # A model with no special tokens would have nothing to pool for an empty text.
        rows = [encoding.ids or self._tokenizer.encode(".").ids for encoding in encodings]
        return [row if len(row) <= limit else row[: limit - closing] + row[len(row) - closing :] for row in rows]

    def pair_ids(self, pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
        """Return each pair's ids for a cross-encoder, those of the second text raised by the vocabulary's size."""
        offset = self._config.transformer["vocab_size"]
        return [
            [id + offset * segment for id, segment in zip(encoding.ids, encoding.type_ids, strict=True)]
            for encoding in self._tokenizer.encode_batch_fast(pairs)
        ]

    def unpooled(self, role: Role | None) -> int:
        """Return how many tokens at the start pooling leaves out: the prompt's, if the model says so."""
        prompt = self._config.prompts[role]
        if not prompt or self._config.pools_prompt:
            return 0
        return len(self._tokenizer.encode(prompt)) - self._closing_tokens


def read_tokenizer(file: Path, model_name: str) -> tokenizers.Tokenizer:
    """Return the tokenizer in a tokenizer.json file."""
    try:
        return tokenizers.Tokenizer.from_file(str(file))
    except Exception as error:  # tokenizers raises the bare class
        raise _unusable(model_name, error) from error


def without_limits(tokenizer: tokenizers.Tokenizer) -> tokenizers.Tokenizer:
    """Switch off the padding and truncation that were set when the tokenizer was saved, and return it."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _load(config: ModelConfig) -> tokenizers.Tokenizer:
    file = config.folder / "tokenizer.json"
    tokenizer = without_limits(read_tokenizer(file, config.location.name) if file.is_file() else _convert(config))
    lower_case = config.tokenizer_config.get("do_lower_case")
    if isinstance(tokenizer.normalizer, normalizers.BertNormalizer) and lower_case is not None:
        tokenizer.normalizer.lowercase = lower_case
    if config.lower_case:
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    return tokenizer


def _convert(config: ModelConfig) -> tokenizers.Tokenizer:
    require_torch(f'model "{config.location.name}" has no tokenizer.json and must be converted')
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(config.folder, trust_remote_code=False).backend_tokenizer
    except Exception as error:  # transformers has no error class of its own
        raise _unusable(config.location.name, error) from error


def _unusable(model_name: str, error: Exception) -> ModelError:
    return ModelError(f'model "{model_name}" has no usable tokenizer ({error}); save or download it again')
