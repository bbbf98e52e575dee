"""The Store protocol, as requests to one collection."""

import os
import random
import threading
from collections.abc import Callable, Iterator, Sequence
from collections.abc import Collection as Several

import numpy as np

from semsearch._utils.addresses import Address
from semsearch._utils.batching import batched
from semsearch._utils.validation import Row
from semsearch._utils.vectors import normalize
from semsearch.errors import InputError, NotFoundError
from semsearch.filters.tree import Filter
from semsearch.store.changes import check_space
from semsearch.store.milvus import catalog
from semsearch.store.milvus.collection import Collection
from semsearch.store.milvus.documents import Record, head_key, read_records, read_with_vectors
from semsearch.store.milvus.filtering import Translator
from semsearch.store.milvus.schema import Holds, Part, key_of, listed
from semsearch.store.milvus.search import find_hits
from semsearch.store.milvus.writes import Writer, stored_as
from semsearch.store.protocol import (
    Contents,
    Entry,
    FinishedSource,
    KnownSource,
    Passages,
    SearchRequest,
    Stored,
    WriteConflict,
    Written,
)
from semsearch.types import Document, Hit, Info, ModelInfo, Vectors, same_space

_HEADS = f"part == {Part.HEAD}"
_AT_ONCE = 1024


class MilvusStore:
    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._writing = threading.Lock()

    @classmethod
    def open(cls, address: Address, *, create: bool) -> "MilvusStore":
        collection = Collection(address)
        try:
            try:
                collection.layout()
            except NotFoundError:
                if not create:
                    raise
                collection.reserve(None)
        except BaseException:
            collection.close()
            raise
        return cls(collection)

    def contents(self) -> Contents:
        model, dimension, is_made = self._collection.layout()
        return Contents(model, dimension, is_new=not is_made)

    def count(self) -> int:
        return self._collection.count(_HEADS) if self._dimension() else 0

    def info(self) -> Info:
        collection = self._collection
        model, dimension, is_made = collection.layout()
        counted = _HEADS, f"holds != {Holds.NO_PASSAGE}", f"part == {Part.SOURCE}"
        documents, passages, sources = (collection.count(expression) if is_made else 0 for expression in counted)
        fields = sorted({field.name for field in catalog.read_fields(collection)}) if is_made else ()
        return Info(documents, passages, model, dimension, sources, tuple(fields), "approximate", None)

    def use_model(self, model: ModelInfo) -> None:
        with self._writing:
            if not self._dimension():
                self._collection.reserve(model)

    def lookup(self, ids: Sequence[str]) -> dict[str, Stored]:
        records = read_records(self._collection, list(map(head_key, ids))) if self._dimension() else {}
        return {record.id: stored_as(record) for record in records.values()}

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
        with self._writing:
            layout = self._collection.layout()
            if passages.spans:
                if not layout.is_made:
                    if layout.dimension:
                        check_space(passages, layout.model, layout.dimension)
                    self._collection.make(layout.model or passages.model, passages.vectors.shape[1])
                    layout = self._collection.layout()
                check_space(passages, layout.model, layout.dimension or 0)
            if not (layout.is_made and layout.dimension):
                raise WriteConflict
            return Writer(self._collection, layout.dimension).put(rows, passages, changing)

    def sources(self, path: str | None) -> dict[str, KnownSource]:
        known = catalog.read_sources(self._collection) if self._dimension() else {}
        prefix = "" if path is None else path.rstrip(os.sep) + os.sep
        return {own: source for own, source in known.items() if own == path or own.startswith(prefix)}

    def finish_sources(self, finished: Sequence[FinishedSource]) -> int:
        return self._write(lambda writer: writer.finish_sources(finished))

    def get(self, id: str) -> Document | None:
        records = read_records(self._collection, [head_key(id)]) if self._dimension() else {}
        return next((record.document() for record in records.values()), None)

    def vectors_of(self, id: str) -> Vectors | None:
        return next((vectors for _, vectors in self._with_vectors([head_key(id)])), None)

    def documents(self, filter: Filter | None, offset: int, limit: int | None) -> Iterator[Document]:
        for keys in batched(self._keys(filter)[offset:][:limit], _AT_ONCE):
            yield from (record.document() for record in read_records(self._collection, keys).values())

    def entries(self, filter: Filter | None) -> Iterator[Entry]:
        paths = catalog.paths_by_holder(self.sources(None))
        for record, vectors in self._with_vectors(self._keys(filter)):
            holders = list({paths.get(holder) for holder in record.holders})
            yield Entry(record.document(), holders, record.spans, vectors, record.is_ready)

    def document_vectors(
        self, filter: Filter | None, sample: int | None
    ) -> Iterator[tuple[list[str], list[str], Vectors]]:
        keys = self._keys(filter)
        if sample and sample < len(keys):
            keys = [keys[row] for row in sorted(random.Random(0).sample(range(len(keys)), sample))]
        for own in batched(keys, _AT_ONCE):
            if found := [(record, vectors) for record, vectors in self._with_vectors(own) if len(vectors)]:
                means = normalize(np.array([vectors.sum(axis=0) for _, vectors in found]))
                yield [record.id for record, _ in found], [record.text for record, _ in found], means

    def delete(self, ids: Sequence[str] | None, filter: Filter | None) -> int:
        keys = None if ids is None else set(map(head_key, ids))
        if filter:
            keys = {key for key in self._keys(filter) if keys is None or key in keys}
        return self._write(lambda writer: writer.delete(list(keys or ())))

    def search(self, request: SearchRequest) -> list[list[Hit]]:
        if request.terms is not None:
            raise self._cannot("search by keywords", "use the dense mode, or `semsearch copy` it to a folder")
        layout = self._collection.layout()
        if not layout.is_made:
            return [[] for _ in request.vectors]
        request.check_space(layout.model, layout.dimension)
        return find_hits(self._collection, request, self._matching(request.filter))

    def refresh_snapshot(self, *, wait: bool) -> None:
        """Milvus builds its indexes by itself, and searches the newest rows exactly meanwhile."""

    def reindex(self, model: ModelInfo, passages_of: Callable[[dict[str, Document], float], Passages]) -> None:
        raise self._cannot("change its model", "index the files, or its export, into a new collection")

    def compact(self) -> None:
        raise self._cannot("erase deleted text on demand", "the server compacts by itself, in its own time")

    def check(self) -> list[str]:
        for _ in self._with_vectors(self._keys(None)):
            pass
        strays = self._write(Writer.sweep)
        return [f"{strays:,} rows of interrupted writes have been removed"] if strays else []

    def close(self) -> None:
        self._collection.close()

    def _dimension(self) -> int | None:
        """None until the first write."""
        layout = self._collection.layout()
        return layout.dimension if layout.is_made else None

    def _write(self, change: Callable[[Writer], int]) -> int:
        with self._writing:
            dimension = self._dimension()
            return change(Writer(self._collection, dimension)) if dimension else 0

    def _matching(self, filter: Filter | None) -> str | None:
        try:
            return Translator(catalog.read_fields(self._collection)).expression(filter) if filter else None
        except InputError:
            if self.count():
                raise
            return "part < 0"  # no filter on an empty index is a mistake

    def _keys(self, filter: Filter | None) -> list[str]:
        """The heads that match, oldest text first."""
        if not self._dimension():
            return []
        pages = self._collection.scan(f"{_HEADS} and {self._matching(filter)}" if filter else _HEADS, ["serial"])
        return [key for _, key in sorted((row["serial"], row["key"]) for page in pages for row in page)]

    def _with_vectors(self, keys: Sequence[str]) -> Iterator[tuple[Record, Vectors]]:
        if dimension := self._dimension():
            for own in batched(keys, _AT_ONCE):
                yield from read_with_vectors(self._collection, own, dimension)

    def _cannot(self, what: str, advice: str) -> InputError:
        return InputError(f'the index "{self._collection.address.text}" is in Milvus, so it cannot {what}; {advice}')
