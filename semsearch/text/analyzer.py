"""The keyword analyzer, which turns passages and queries into the terms that BM25 compares."""

import re
import string
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.text.language import ENGLISH
from semsearch.text.memo import Memo
from semsearch.text.stemming import STEMMER_VERSION, Stemming
from semsearch.text.words import PIECE, WORD, character_pairs, forms_of, normalize, runs_of

# Whatever is derived from terms is rebuilt when this changes. Raise the number with any change to a text's terms.
ANALYZER_VERSION = f"2/{STEMMER_VERSION}"

_CACHED_WORDS = 1 << 16
# No word holds this punctuation, so blanking it leaves far fewer distinct tokens to analyze.
_SEPARATORS = bytes(set(string.punctuation.encode()) - set(b"-_.+#"))
_BLANK_SEPARATORS = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
# A quotation mark straight after a letter or digit, as in 27", opens nothing.
_QUOTED = re.compile(r'(?<![A-Za-z0-9])["“„«]([^"“”„«»]+)["”“»](?![A-Za-z0-9])')


class TermBatch(NamedTuple):
    """The terms of many texts."""

    vocabulary: list[str]  # each term once
    ids: NDArray[np.int32]  # places in the vocabulary: every text's terms end to end, repeats included
    lengths: NDArray[np.int64]  # the number of terms in each text


@dataclass(frozen=True, slots=True)
class Query:
    """An analyzed query."""

    terms: tuple[str, ...]  # each once, and stop words only where it has no others
    phrases: tuple[str, ...] = ()  # what stood in quotation marks
    required: tuple[str, ...] = ()  # terms that every text with those phrases has
    accepts: Callable[[str], bool] | None = field(default=None, compare=False)  # whether a text has all the phrases


def quoted_phrases(text: str) -> tuple[str, ...]:
    """Return what stands in quotation marks in a query."""
    return tuple(phrase.strip() for phrase in _QUOTED.findall(text) if phrase.strip())


class Analyzer:
    """The analyzer of an index in one language, given as an ISO 639-1 code. Threads may share it."""

    def __init__(self, language: str = ENGLISH) -> None:
        self.language = language
        self._stemming = Stemming(language)
        self._word_terms = lru_cache(_CACHED_WORDS)(self._analyze_word)

    def terms(self, text: str) -> list[str]:
        """Return a passage's terms in order, with repeats and stop words."""
        terms: list[str] = []
        for match in WORD.finditer(normalize(text)):
            word = match[0]
            terms += [*character_pairs(word), *word] if match.lastgroup else self._word_terms(word)
        return terms

    def batch(self, texts: Iterable[str]) -> TermBatch:
        """Return the same terms as `terms` for many texts, analyzing each distinct token only once."""
        term_ids: Memo[str, int] = Memo(lambda _: len(term_ids))
        packed_ids: Memo[bytes, bytes] = Memo(
            lambda token: _pack(map(term_ids.__getitem__, self.terms(token.decode())))
        )
        rows = [
            b"".join(map(packed_ids.__getitem__, text.encode(errors="replace").translate(_BLANK_SEPARATORS).split()))
            for text in texts
        ]
        lengths = np.fromiter(map(len, rows), np.int64, len(rows)) // 4
        return TermBatch(list(term_ids), np.frombuffer(bytearray().join(rows), np.int32), lengths)

    def query(self, text: str) -> Query:
        """Return a query's terms and quoted phrases."""
        forms = list(self._forms(text))
        content = [form for form in forms if form.casefold() not in self._stemming.stop_words]
        terms = tuple(dict.fromkeys(chain.from_iterable(map(self._stemming.stems, content or forms))))
        phrases = quoted_phrases(text)
        if not phrases:
            return Query(terms)
        phrase_words = [self._phrase_words(phrase) for phrase in phrases]
        required = tuple(dict.fromkeys(self._stemming.stems(word)[0] for words in phrase_words for word in words))

        def accepts(passage: str) -> bool:
            spaced = f" {' '.join(self._phrase_words(passage))} "
            return all(
                f" {' '.join(words)} " in spaced if words else phrase in passage
                for phrase, words in zip(phrases, phrase_words, strict=True)
            )

        return Query(terms, phrases, required, accepts)

    def matches(self, query: str | Query, text: str) -> list[tuple[int, int]]:
        """Return the start and end of each word in the text that matches the query, in order and without overlaps."""
        wanted = set((self.query(query) if isinstance(query, str) else query).terms)
        spans: list[tuple[int, int]] = []
        for match in WORD.finditer(text):
            for start, end in self._matching_parts(match, wanted):
                spans.append((spans.pop()[0] if spans and spans[-1][1] >= start else start, end))
        return spans

    def content_words(self, text: str) -> list[str]:
        """Return the text's words as a label would show them: in lower case, unstemmed and without stop words."""
        words: list[str] = []
        for match in WORD.finditer(normalize(text).lower()):
            words += character_pairs(match[0]) if match.lastgroup else [match[0]]
        return [word for word in words if len(word) > 1 and word.casefold() not in self._stemming.stop_words]

    def _analyze_word(self, word: str) -> tuple[str, ...]:
        return tuple(chain.from_iterable(map(self._stemming.stems, forms_of(word))))

    def _forms(self, text: str) -> Iterator[str]:
        """Yield a query's words and their parts. A character of an unspaced script counts only where it is alone."""
        for match in WORD.finditer(normalize(text)):
            yield from character_pairs(match[0]) or [match[0]] if match.lastgroup else forms_of(match[0])

    def _phrase_words(self, text: str) -> list[str]:
        """Return the words as phrases compare them: unstemmed, but free of case, accents and punctuation."""
        words: list[str] = []
        for match in WORD.finditer(normalize(text)):
            if match.lastgroup:
                words += match[0]
            else:
                words += (self._stemming.fold(run) for piece in PIECE.findall(match[0]) for run in runs_of(piece))
        return words

    def _matching_parts(self, match: re.Match[str], wanted: set[str]) -> list[tuple[int, int]]:
        word, offset = match[0], match.start()
        if match.lastgroup:
            grams = ((start, word[start : start + size]) for start in range(len(word)) for size in (1, 2))
            return [(offset + start, offset + start + len(gram)) for start, gram in grams if gram in wanted]
        terms = self.terms(word)
        if wanted.isdisjoint(terms):
            return []
        if terms[0] in wanted:
            return [match.span()]
        pieces = (piece for piece in PIECE.finditer(word) if not wanted.isdisjoint(self.terms(piece[0])))
        return [(offset + piece.start(), offset + piece.end()) for piece in pieces]


def _pack(ids: Iterable[int]) -> bytes:
    """Return the ids as 32-bit integers. Joining bytes is the quickest way to concatenate many short runs."""
    return array("i", ids).tobytes()
