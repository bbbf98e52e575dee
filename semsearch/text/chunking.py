"""Chunking: documents to sections, and sections to passages that fit a model."""

import re
import string
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch.errors import InputError
from semsearch.text.counting import WordCounter, is_additive
from semsearch.text.readability import Readability
from semsearch.text.sections import Structure, sections, trim
from semsearch.types import PASSAGE_TOKENS, Span

if TYPE_CHECKING:
    from tokenizers import Tokenizer

Split = Callable[[Sequence[str]], list[list[Span]]]

_SENTENCE_END = r"[.!?][\"'”’)\]]*+"
# Where a passage may end, best first: a paragraph, a sentence at a line's end, a sentence, a line, a clause, a word.
# Each pattern starts greedily, and so finds the last such place.
_BOUNDARIES = [
    re.compile(f"(?s:.*)(?:{pattern})")
    for pattern in (
        r"\n[^\S\n]*+\n",
        rf"{_SENTENCE_END}\r?\n",
        rf"{_SENTENCE_END}\s|[。！？।]",
        r"\n",
        r"[,;:]\s|[，；、]",
        r"\s",
    )
]
_MIN_ROOM = 4  # tokens of text in a passage; one character can take that many
_LONGEST_WORD = 100  # WordPiece makes a longer one an unknown token
_WINDOW_CHARACTERS = 100_000  # of one text that are tokenized at once, which bounds memory
_BATCH_CHARACTERS = 300_000
_BYTES_PER_TOKEN = 3  # assumed where there is no tokenizer; English prose has over 4


class _Piece(NamedTuple):
    row: int  # of the text that it comes from
    start: int
    text: str

    def part(self, start: int, end: int) -> _Piece:
        return _Piece(self.row, self.start + start, self.text[start:end])


def chunk_documents(documents: Iterable[tuple[str, Structure | None, str]], split: Split) -> list[list[Span]]:
    """Return the passages of each (text, structure, path), which `split` cuts from its sections."""
    outlines = [(text, sections(text, structure, path)) for text, structure, path in documents]
    pieces = iter(split([text[start:end] for text, outline in outlines for start, end, _ in outline]))
    return [
        [
            Span(start + span.start, start + span.end, span.readable, heading)
            for start, _, heading in outline
            for span in next(pieces)
        ]
        for _, outline in outlines
    ]


def split_by_length(texts: Sequence[str], max_tokens: int = PASSAGE_TOKENS) -> list[list[Span]]:
    """Return each text's passages for an encoder with no tokenizer, taking three bytes of UTF-8 for a token."""
    spans: list[list[Span]] = [[] for _ in texts]
    room = _room(max_tokens, reserved=0)
    for piece in _windows(enumerate(texts)):
        stretches = [(0, len(piece.text))]
        if len(encoded := piece.text.encode()) > room * _BYTES_PER_TOKEN:
            character_at = np.cumsum(np.frombuffer(encoded, np.uint8) & 0xC0 != 0x80) - 1
            stretches = _cut(piece.text, character_at[::_BYTES_PER_TOKEN].tolist(), room)
        spans[piece.row] += [Span(piece.start + start, piece.start + end) for start, end in stretches]
    return spans


class Chunker:
    """Cuts texts into passages that a model reads whole. Threads may share it.

    The tokenizer must neither pad nor truncate. `max_length` is the model's limit, and `prompt` precedes each passage.
    """

    def __init__(self, tokenizer: Tokenizer, max_length: int, prompt: str = "") -> None:
        self._tokenizer, self._max_length, self._prompt = tokenizer, max_length, prompt
        self._readability = Readability(tokenizer)
        self._special_tokens = len(tokenizer.encode(""))
        self._reserved = len(tokenizer.encode(prompt))
        additive = is_additive(tokenizer) and not prompt[-1:].strip()
        self._counter = WordCounter(tokenizer, self._readability.unknown_id) if additive else None
        ascii_words = tokenizer.encode(" ".join(character * 2 for character in string.printable.strip()))
        self._knows_ascii = self._readability.unknown_id not in ascii_words.ids

    def split(self, texts: Sequence[str], max_tokens: int = PASSAGE_TOKENS) -> list[list[Span]]:
        """Return each text's passages. With the prompt and special tokens, none has more than `max_tokens`."""
        limit = min(max_tokens, self._max_length)
        room = _room(limit, self._reserved)
        short = min(room, _LONGEST_WORD) if self._knows_ascii else 0
        spans = [[Span(0, len(text))] if len(text) < short and _is_plain(text) else [] for text in texts]
        pieces = _windows((row, text) for row, text in enumerate(texts) if not spans[row])
        for batch in batched_by_weight(pieces, lambda piece: 10 + len(piece.text), _BATCH_CHARACTERS):
            passages, doubtful = self._cut_by_counts(self._counter, batch, room) if self._counter else ([], batch)
            while doubtful:
                fitting, doubtful = self._cut_by_tokenizing(doubtful, limit, room)
                passages += fitting
            for (row, start, text), known in sorted(passages):
                spans[row].append(Span(start, start + len(text), known and not self._readability.is_spelled_out(text)))
        return spans

    def _cut_by_counts(
        self, counter: WordCounter, pieces: list[_Piece], room: int
    ) -> tuple[list[tuple[_Piece, bool]], list[_Piece]]:
        """Return the passages that surely fit, each with whether its words are known, and the pieces in doubt."""
        layout = counter.layout("\n".join(piece.text for piece in pieces), max_word_tokens=room // 2)
        passages, doubtful, offset = [], [], 0
        for piece in pieces:
            starts = layout.starts_within(offset, offset + len(piece.text))
            fits = len(starts) <= room
            for start, end in [(0, len(piece.text))] if fits else _cut(piece.text, (starts - offset).tolist(), room):
                if 0 < (layout.count_within(offset + start, offset + end) or 0) <= room:
                    passages.append((piece.part(start, end), True))
                else:
                    doubtful.append(piece.part(start, end))
            offset += len(piece.text) + 1
        return passages, doubtful

    def _cut_by_tokenizing(
        self, pieces: list[_Piece], limit: int, room: int
    ) -> tuple[list[tuple[_Piece, bool]], list[_Piece]]:
        """Return the pieces that fit, and the parts of the others, which alone may take more tokens than in place."""
        prompted = [self._prompt + piece.text for piece in pieces]
        encodings = self._tokenizer.encode_batch(prompted, add_special_tokens=False)
        passages, parts, skip = [], [], len(self._prompt)
        for piece, text, encoding in zip(pieces, prompted, encodings, strict=True):
            if len(encoding) + self._special_tokens <= limit or len(piece.text) <= 1:
                first = sum(end <= skip for _, end in encoding.offsets) if skip else 0
                passages.append((piece, self._readability.knows_words(text, encoding, first)))
            else:
                starts = [max(start - skip, 0) for start, end in encoding.offsets if end >= skip]
                stretches = _cut(piece.text, starts, min(room, len(starts) - 1))
                parts += [piece.part(start, end) for start, end in stretches]
        return passages, parts


def _room(limit: int, reserved: int) -> int:
    """Return the number of tokens that a limit leaves for text."""
    if limit < reserved + _MIN_ROOM:
        raise InputError(f"passages of {limit} tokens leave no room for text; allow at least {reserved + _MIN_ROOM}")
    return limit - reserved


def _is_plain(text: str) -> bool:
    """Return whether the text is readable, and has no more tokens than characters."""
    return text.isascii() and text.isprintable() and bool(text.strip())


def _windows(texts: Iterable[tuple[int, str]]) -> Iterator[_Piece]:
    """Yield each (row, text) whole, or a very long one in parts."""
    for row, text in texts:
        if len(text) <= _WINDOW_CHARACTERS:
            yield _Piece(row, 0, text)
            continue
        cuts = [0]
        while len(text) - cuts[-1] > _WINDOW_CHARACTERS:
            cuts.append(_boundary(text, cuts[-1] + _WINDOW_CHARACTERS // 2, cuts[-1] + _WINDOW_CHARACTERS))
        yield from (_Piece(row, start, text[start:end]) for start, end in _between(text, cuts))


def _cut(text: str, token_starts: Sequence[int], room: int) -> list[tuple[int, int]]:
    """Return stretches of at most `room` tokens, each ending at the best boundary in its second half."""
    cuts, token = [0], 0
    while len(token_starts) - token > room:
        earliest, latest = token_starts[token + room // 2], token_starts[token + room]
        cuts.append(max(_boundary(text, earliest, latest), cuts[-1] + 1))
        token = bisect_left(token_starts, cuts[-1], token)
    return _between(text, cuts)


def _between(text: str, cuts: list[int]) -> list[tuple[int, int]]:
    """Return the trimmed stretches from each cut to the next, without the blank ones."""
    stretches = (trim(text, start, end) for start, end in pairwise([*cuts, len(text)]))
    return [(start, end) for start, end in stretches if start < end]


def _boundary(text: str, earliest: int, latest: int) -> int:
    for pattern in _BOUNDARIES:
        if match := pattern.match(text, earliest, latest):
            return match.end()
    return latest
