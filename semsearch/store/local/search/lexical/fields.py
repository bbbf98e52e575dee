"""Analyzes stored documents into segments: each passage's text, its heading and names, and its file's path."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import PurePath
from sqlite3 import Connection

import numpy as np

from semsearch._utils.batching import batched_by_weight
from semsearch.store.local.search.lexical.segment import Field, Segment, hash_terms, invert
from semsearch.store.local.sqlite.rows import PassageText, passage_texts
from semsearch.store.local.sqlite.schema import PASSAGE_BITS
from semsearch.store.local.sqlite.state import State
from semsearch.text.analyzer import ANALYZER_VERSION, Analyzer
from semsearch.text.definitions import defined_names
from semsearch.text.language import ENGLISH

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
    for batch in batched_by_weight(documents, _weight, BATCH_CHARACTERS):
        segment = _analyze(batch, analyzer, roots)
        if len(segment.keys):
            yield segment


def _weight(passages: Sequence[PassageText]) -> int:
    return _DOCUMENT_OVERHEAD + (len(passages[0][1]) if len(passages) == 1 else sum(len(row[1]) for row in passages))


def _language(state: State) -> str:
    return str(state.settings.get("language") or ENGLISH)


def _analyze(batch: Sequence[Sequence[PassageText]], analyzer: Analyzer, roots: set[PurePath]) -> Segment:
    passages = list(chain.from_iterable(batch))
    keys = [passage[0] for passage in passages]
    texts: dict[Field, dict[int, str]] = {field: {} for field in Field}  # by row; most rows have only a passage
    for row, (key, text, heading, path) in enumerate(passages):
        texts[Field.PASSAGE][row] = text
        if path or heading:
            texts[Field.NAMES][row] = " ".join([heading or "", *(defined_names(text, path) if path else ())])
        if path and not key % (1 << PASSAGE_BITS):
            texts[Field.PATH][row] = _path_words(PurePath(path), roots)
    fields = []
    for field, by_row in texts.items():
        terms, lengths = analyzer.batch(by_row.values()), np.zeros(len(keys), np.int64)
        lengths[list(by_row)] = terms.lengths
        fields.append((hash_terms(terms.vocabulary, field), terms.ids, lengths))
    return invert(np.array(keys, np.int64), fields)


def _path_words(path: PurePath, roots: set[PurePath]) -> str:
    """Return a file's name and nearest folders, without those above what was indexed: they change when that moves."""
    depth = max((depth for depth, folder in enumerate(path.parents, 1) if folder in roots), default=0)
    parts = path.parts[-min(depth or (1 if path in roots else 2), _PATH_PARTS) :]
    return " ".join([*parts[:-1], path.stem, path.suffix[1:]])
