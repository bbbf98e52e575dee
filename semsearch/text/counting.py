"""Counting a BERT tokenizer's tokens without tokenizing the text.

Such a tokenizer splits at white space and punctuation, and treats each word alone. So a text's count is the sum of its
words' counts, and each distinct word need be tokenized only once.
"""

import string
from itertools import repeat
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_REMEMBERED_WORDS = 500_000
_MAX_WORD_BYTES = 100  # a longer word is seldom seen twice
_UNCOUNTED = -1

_PUNCTUATION, _SPACE = string.punctuation.encode(), b" \t\n\r"
# BERT deletes a form feed or vertical tab as it does any control character, so neither divides words.
_BLANK_PUNCTUATION = bytes.maketrans(_PUNCTUATION + b"\f\v", b" " * len(_PUNCTUATION) + b"\x01\x01")
_IS_PUNCTUATION = bytes(code in _PUNCTUATION for code in range(256))
_IS_IN_WORD = bytes(code not in _PUNCTUATION + _SPACE for code in range(256))


class TokenLayout(NamedTuple):
    """Where a text's tokens lie."""

    starts: NDArray[np.intp]  # for each token, the start of its word
    uncounted: NDArray[np.intp]  # the starts of words that only the tokenizer itself can judge
    in_word: bytes  # for each character, whether it is neither ASCII white space nor ASCII punctuation

    def count_within(self, start: int, end: int) -> int | None:
        """Return the number of tokens in a stretch, or None if it holds an uncounted word or a part of a word."""
        if b"\1\1" in (self.in_word[max(start - 1, 0) : start + 1], self.in_word[end - 1 : end + 1]):
            return None
        if len(self.uncounted) and self.uncounted.searchsorted(start) < self.uncounted.searchsorted(end):
            return None
        return len(self.starts_within(start, end))

    def starts_within(self, start: int, end: int) -> NDArray[np.intp]:
        """Return the starts of the tokens in a stretch."""
        return self.starts[self.starts.searchsorted(start) : self.starts.searchsorted(end)]


def is_additive(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer is BERT's, with no added token that could divide a word."""
    from tokenizers import normalizers, pre_tokenizers

    added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
    return (
        isinstance(tokenizer.normalizer, normalizers.BertNormalizer)
        and tokenizer.normalizer.clean_text
        and isinstance(tokenizer.pre_tokenizer, pre_tokenizers.BertPreTokenizer)
        and all(token[0] in string.punctuation and token[-1] in string.punctuation for token in added)
        and all(tokenizer.token_to_id(mark) is not None for mark in string.punctuation)
    )


class WordCounter:
    """The token counts of the words seen so far, for an additive tokenizer. Threads may share it."""

    def __init__(self, tokenizer: Tokenizer, unknown_id: int | None) -> None:
        self._tokenizer, self._unknown_id = tokenizer, unknown_id
        self._counts: dict[bytes, int] = {}

    def layout(self, text: str, max_word_tokens: int) -> TokenLayout:
        """Return where the text's tokens lie. Unknown words, and words of too many tokens, are left uncounted."""
        counts = self._count(text.encode().translate(_BLANK_PUNCTUATION).split())
        codes = text.encode() if text.isascii() else _one_byte_each(text)
        in_word = codes.translate(_IS_IN_WORD)
        word_starts = np.flatnonzero(np.diff(np.frombuffer(in_word, np.int8), prepend=np.int8(0)) == 1)
        uncounted = (counts == _UNCOUNTED) | (counts > max_word_tokens)
        tokens = np.frombuffer(codes.translate(_IS_PUNCTUATION), np.uint8).copy()
        tokens[word_starts] = np.where(uncounted, 0, counts)
        places = np.flatnonzero(tokens != 0)
        return TokenLayout(np.repeat(places, tokens[places]), word_starts[uncounted], in_word)

    def _count(self, words: list[bytes]) -> NDArray[np.int16]:
        if len(self._counts) > _REMEMBERED_WORDS:
            self._counts = {}
        known = self._counts
        if new := [word for word in set(words).difference(known) if len(word) <= _MAX_WORD_BYTES]:
            encoding = self._tokenizer.encode(
                [word.decode() for word in new], is_pretokenized=True, add_special_tokens=False
            )
            word_ids = np.array(encoding.word_ids, np.intp)
            counts = np.bincount(word_ids, minlength=len(new))
            counts[word_ids[np.array(encoding.ids) == self._unknown_id]] = _UNCOUNTED
            known.update(zip(new, counts.tolist(), strict=True))
        return np.fromiter(map(known.get, words, repeat(_UNCOUNTED)), np.int16, len(words))


def _one_byte_each(text: str) -> bytes:
    """Return a byte for each character: its own if it is ASCII, and otherwise one that is not."""
    return bytes(np.minimum(np.frombuffer(text.encode("utf-32-le"), "<u4"), 255).astype(np.uint8))
