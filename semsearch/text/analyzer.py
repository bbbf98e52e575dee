"""The words of a text: as people would list them, and as the terms that keyword search compares."""

import hashlib
import re
import unicodedata
from functools import lru_cache

import Stemmer

STOP_WORDS = frozenset(
    """
    a about after all also am an and any are as at be because been before being between both but by can could did
    didn do does doesn doing don each for from had has hasn have haven having he her here him his how i if in into is
    isn it its just ll me my no nor not of on or other our re s she should so some such t than that the their them
    then there these they this those through to too us ve very was wasn we were what when where which while who whom
    why will with would you your
    """.split()  # noqa: SIM905
)

# Thai to Khmer, kana, Chinese and Korean: spaces do not mark these scripts' words, so neighbouring characters do.
_UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not letters to Python
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[{_INDIC}])+)")
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad]")


def content_words(text: str) -> list[str]:
    return [word for word in _words(text.lower(), singles=False) if len(word) > 1 and word not in STOP_WORDS]


def passage_terms(text: str) -> bytes:
    """Eight bytes for each word. Indexes store them, so the recipe must not change."""
    return b"".join(map(_term, _words(_folded(text), singles=True)))


def query_terms(text: str) -> bytes:
    """Stop words count only in a query that has no others."""
    words = _words(_folded(text), singles=False)
    return b"".join(dict.fromkeys(map(_term, [word for word in words if word not in STOP_WORDS] or words)))


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))


def _words(text: str, *, singles: bool) -> list[str]:
    if text.isascii():
        return _ASCII_WORD.findall(text)
    words = []
    for run, word in _WORD.findall(text):
        words += [word] if word else [run[start : start + 2] for start in range(len(run) - 1)]
        if singles or len(run) == 1:
            words += run
    return words


@lru_cache(maxsize=1 << 17)
def _term(word: str) -> bytes:
    # Porter's algorithm is frozen, where its successors change. A stemmer cannot be shared among threads.
    stem = Stemmer.Stemmer("porter", 0).stemWord(word) if len(word) > 2 else word
    return hashlib.blake2b(stem.encode(), digest_size=8).digest()
