"""The model's own view of a text: its token ids, where to split it, and whether it can be read at all."""

import re
import string
from collections.abc import Sequence

import tokenizers
from tokenizers import Encoding, normalizers

from semsearch.encoding.model.config import ModelConfig
from semsearch.errors import ModelError, require_torch
from semsearch.types import Role, Span

# Where a passage may end, best first: a paragraph, a sentence, a line, a clause, a word.
_BOUNDARIES = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"[.!?][\"'”’)\]]*\s|[。！？]", r"\n", r"[,;:]\s|[，；、]", r"\s")
]
_LONGEST_WORD = 100  # WordPiece makes a longer one an unknown token
_WINDOW_CHARACTERS = 100_000  # tokenized at once, which bounds the memory that a long document takes


class Tokenizer:
    def __init__(self, description: ModelConfig) -> None:
        self._tokenizer = _load(description)
        if description.reads_pairs:
            self._tokenizer.enable_truncation(description.max_length)
            self._second_offset = description.config["vocab_size"]
        self._prompts, self._pools_prompt = description.prompts, description.pools_prompt
        self._max_length = description.max_length
        self._unknown = _unknown_id(self._tokenizer)
        marked = self._tokenizer.encode("a").special_tokens_mask
        self._closing = marked[::-1].index(0)  # special tokens after the text, such as [SEP]
        self._room = description.max_length - len(self._tokenizer.encode(self._prompts["passage"]))
        ascii_words = self._tokenizer.encode(" ".join(character * 2 for character in string.printable.strip()))
        self._plain_length = 0 if self._unknown in ascii_words.ids else min(self._room, _LONGEST_WORD)

    @property
    def vocabulary_size(self) -> int:
        return int(self._tokenizer.get_vocab_size(with_added_tokens=False))

    def ids(self, texts: Sequence[str], role: Role | None) -> list[list[int]]:
        """Each text's ids after its prompt, cut at the model's limit."""
        prompt = self._prompts[role]
        rows = [row.ids for row in self._tokenizer.encode_batch_fast([prompt + text for text in texts])]
        limit, closing = self._max_length, self._closing
        return [row if len(row) <= limit else row[: limit - closing] + row[len(row) - closing :] for row in rows]

    def pair_ids(self, pairs: Sequence[tuple[str, str]]) -> list[list[int]]:
        rows = self._tokenizer.encode_batch_fast(pairs)
        return [[id + self._second_offset * kind for id, kind in zip(r.ids, r.type_ids, strict=True)] for r in rows]

    def unpooled(self, role: Role | None) -> int:
        """How many tokens at the start pooling leaves out: the prompt's, if the model says so."""
        prompt = self._prompts[role]
        return len(self._tokenizer.encode(prompt)) - self._closing if prompt and not self._pools_prompt else 0

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        """Each text's passages, none longer than the model reads."""
        doubtful = [row for row, text in enumerate(texts) if not self._is_short_and_plain(text)]
        heads = [texts[row][:_WINDOW_CHARACTERS] for row in doubtful]
        encodings = self._tokenizer.encode_batch_fast(heads, add_special_tokens=False) if heads else []
        spans = [[Span(0, len(text))] for text in texts]
        for row, head, encoding in zip(doubtful, heads, encodings, strict=True):
            if not 0 < len(encoding) <= self._room or texts[row] != head or self._unknown in encoding.ids:
                spans[row] = self._passages(texts[row], 0, len(texts[row]))
        return spans

    def _is_short_and_plain(self, text: str) -> bool:
        """Such a text surely fits and can be read, which saves tokenizing it twice."""
        return len(text) < self._plain_length and text.isascii() and text.isprintable() and bool(text.strip())

    def _passages(self, text: str, start: int, end: int) -> list[Span]:
        passages = []
        while end - start > _WINDOW_CHARACTERS:
            stop = _boundary(text, start + _WINDOW_CHARACTERS // 2, start + _WINDOW_CHARACTERS)
            passages += self._passages(text, *_trimmed(text, start, stop))
            start, end = _trimmed(text, stop, end)
        piece = text[start:end]
        encoding = self._tokenizer.encode(piece, add_special_tokens=False)
        if len(encoding) <= self._room or len(piece) == 1:
            return [*passages, Span(start, end, self._readable(piece, encoding))]
        cuts = [start + cut for cut in self._cuts(piece, [first for first, _ in encoding.offsets])]
        # A piece is tokenized again, since on its own it can take more tokens than it did in place.
        for left, right in zip([start, *cuts], [*cuts, end], strict=True):
            if text[left:right].strip():
                passages += self._passages(text, *_trimmed(text, left, right))
        return passages

    def _cuts(self, text: str, token_starts: Sequence[int]) -> list[int]:
        cuts, token = [0], 0
        while len(token_starts) - token > self._room:
            earliest, latest = token_starts[token + self._room // 2], token_starts[token + self._room]
            cuts.append(max(_boundary(text, earliest, latest), cuts[-1] + 1))
            while token < len(token_starts) and token_starts[token] < cuts[-1]:
                token += 1
        return cuts[1:]

    def _readable(self, text: str, encoding: Encoding) -> bool:
        """False when half of the words are unknown: unrelated texts would then get the same vector."""
        unknown = [token == self._unknown for token in encoding.ids]
        in_words = [
            is_unknown
            for is_unknown, (start, end) in zip(unknown, encoding.offsets, strict=True)
            if any(map(str.isalnum, text[start:end]))
        ]
        return 2 * sum(in_words) < len(in_words) if in_words else bool(unknown) and not any(unknown)


def _boundary(text: str, earliest: int, latest: int) -> int:
    for pattern in _BOUNDARIES:
        if ends := [match.end() for match in pattern.finditer(text, earliest, latest)]:
            return ends[-1]
    return latest


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end].rstrip()
    return start + len(piece) - len(piece.lstrip()), start + len(piece)


def _load(description: ModelConfig) -> tokenizers.Tokenizer:
    file = description.folder / "tokenizer.json"
    if not file.is_file():
        require_torch(f'model "{description.location.name}" has no tokenizer.json and must be converted')
    try:
        tokenizer = tokenizers.Tokenizer.from_file(str(file)) if file.is_file() else _convert(description)
    except Exception as error:  # tokenizers raises the bare class
        raise ModelError(
            f'model "{description.location.name}" has no usable tokenizer ({error}); save or download it again'
        ) from error
    # These settings are left over from whoever saved the file, and are not the model's limit.
    tokenizer.no_padding()
    tokenizer.no_truncation()
    lower_case = description.tokenizer_config.get("do_lower_case")
    if isinstance(tokenizer.normalizer, normalizers.BertNormalizer) and lower_case is not None:
        tokenizer.normalizer.lowercase = lower_case
    if description.lower_case:
        steps = [normalizers.Lowercase(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    return tokenizer


def _convert(description: ModelConfig) -> tokenizers.Tokenizer:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(description.folder, trust_remote_code=False).backend_tokenizer


def _unknown_id(tokenizer: tokenizers.Tokenizer) -> int | None:
    token: int | None = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "<unk>")
    return token
