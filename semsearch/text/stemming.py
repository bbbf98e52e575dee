"""Stems and stop words. A word in Latin script follows the index's language, and any other word its script's."""

import threading
import unicodedata

import Stemmer

from semsearch.text.language import ENGLISH
from semsearch.text.stop_words import stop_words
from semsearch.text.words import MAX_WORD_CHARACTERS, strip_accents

STEMMER_VERSION: str = Stemmer.version()

# The languages of each script, by the first word of its letters' Unicode names. The first language is the default.
_SCRIPT_LANGUAGES = {
    "ARABIC": ("ar", "fa", "ur"),
    "ARMENIAN": ("hy",),
    "CYRILLIC": ("ru", "uk", "sr", "bg", "be", "mk", "kk"),
    "DEVANAGARI": ("hi", "ne", "mr"),
    "GREEK": ("el",),
    "HEBREW": ("he", "yi"),
    "TAMIL": ("ta",),
}
# Latin words among these languages are mostly English. Serbian is written in both scripts.
_NOT_LATIN = {"bn", "gu", "ja", "ka", "km", "kn", "ko", "lo", "ml", "my", "pa", "si", "te", "th", "zh"}.union(
    *_SCRIPT_LANGUAGES.values()
) - {"sr"}
_NEAREST_STEMMER = {"be": "ru", "bg": "ru", "mk": "ru", "uk": "ru", "nb": "no", "nn": "no"}


class Stemming:
    """The stems and stop words of an index in one language. Threads may share it."""

    def __init__(self, language: str) -> None:
        self._latin = ENGLISH if language in _NOT_LATIN else language
        self._by_script = {
            script: language if language in languages else languages[0]
            for script, languages in _SCRIPT_LANGUAGES.items()
        }
        self.stop_words = stop_words(self._latin).union(*map(stop_words, self._by_script.values()))
        self._stemmers = threading.local()  # a Snowball stemmer keeps state

    def fold(self, word: str) -> str:
        """Return the spelling that phrases compare: case-folded, and in Latin script without accents."""
        folded = word.casefold()
        return folded if self._script_language(folded) else strip_accents(folded)

    def stems(self, word: str) -> list[str]:
        """Return the stem of the folded word, and then that of the accented word if it differs.

        The first is found by a query typed without accents, and the second by the word's other inflections.
        """
        word = word.casefold()
        if word.isascii():
            return [self._stem(word, self._latin)]
        if language := self._script_language(word):
            return [strip_accents(self._stem(word, language))]
        spellings = (strip_accents(word), word)
        return list(dict.fromkeys(strip_accents(self._stem(spelling, self._latin)) for spelling in spellings))

    def _script_language(self, word: str) -> str | None:
        return self._by_script.get(unicodedata.name(word[0], "").partition(" ")[0])

    def _stem(self, word: str, language: str) -> str:
        if not 2 < len(word) <= MAX_WORD_CHARACTERS:
            return word
        stemmers = vars(self._stemmers)
        if language not in stemmers:
            try:
                stemmers[language] = Stemmer.Stemmer(_NEAREST_STEMMER.get(language, language), 0)
            except KeyError:  # Snowball has no stemmer for it
                stemmers[language] = None
        return (stemmers[language] and stemmers[language].stemWord(word)) or word
