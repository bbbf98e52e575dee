"""Analyzes stored documents into segments: each passage's text, its heading and names, and its file's path."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath
from sqlite3 import Connection

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch.store.local.search.lexical.segment import Field, Segment, hash_terms, invert
from semsearch.store.local.sqlite.rows import passage_texts
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.state import State
from semsearch.text.analyzer import ANALYZER_VERSION, Analyzer
from semsearch.text.definitions import defined_names
from semsearch.text.language import ENGLISH
from semsearch.types import Document, Span

BATCH_CHARACTERS = 8_000_000  # analyzed at once; a larger batch is quicker, and takes more memory
_DOCUMENT_OVERHEAD = 100  # a document's memory, in characters
_VERSION = 2  # raise it with any change to the fields or to a segment's file
_PATH_PARTS = 3


def recipe(state: State) -> str:
    """Return all that decides an index's terms. Segments made by another recipe are not used."""
    return f"{_VERSION} {ANALYZER_VERSION} {_language(state)}"


def analyze_after(connection: Connection, state: State, document_key: int) -> Iterator[Segment]:
    """Yield the segments of all documents after this one."""
    analyzer, roots = Analyzer(_language(state)), set(map(PurePath, state.settings.get("roots", ())))
    documents = passage_texts(connection, document_key)
    for batch in batched_by_weight(documents, lambda row: _DOCUMENT_OVERHEAD + len(row[1].text), BATCH_CHARACTERS):
        segment = _analyze(batch, analyzer, roots)
        if len(segment.keys):
            yield segment


def _language(state: State) -> str:
    return str(state.settings.get("language") or ENGLISH)


def _analyze(
    batch: Sequence[tuple[int, Document, Sequence[Span]]], analyzer: Analyzer, roots: set[PurePath]
) -> Segment:
    keys: list[int] = []
    texts: dict[Field, dict[int, str]] = {field: {} for field in Field}  # by row; most rows have only a passage
    passages, names, paths = texts.values()
    for key, document, spans in batch:
        path = _file_path(document)
        if path and spans:
            paths[len(keys)] = _path_words(PurePath(path), roots)
        for number, (start, end, _, heading) in enumerate(spans):
            passages[len(keys)] = text = document.text[start:end]
            if path or heading:
                names[len(keys)] = " ".join([heading or "", *(defined_names(text, path) if path else ())])
            keys.append(key << PASSAGE_BITS | number)
    fields = []
    for field, by_row in texts.items():
        terms, lengths = analyzer.batch(by_row.values()), np.zeros(len(keys), np.int64)
        lengths[list(by_row)] = terms.lengths
        fields.append((hash_terms(terms.vocabulary, field), terms.ids, lengths))
    return invert(np.array(keys, np.int64), fields)


def _file_path(document: Document) -> str | None:
    """Return the path of a document that is a whole file."""
    path = document.metadata.get("path")
    return path if isinstance(path, str) and isinstance(document.metadata.get("format"), str) else None


def _path_words(path: PurePath, roots: set[PurePath]) -> str:
    """Return a file's name and nearest folders, without those above what was indexed: they change when that moves."""
    depth = max((depth for depth, folder in enumerate(path.parents, 1) if folder in roots), default=0)
    parts = path.parts[-min(depth or (1 if path in roots else 2), _PATH_PARTS) :]
    return " ".join([*parts[:-1], path.stem, path.suffix[1:]])
