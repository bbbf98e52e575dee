"""Splitting text into words, and compound words into their parts. None of this depends on the language."""

import re
import unicodedata

from semsearch.text.scripts import INDIC, UNSPACED

MAX_WORD_CHARACTERS = 100  # a longer word is data, such as base64, and is neither stemmed nor joined

_MARKS = "\u0300-\u036f\u0591-\u05bd\u064b-\u0652\u00ad"  # accents, vowel points and the soft hyphen
_ALPHANUMERIC = rf"(?:[^\W_{UNSPACED}]++|[{INDIC}{_MARKS}]++)+"
_JOINER = r"[-_\u2010\u2011]++"
# A word takes in what hyphens and underscores join, the dots of a number, and the sign of C# or C++.
WORD = re.compile(
    rf"(?P<unspaced>[{UNSPACED}]+)|\.(?i:net)(?![\w-])"
    rf"|{_ALPHANUMERIC}(?:(?:{_JOINER}|(?<=\d)\.(?=\d)){_ALPHANUMERIC})*(?:(?<=[A-Za-z])(?:\+\+|#)(?![A-Za-z_]))?"
)
PIECE = re.compile(r"[^-_\u2010\u2011]+")  # of a word, between its hyphens and underscores

_MARK = re.compile(f"[{_MARKS}]")
_DIGITS_OR_LETTERS = re.compile(r"\d[\d.]*|\D+")
_CASE_CHANGE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MAX_RUNS = 4  # a piece that changes between digits and letters more often is a hash


def normalize(text: str) -> str:
    """Return the text with ligatures and wide letters made plain, and without marks that stand apart."""
    return text if text.isascii() else _MARK.sub("", unicodedata.normalize("NFKC", text))


def strip_accents(word: str) -> str:
    """Return the word without its accents."""
    return word if word.isascii() else unicodedata.normalize("NFC", _MARK.sub("", unicodedata.normalize("NFD", word)))


def forms_of(word: str) -> list[str]:
    """Return a word whole and then in parts, so that `rate_limiter` meets `RateLimiter` and "rate"."""
    if word.isalpha() and (word.islower() or word.istitle()):
        return [word]
    pieces = PIECE.findall(word)
    forms = [_joined(pieces)] if len(pieces) > 1 and len(word) <= MAX_WORD_CHARACTERS else []
    for piece in pieces:
        runs = runs_of(piece)
        if len(runs) > 1:
            forms.append(piece)
        for run in runs:
            forms += [run, *_parts(run)]
    return forms


def runs_of(piece: str) -> list[str]:
    """Return the runs of digits and of letters in a piece: `v1.2` has "v" and "1.2"."""
    runs: list[str] = _DIGITS_OR_LETTERS.findall(piece)
    return runs if len(runs) <= _MAX_RUNS else [piece]


def character_pairs(run: str) -> list[str]:
    """Return each two neighbouring characters, which stand in for the words of an unspaced script."""
    return [run[start : start + 2] for start in range(len(run) - 1)]


def _joined(pieces: list[str]) -> str:
    """Join the pieces, but keep numbers apart: 1-2 is not 12."""
    whole = pieces[0]
    for piece in pieces[1:]:
        whole += f"-{piece}" if whole[-1].isdigit() and piece[0].isdigit() else piece
    return whole


def _parts(run: str) -> list[str]:
    if run[0].isdigit():
        numbers = run.split(".")
        release = [".".join(numbers[:2])] if len(numbers) > 2 else []  # 3.11.4 is found by 3.11
        return release + numbers if len(numbers) > 1 else []
    bare = run.strip(".+#")
    parts = _CASE_CHANGE.split(bare) if bare.isalpha() else [bare]
    return parts if parts != [run] else []
