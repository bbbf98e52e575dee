"""Finds the keywords that describe each group of texts."""

from collections import Counter
from collections.abc import Sequence
from math import log

from semsearch.text.analyzer import Analyzer

_KEYWORDS = 5
_CHARACTERS = 20_000  # read of each text


def distinctive_keywords(groups: Sequence[Sequence[str]], language: str) -> list[list[str]]:
    """Return, for each group, the words that are common in it and rare in the others. No two share a stem."""
    analyzer = Analyzer(language)
    frequencies = [
        Counter(word for text in texts for word in dict.fromkeys(analyzer.content_words(text[:_CHARACTERS])))
        for texts in groups
    ]
    overall, total = Counter[str](), sum(map(len, groups))
    for frequency in frequencies:
        overall.update(frequency)
    keywords = []
    for frequency, texts in zip(frequencies, groups, strict=True):
        weights = {
            word: count * log((count / len(texts)) / ((overall[word] - count + 0.5) / (total - len(texts) + 1)) + 1)
            for word, count in frequency.items()
            if not word.isdigit()
        }
        by_stem: dict[tuple[str, ...], str] = {}
        for word in sorted(weights, key=weights.__getitem__, reverse=True)[: 4 * _KEYWORDS]:
            by_stem.setdefault(tuple(analyzer.terms(word)), word)
        keywords.append(list(by_stem.values())[:_KEYWORDS])
    return keywords
