"""The Store protocol, as requests to one collection."""

import os
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Collection as Several
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from semsearch._utils.addresses import Address
from semsearch._utils.batching import batched
from semsearch._utils.validation import Row, checked_changes
from semsearch._utils.vectors import normalize
from semsearch.errors import InputError, NotFoundError
from semsearch.filters.tree import Condition, Filter
from semsearch.store.candidates import Candidate, SearchRequest
from semsearch.store.changes import apply_changes
from semsearch.store.fields import flatten, is_file, summarize
from semsearch.store.milvus import catalog
from semsearch.store.milvus.collection import Collection, Layout
from semsearch.store.milvus.documents import Record, head_key, read_records, read_with_vectors
from semsearch.store.milvus.filtering import Translator
from semsearch.store.milvus.schema import FORMAT_VERSION, Holds, Part, key_of, listed
from semsearch.store.milvus.search import CandidateSearch
from semsearch.store.milvus.writes import DocumentWriter
from semsearch.store.mistakes import MAX_SUGGESTED_VALUES, no_field, suggest_value
from semsearch.store.protocol import (
    Contents,
    Entry,
    FinishedSource,
    KnownSource,
    Passages,
    Staging,
    Stored,
    VectorBlock,
    WriteConflict,
    Written,
    check_space,
)
from semsearch.types import Document, FieldSummary, Info, ModelInfo, Occurrence, Vectors, same_space

_HEADS = f"part == {Part.HEAD}"
_AT_ONCE = 1024


class MilvusStore:
    """An index in a Milvus collection. It never defers encoding, so no passage is pending."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._paths = catalog.SourcePaths(collection)
        self._writing = threading.Lock()

    @classmethod
    def open(cls, address: Address, *, create: bool) -> MilvusStore:
        collection = Collection(address)
        try:
            try:
                collection.layout()
            except NotFoundError:
                if not create:
                    raise
                collection.reserve()
        except BaseException:
            collection.close()
            raise
        return cls(collection)

    @property
    def folder(self) -> None:
        return None

    @property
    def writable(self) -> bool:
        return True

    def contents(self) -> Contents:
        return _contents(self._collection.layout())

    def count(self, filter: Filter | None = None) -> int:
        if not self._dimension():
            return 0
        return self._collection.count(f"{_HEADS} and {self._matching(filter)}" if filter else _HEADS)

    def info(self) -> Info:
        collection, contents = self._collection, self.contents()
        counted = _HEADS, f"holds != {Holds.NO_PASSAGE}", f"part == {Part.SOURCE}"
        documents, passages, sources = (0 if contents.is_new else collection.count(test) for test in counted)
        return Info(
            documents=documents,
            passages=passages,
            model=contents.model,
            dimension=contents.dimension,
            sources=sources,
            fields=tuple(self._translator().names()),
            search="approximate",
            bytes=None,
            language=contents.language,
            passage_tokens=contents.passage_tokens,
        )

    def use_model(self, model: ModelInfo) -> None:
        with self._writing:
            layout = self._collection.layout()
            if not layout.is_made:
                self._collection.save_layout(layout._replace(model=model))

    def update_settings(self, changes: Mapping[str, Any]) -> None:
        with self._writing:
            layout = self._collection.layout()
            if (settings := apply_changes(layout.settings, changes)) != layout.settings:
                self._collection.save_layout(layout._replace(settings=settings))

    def lookup(self, ids: Sequence[str]) -> dict[str, Stored]:
        return {record.id: record.stored() for record in self._records(list(map(head_key, ids)))}

    def known_vectors(self, texts: Sequence[str], model: ModelInfo) -> dict[str, Vectors]:
        layout, by_digest = self._collection.layout(), {key_of(text): text for text in texts}
        if not (layout.is_made and same_space(layout.model, model)):
            return {}
        keys = {
            row["digest"]: row["key"]
            for digests in batched(list(by_digest), 8 * _AT_ONCE)
            for page in self._collection.scan(f"digest in {listed(digests)}", ["digest"])
            for row in page
        }
        rows = self._collection.get(list(keys.values()), ["digest", "vector"]).values()
        return {by_digest[r["digest"]]: np.array(r["vector"], np.float32) for r in rows if r["digest"] in by_digest}

    def put(self, rows: Sequence[Row], passages: Passages, changing: Several[str]) -> Written:
        if passages.pending:
            raise self._cannot("defer its encoding", "index without deferring")
        with self._writing:
            layout, dimension = self._collection.layout(), passages.vectors.shape[1]
            if passages.spans:
                if not layout.is_made:
                    if layout.dimension:
                        check_space(passages.model, dimension, layout.model, layout.dimension)
                    self._collection.make(layout._replace(model=layout.model or passages.model, dimension=dimension))
                    layout = self._collection.layout()
                check_space(passages.model, dimension, layout.model, layout.dimension)
            if not layout.is_made:
                raise WriteConflict
            files = sum(is_file(row.metadata) for row in rows)
            sample = len(rows), sum(len(row.text) for row in rows), files or layout.sample[2]
            if (bool(sample[2]), sample[0]) > (bool(layout.sample[2]), layout.sample[0]):
                self._collection.save_layout(layout := layout._replace(sample=sample))
            return self._writer(layout).put(rows, passages, changing)

    def update(self, ids: Sequence[str] | None, filter: Filter | None, changes: Mapping[str, Any]) -> int:
        changes = checked_changes(changes)
        keys = self._keys_to_change(ids, filter, changes)
        return self._write(lambda writer: writer.override(keys, changes))

    def delete(self, ids: Sequence[str] | None, filter: Filter | None) -> int:
        keys = self._keys_to_change(ids, filter, ())
        return self._write(lambda writer: writer.delete(keys))

    def pending(self, limit: int, ids: Sequence[str] | None = None) -> list[str]:
        return []

    def fill(self, model: ModelInfo, vectors: Mapping[str, Vectors]) -> int:
        return 0

    def sources(self, path: str | None) -> dict[str, KnownSource]:
        known = catalog.read_sources(self._collection) if self._dimension() else {}
        prefix = "" if path is None else path.rstrip(os.sep) + os.sep
        return {name: source for name, source in known.items() if name == path or name.startswith(prefix)}

    def signatures(self, paths: Several[str]) -> dict[str, str | None]:
        known = catalog.read_sources(self._collection, paths) if paths and self._dimension() else {}
        return {path: source.signature for path, source in known.items()}

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        return self._write(lambda writer: writer.finish_sources(finished))

    def move_sources(self, moves: Mapping[str, str], settings: Mapping[str, Any]) -> None:
        raise self._cannot("follow its files", "index them at their new place, and prune the old one")

    def occurrences(self, ids: Sequence[str]) -> dict[str, list[Occurrence]]:
        paths = catalog.paths_by_holder(self.sources(None))
        records = self._records(list(map(head_key, ids)))
        return {record.id: places for record in records if (places := record.occurrences(paths))}

    def id_at(self, path: str, line: int) -> str | None:
        holder = catalog.holder_of(path)
        pages = self._collection.scan(f"array_contains(holders, {holder})", []) if self._dimension() else ()
        records = self._records([row["key"] for page in pages for row in page])
        return next((record.id for record in records if line in record.holders.get(holder, ())), None)

    def get(self, id: str) -> Document | None:
        return next((record.document() for record in self._records([head_key(id)])), None)

    def vectors_of(self, id: str) -> Vectors | None:
        return next((vectors for _, vectors in self._with_vectors([head_key(id)])), None)

    def documents(self, filter: Filter | None, offset: int, limit: int | None) -> Iterator[Document]:
        yield from (record.document() for record in self._records(self._keys(filter)[offset:][:limit]))

    def entries(self, filter: Filter | None) -> Iterator[Entry]:
        paths = catalog.paths_by_holder(self.sources(None))
        for record, vectors in self._with_vectors(self._keys(filter)):
            is_added = any(holder not in paths for holder in record.holders)
            places = record.occurrences(paths)
            yield Entry(record.document(), record.stored(), places, is_added, record.spans, vectors, record.is_ready)

    def vector_blocks(self, filter: Filter | None, sample: int | None) -> Iterator[VectorBlock]:
        keys, paths = self._keys(filter), catalog.paths_by_holder(self.sources(None))
        if sample and sample < len(keys):
            keys = [keys[row] for row in sorted(random.Random(0).sample(range(len(keys)), sample))]
        for batch in batched(keys, _AT_ONCE):
            if encoded := [(record, vectors) for record, vectors in self._with_vectors(batch) if len(vectors)]:
                yield VectorBlock(
                    [record.id for record, _ in encoded],
                    [record.text for record, _ in encoded],
                    normalize(np.array([vectors.sum(axis=0) for _, vectors in encoded])),
                    [record.occurrences(paths) for record, _ in encoded],
                )

    def fields(self, names: Sequence[str] | None, filter: Filter | None, limit: int) -> list[FieldSummary]:
        known = self._translator().names()
        if unknown := [name for name in names or () if name not in known]:
            raise no_field(unknown[0], known)
        return summarize((document.metadata for document in self.documents(filter, 0, None)), names, limit)

    def suggest(self, filter: Filter) -> str | None:
        translator = self._translator()

        def occurs(condition: Condition) -> bool:
            return (
                not translator.has_text(condition.field) or self._collection.count(translator.expression(condition)) > 0
            )

        def texts_of(name: str) -> set[str]:
            sample = self.documents(Condition(name, None), 0, MAX_SUGGESTED_VALUES)
            values = (value for document in sample for field, value in flatten(document.metadata) if field == name)
            return {value for value in values if isinstance(value, str)}

        return suggest_value(filter, occurs, texts_of)

    def candidates(self, request: SearchRequest) -> list[list[Candidate]]:
        layout = self._collection.layout()
        if not layout.is_made:
            return [[] for _ in range(request.query_count)]
        if request.keywords is not None and not layout.has_words:
            advice = "use the dense mode, or `semsearch copy` it to a new collection on Milvus 2.5 or later"
            raise self._cannot("search by keywords without a full-text index", advice)
        if request.vectors is not None:
            check_space(request.model, request.vectors.shape[1], layout.model, layout.dimension)
        return CandidateSearch(self._collection, request, self._matching(request.filter), self._paths).run()

    def idf(self, terms: Iterable[str]) -> dict[str, float]:
        return {}

    def refresh_snapshot(self, *, wait: bool) -> None:
        """Milvus builds its indexes by itself, and searches the newest rows exactly meanwhile."""

    def staging(self, model: ModelInfo, settings: Mapping[str, Any]) -> AbstractContextManager[Staging]:
        raise self._cannot("change its model", "index the files, or its export, into a new collection")

    def compact(self) -> None:
        raise self._cannot("erase deleted text on demand", "the server compacts by itself, in its own time")

    def check(self) -> list[str]:
        for _ in self._with_vectors(self._keys(None)):
            pass
        strays = self._write(DocumentWriter.sweep)
        return [f"{strays:,} rows of interrupted writes have been removed"] if strays else []

    def close(self) -> None:
        self._collection.close()

    def _dimension(self) -> int | None:
        """Return the dimension, or None until the first write."""
        layout = self._collection.layout()
        return layout.dimension if layout.is_made else None

    def _writer(self, layout: Layout) -> DocumentWriter:
        if layout.version < FORMAT_VERSION:  # an earlier release could not read the new rows, and must say so
            self._collection.save_layout(layout)
        return DocumentWriter(self._collection, layout)

    def _write(self, change: Callable[[DocumentWriter], int]) -> int:
        with self._writing:
            layout = self._collection.layout()
            return change(self._writer(layout)) if layout.is_made else 0

    def _translator(self) -> Translator:
        return Translator(catalog.read_fields(self._collection) if self._dimension() else set())

    def _matching(self, filter: Filter | None, changes: Several[str] | None = None) -> str | None:
        try:
            return Translator(catalog.read_fields(self._collection)).expression(filter, changes) if filter else None
        except InputError:
            if self.count():
                raise
            return "part < 0"  # no filter on an empty index is a mistake

    def _keys(self, filter: Filter | None, changes: Several[str] | None = None) -> list[str]:
        """Return the heads that match, oldest text first."""
        if not self._dimension():
            return []
        expression = f"{_HEADS} and {self._matching(filter, changes)}" if filter else _HEADS
        pages = self._collection.scan(expression, ["serial"])
        return [key for _, key in sorted((row["serial"], row["key"]) for page in pages for row in page)]

    def _keys_to_change(self, ids: Sequence[str] | None, filter: Filter | None, changes: Several[str]) -> list[str]:
        keys = None if ids is None else set(map(head_key, ids))
        if filter:
            return [key for key in self._keys(filter, changes) if keys is None or key in keys]
        return list(keys or ())

    def _records(self, keys: Sequence[str]) -> Iterator[Record]:
        if self._dimension():
            for batch in batched(keys, _AT_ONCE):
                yield from read_records(self._collection, batch).values()

    def _with_vectors(self, keys: Sequence[str]) -> Iterator[tuple[Record, Vectors]]:
        if dimension := self._dimension():
            for batch in batched(keys, _AT_ONCE):
                yield from read_with_vectors(self._collection, batch, dimension)

    def _cannot(self, what: str, advice: str) -> InputError:
        return InputError(f'the index "{self._collection.address.text}" is in Milvus, so it cannot {what}; {advice}')


def _contents(layout: Layout) -> Contents:
    documents, characters, files = layout.sample
    contents = Contents(layout.model, layout.dimension, not layout.is_made, layout.settings, documents, can_defer=False)
    return contents._replace(characters=characters, files=files, searches_keywords=layout.has_words)
