"""Language identification, which decides a new index's model and stemmer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from semsearch._utils.batching import batched_by_weight
from semsearch.text.scripts import LATIN, UNSPACED

ENGLISH = "en"


_SAMPLE_TEXTS = 300
_SAMPLE_CHARACTERS = 100_000
_WINDOWS = 3  # stretches taken from a long text, whose start may be a licence or a title page
_BLOCK_LETTERS = 200  # short lines are identified together, which is far more reliable than one by one
_MIN_LOG_ODDS = 15.0  # by which another language must beat English, in Latin script

_LETTER = re.compile(r"[^\W\d_]")
_LATIN_LETTER = re.compile(f"[{LATIN}]")
_UNSPACED_LETTER = re.compile(f"[{UNSPACED}]")
_WORD = re.compile(r"[^\W\d_]+")
_CODE_MARK = re.compile(r"[{}=_<>\\/@$]|\w[.(\[][A-Za-z]|[a-z][A-Z]|\(\)")
# Common in English and rare in other languages. They settle most texts before the identifier, which is slow to load.
_ENGLISH_MARKERS = frozenset(
    "the and with that this you your what how why which from it not can does has were would should there".split()  # noqa: SIM905
)


def detect_language(texts: Iterable[str]) -> str:
    """Return the ISO 639-1 code of the language that most of the texts are written in.

    Code, names, terse English and doubtful text count as English. Only an evenly spaced sample is examined.
    """
    lines = [(line, _weight(line)) for line in _sample_lines(texts if isinstance(texts, Sequence) else list(texts))]
    half = sum(weight for _, weight in lines) / 2
    other_scripts, latin = [], []
    for line, weight in lines:
        if 2 * len(_LATIN_LETTER.findall(line)) < weight:
            other_scripts.append((_LATIN_LETTER.sub("", line), weight))
        elif _may_be_foreign_prose(line):
            latin.append((line, weight))
    if sum(weight for _, weight in other_scripts + latin) <= half:
        return ENGLISH
    votes = _votes(other_scripts, min_log_odds=0) + _votes(latin, min_log_odds=_MIN_LOG_ODDS)
    return votes.most_common(1)[0][0] if votes.total() > half else ENGLISH


def _sample_lines(texts: Sequence[str]) -> Iterator[str]:
    sample = _evenly_spaced(texts, _SAMPLE_TEXTS)
    for text in sample:
        width = _SAMPLE_CHARACTERS // (len(sample) * _WINDOWS)
        if len(text) <= width * _WINDOWS:
            yield from text.splitlines()
        else:
            for start in _evenly_spaced(range(len(text) - width), _WINDOWS):
                yield from text[start : start + width].splitlines()


def _evenly_spaced[Item](items: Sequence[Item], count: int) -> list[Item]:
    count = min(count, len(items))
    return [items[(2 * step + 1) * len(items) // (2 * count)] for step in range(count)]


def _weight(line: str) -> int:
    """Return the number of letters. A character of an unspaced script says about as much as three."""
    return len(_LETTER.findall(line)) + 2 * len(_UNSPACED_LETTER.findall(line))


def _may_be_foreign_prose(line: str) -> bool:
    """Return whether a line in Latin script is neither code, nor a name, nor plainly English."""
    tokens = [token for token in line.split() if _LETTER.search(token)]
    words = _WORD.findall(line)
    is_code = 4 * sum(bool(_CODE_MARK.search(token)) for token in tokens) > len(tokens)
    is_name = 4 * sum(word.islower() for word in words) < len(words)
    is_english = 12 * sum(word.lower() in _ENGLISH_MARKERS for word in words) >= len(words)
    return len(words) > 1 and not (is_code or is_name or is_english)


def _votes(lines: Iterable[tuple[str, int]], min_log_odds: float) -> Counter[str]:
    """Return the number of letters in each language but English."""
    votes = Counter[str]()
    for block in batched_by_weight(lines, lambda line: line[1], _BLOCK_LETTERS):
        text = " ".join(line for line, _ in block).encode(errors="ignore")
        scores = dict(_identifier().rank(text))
        language = max(scores, key=scores.__getitem__)
        # Latin, in practice, is placeholder text or the names of species.
        if language != "la" and scores[language] - scores[ENGLISH] > min_log_odds:
            votes[language] += sum(weight for _, weight in block)
    return votes


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    identifier.set_languages([code for code in identifier.nb_classes if len(code) == 2])  # the rest are mostly dialects
    return identifier
