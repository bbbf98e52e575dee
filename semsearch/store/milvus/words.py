"""The words that Milvus's full-text index gets. They are digests of the analyzer's terms, which Milvus cannot split."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import PurePath

from semsearch.store.milvus.schema import MOST_BYTES, key_of
from semsearch.text.analyzer import Analyzer
from semsearch.types import Document, Span

_WORD_CHARACTERS = 12
_MOST_WORDS = MOST_BYTES // (_WORD_CHARACTERS + 1)


def passage_words(analyzer: Analyzer, document: Document, span: Span) -> str:
    """Return the words of a passage, of its heading and of its file's name."""
    path = document.metadata.get("path") if "format" in document.metadata else None
    name = PurePath(path).stem if isinstance(path, str) else ""
    terms = analyzer.terms(f"{name}\n{span.heading or ''}\n{document.text[span.start : span.end]}")
    return as_words(terms if len(terms) <= _MOST_WORDS else list(dict.fromkeys(terms))[:_MOST_WORDS])


def as_words(terms: Iterable[str]) -> str:
    """Return terms as the text that Milvus indexes or searches for."""
    return " ".join(map(_word, terms))


@lru_cache(maxsize=1 << 16)
def _word(term: str) -> str:
    return key_of(term)[:_WORD_CHARACTERS]
