"""The index: an encoder and a store behind one class. What a query does not need is imported on use."""

from __future__ import annotations  # so that inspect.signature works on names that only the type checker imports

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, Self, overload

from numpy.typing import ArrayLike

from semsearch._utils.validation import as_list, check_count, check_options, checked_id
from semsearch.encoding.encoder import Encoder, ModelChoice
from semsearch.encoding.resolver import EncoderResolver
from semsearch.errors import InputError, NotFoundError, UnreadFilesError
from semsearch.filters.tree import Filter, Where, parse_filter
from semsearch.indexing.moves import follow_move
from semsearch.indexing.pipeline import IndexingPipeline
from semsearch.indexing.settings import checked_passage_tokens, set_passage_tokens
from semsearch.search import retrieval
from semsearch.search.deferred import finish_encoding
from semsearch.search.request import SearchOptions, options_among
from semsearch.search.retrieval import Query
from semsearch.store.opening import open_store
from semsearch.store.protocol import KnownSource, Store, VectorBlock
from semsearch.types import (
    Document,
    FieldSummary,
    Hit,
    Info,
    Mode,
    Occurrence,
    PathLike,
    Precision,
    ProgressCallback,
    Report,
    Status,
)

if TYPE_CHECKING:
    from distributed import Client

    from semsearch.analysis.clusters import Cluster
    from semsearch.analysis.collection import Collection
    from semsearch.analysis.duplicates import DuplicateGroup
    from semsearch.indexing.inputs import DocumentLike
    from semsearch.reading.options import Kind

_BULK_DELETE = 1000


class Index:
    """Documents that can be searched by meaning. Any number of threads and processes may share one.

    Get one from `Index.open`, and close it or use it in a `with` block. `len(index)` is the number of documents, and
    `id in index` says whether one is there. Any call raises `StorageError` if the index cannot be read or written.
    """

    def __init__(self, store: Store, resolver: EncoderResolver) -> None:
        self._store = store
        self._resolver = resolver

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        create: bool = False,
        model: ModelChoice | None = None,
        passage_tokens: int | None = None,
        precision: Precision = "auto",
        device: str = "auto",
        client: Client | None = None,
        progress: ProgressCallback | None = None,
    ) -> Index:
        """Open an index. One that an earlier release wrote is migrated, with no encoding.

        Args:
            path: A folder, or an address such as `milvus://host:port/collection`.
            create: Whether to make the index if there is none.
            model: A hub name, a folder, `openai:NAME`, an object with `encode(texts)`, or a function from texts to
                vectors. The index remembers it and refuses any other. A new index with none takes the default model,
                or the multilingual one if its first texts are mostly not English.
            passage_tokens: The most tokens in a passage, 512 by default. A new index remembers it.
            precision: How documents are encoded: "float32", "int8", or "auto" for int8 on large jobs.
            device: "auto", "cpu", "cuda", "cuda:N" or "mps".
            client: A Dask client, whose workers then encode the documents.
            progress: A function that receives the `Progress` of a migration.

        Returns:
            The open index.

        Raises:
            NotFoundError: There is no index, and `create` is false.
            ModelError: The model cannot be loaded, or is not the one that the index was built with.

        Example:
            >>> with Index.open("indexes/notes", create=True) as notes:
            ...     len(notes)
            0
        """
        check_options(precision, device)
        passage_tokens = checked_passage_tokens(passage_tokens)
        resolver = EncoderResolver(precision, device, client)
        try:
            store = open_store(path, create=False, progress=progress)
        except NotFoundError:
            if not create:
                raise
            if model is not None:
                resolver.load(model)  # a model that cannot be had must leave no index behind
            store = open_store(path, create=True)
        try:
            follow_move(store)
            if model is not None:
                resolver.bind(store, model)
            set_passage_tokens(store, passage_tokens)
        except BaseException:
            store.close()
            raise
        return cls(store, resolver)

    def add(
        self,
        documents: DocumentLike | Iterable[DocumentLike],
        vectors: ArrayLike | None = None,
        *,
        progress: ProgressCallback | None = None,
    ) -> Report:
        """Store documents, replacing those with the same ids. Only text that is new to the index is encoded.

        One call is all or nothing up to 50,000 documents or 64,000,000 characters. A larger one commits in batches.

        Args:
            documents: Strings, `Document`s or mappings, or a pandas or Arrow table. A mapping or a row has a `text`
                and perhaps an `id`. Its other fields become metadata, except those whose values are missing.
            vectors: A ready vector for each document, in which case no model is loaded.
            progress: A function that receives the `Progress`.

        Returns:
            The counts of what was added, updated and encoded.

        Raises:
            InputError: A document or a vector is not valid, or one id comes with two contents.
            ModelError: The model cannot read most of the texts.

        Example:
            >>> index.add(["It rained all day.", {"id": "8", "text": "A whale dives.", "kind": "animal"}]).added
            2
        """
        return IndexingPipeline(self._store, self._resolver, progress).add(documents, vectors)

    def sync(
        self,
        paths: PathLike | Iterable[PathLike] | None = None,
        *,
        text: str | Iterable[str] = (),
        id: str | None = None,
        read_as: Kind | None = None,
        encoding: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        prune: bool = False,
        defer: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Report:
        """Make the index match files and folders: read what changed, and remove what is gone.

        Each file is remembered with `text`, `id`, `read_as`, `encoding` and `metadata`, until others are given.

        Args:
            paths: Files and folders. Without any, all that the index remembers.
            text: A table's columns of text, which are joined. By default, the obvious one.
            id: A table's column of ids, or "" for none. By default, the obvious one.
            read_as: "lines", "document" or "table", in place of going by each file's name.
            encoding: The files' character encoding, in place of detecting it.
            metadata: Fields to give to every document of these paths.
            include: Patterns as in .gitignore. Only files that match one are synced.
            exclude: Patterns for files to leave alone.
            prune: Whether a path that is missing or empty loses its documents.
            defer: Whether to leave the encoding for later. Searches then encode what they need.
            progress: A function that receives the `Progress`.

        Returns:
            What was added, updated, removed and skipped.

        Raises:
            UnreadFilesError: Some files or rows could not be read. The rest is stored, and the error has the report.
            InputError: A given path does not exist.
            ModelError: The model cannot read most of a path.

        Example:
            >>> index.sync("corpus.txt", metadata={"kind": "example"}).added
            24
            >>> index.sync().encoded
            0
        """
        from semsearch.indexing.plan import sync_request
        from semsearch.indexing.sync import sync

        request = sync_request(paths, text, id, read_as, encoding, metadata, include, exclude, prune)
        report = sync(self._store, self._resolver, request, progress, defer=defer)
        if not defer:
            report.encoded += self.finish_encoding(progress=progress)
        if report.failures:
            raise UnreadFilesError(report)
        return report

    def watch(
        self,
        paths: PathLike | Iterable[PathLike] | None = None,
        *,
        stop: Event | None = None,
        interval: float = 1.0,
        text: str | Iterable[str] = (),
        id: str | None = None,
        read_as: Kind | None = None,
        encoding: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        prune: bool = False,
        defer: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Iterator[Report]:
        """Sync again and again, for as long as the result is iterated over. The other parameters are those of `sync`.

        Args:
            paths: Files and folders. Without any, all that the index remembers.
            stop: An event that ends the watch, even in the middle of a sync.
            interval: The seconds between syncs. The pause is longer where a large tree is slow to walk.
            progress: A function that receives the `Progress` of each sync.

        Returns:
            An iterator of the first sync's report, and that of each later one with a change or a new problem. Files
            that cannot be read, and paths that go missing, are among a report's `failures`.

        Raises:
            InputError: A given path does not exist at the first sync.

        Example:
            >>> next(index.watch("corpus.txt")).added
            24
        """
        from semsearch.indexing.watch import watch

        sync = partial(self.sync, None if paths is None else as_list(paths), text=as_list(text), id=id, read_as=read_as)
        sync = partial(sync, encoding=encoding, metadata=metadata, prune=prune, defer=defer)
        return watch(partial(sync, include=as_list(include), exclude=as_list(exclude)), stop, interval, progress)

    def finish_encoding(self, *, limit: int | None = None, progress: ProgressCallback | None = None) -> int:
        """Encode the passages that a deferred sync left without vectors.

        Args:
            limit: Encode at most this many, the oldest first.
            progress: A function that receives the `Progress`. If it raises, the work so far is kept.

        Returns:
            The number of passages encoded.
        """
        if limit is not None:
            check_count(limit, "the limit")
        contents = self._store.contents()
        if not contents.pending:
            return 0
        return finish_encoding(self._store, self._resolver.encoder(contents, "passage"), progress, limit)

    def update(
        self, ids: str | Iterable[str] | None = None, *, where: Where | None = None, metadata: Mapping[str, Any]
    ) -> int:
        """Change the metadata of documents, with no encoding. The changes survive later syncs of their files.

        Args:
            ids: The documents to change.
            where: A filter for the documents to change. With `ids` too, a document must satisfy both.
            metadata: The fields to set. A value of None removes its field, and the other fields stay.

        Returns:
            The number of documents changed.

        Raises:
            InputError: Neither ids nor a filter is given, or the filter or the metadata is not valid.

        Example:
            >>> index.update("7", metadata={"archived": True})
            1
        """
        return self._store.update(*_selection(ids, where, "update"), metadata)

    def delete(self, ids: str | Iterable[str] | None = None, *, where: Where | None = None) -> int:
        """Delete documents. Their text leaves the disk at the next `compact`.

        Args:
            ids: The documents to delete. Ids that the index lacks are ignored.
            where: A filter for the documents to delete. With `ids` too, a document must satisfy both.

        Returns:
            The number of documents deleted.

        Raises:
            InputError: Neither ids nor a filter is given, or the filter is not valid.

        Example:
            >>> index.delete(where="kind=news")
            1
        """
        count = self._store.delete(*_selection(ids, where, "delete"))
        self._store.refresh_snapshot(wait=count >= _BULK_DELETE)
        return count

    def search(
        self,
        query: Query,
        k: int = 5,
        *,
        where: Where | None = None,
        mode: Mode = "auto",
        rerank: bool = False,
        reranker: PathLike | None = None,
        min_score: float | None = None,
        exact: bool = False,
        passages: bool = False,
        paths: PathLike | Sequence[PathLike] = (),
        globs: str | Sequence[str] = (),
        context: int = 0,
        diversity: float = 0.0,
        offset: int = 0,
        vector: ArrayLike | None = None,
        progress: ProgressCallback | None = None,
    ) -> list[Hit]:
        """Find the documents that best match a query, each by its best passage.

        Args:
            query: A text, or a vector.
            k: How many hits to give.
            where: A filter, as text such as `"year>=2020"` or as a dictionary. It applies before ranking.
            mode: Rank by meaning ("dense"), by words ("keyword") or by both ("hybrid"). "auto" is dense on an index
                of short texts, and hybrid on one of files or long rows.
            rerank: Whether to refine the order of the best hits with a cross-encoder.
            reranker: A cross-encoder to rerank with, in place of the default one.
            min_score: The least cosine that a hit may have.
            exact: Whether to compare with every vector, however large the index.
            passages: Whether to list passages, of which several may be of one document.
            paths: Search only these files and folders.
            globs: Search only files that match these patterns, as in .gitignore. A leading ! excludes.
            context: Widen each hit by this many passages on either side. Hits that then overlap are merged.
            diversity: How much to favour hits unlike those above them, from 0 to 1 (maximal marginal relevance).
            offset: How many hits to skip, to get a later page.
            vector: The text query's ready vector, for an index that has no model.
            progress: A function that receives the `Progress` of any encoding that a deferred sync left to do.

        Returns:
            Up to k hits, best first.

        Raises:
            InputError: The query, the filter or an option is not valid.
            ModelError: The index has no model for a text query, or its model cannot read the query.

        Example:
            >>> [hit.text for hit in index.search("A fast cat.", k=1, where="kind=animal")]
            ['A cheetah runs.']
        """
        options = SearchOptions(**options_among(locals()))
        vectors: Any = None if vector is None else [vector]
        return retrieval.search(self._store, self._resolver, [query], options, progress, vectors)[0]

    def search_many(
        self,
        queries: Iterable[Query],
        k: int = 5,
        *,
        where: Where | None = None,
        mode: Mode = "auto",
        rerank: bool = False,
        reranker: PathLike | None = None,
        min_score: float | None = None,
        exact: bool = False,
        passages: bool = False,
        paths: PathLike | Sequence[PathLike] = (),
        globs: str | Sequence[str] = (),
        context: int = 0,
        diversity: float = 0.0,
        offset: int = 0,
        vectors: ArrayLike | None = None,
        progress: ProgressCallback | None = None,
    ) -> list[list[Hit]]:
        """Search for many queries at once, which is quicker. The other parameters and errors are those of `search`.

        Args:
            queries: Texts, or vectors.
            vectors: A ready vector for each text query, for an index that has no model.

        Returns:
            The hits of each query, in order.

        Example:
            >>> [hits[0].id for hits in index.search_many(["A fast cat.", "Shares dropped."])]
            ['7', '9']
        """
        options = SearchOptions(**options_among(locals()))
        return retrieval.search(self._store, self._resolver, as_list(queries), options, progress, vectors)

    def search_like(
        self,
        id: str,
        k: int = 5,
        *,
        where: Where | None = None,
        mode: Mode = "auto",
        rerank: bool = False,
        reranker: PathLike | None = None,
        min_score: float | None = None,
        exact: bool = False,
        passages: bool = False,
        paths: PathLike | Sequence[PathLike] = (),
        globs: str | Sequence[str] = (),
        context: int = 0,
        diversity: float = 0.0,
        offset: int = 0,
        progress: ProgressCallback | None = None,
    ) -> list[Hit]:
        """Find a stored document's neighbours by its vectors. The other parameters are those of `search`.

        Args:
            id: The document, which is left out of the hits.

        Returns:
            Up to k hits, best first.

        Raises:
            NotFoundError: No document has this id.
            InputError: Keywords or reranking are asked for, which need a text.
        """
        options = SearchOptions(**options_among(locals()))
        return retrieval.search_like(self._store, self._resolver, checked_id(id), options, progress)

    def get(self, id: str) -> Document | None:
        """Look a document up.

        Args:
            id: Its id. That of a whole file is the file's absolute path.

        Returns:
            The document, or None if there is none with this id.

        Example:
            >>> index.get("7")
            Document(text='A cheetah runs.', id='7', metadata={'kind': 'animal'})
        """
        return self._store.get(checked_id(id))

    def documents(self, *, where: Where | None = None, offset: int = 0, limit: int | None = None) -> Iterator[Document]:
        """List the documents as of one moment, in the order in which their texts were stored.

        Args:
            where: A filter.
            offset: How many to skip.
            limit: How many to give at most.

        Returns:
            An iterator, which reads as it goes.

        Raises:
            InputError: The filter or a count is not valid.
        """
        if not 0 <= offset < 2**63 or not 0 <= (limit or 0) < 2**63:
            raise InputError(f"the offset is {offset} and the limit {limit}; each must be a count, 0 or more")
        return self._store.documents(parse_filter(where), offset, limit)

    def count(self, *, where: Where | None = None) -> int:
        """Count documents.

        Args:
            where: A filter.

        Returns:
            The number of documents that pass it.

        Raises:
            InputError: The filter is not valid.
        """
        return self._store.count(parse_filter(where))

    def fields(
        self, names: str | Iterable[str] | None = None, *, where: Where | None = None, limit: int = 20
    ) -> list[FieldSummary]:
        """Count the values of metadata fields.

        Args:
            names: The fields. By default, all.
            where: A filter for the documents to count.
            limit: How many of each field's most common values to give.

        Returns:
            A summary of each field.

        Raises:
            InputError: A name is misspelt, or the filter is not valid.

        Example:
            >>> index.fields("kind")[0].values
            [('animal', 1), ('news', 1)]
        """
        check_count(limit, "the limit", least=0)
        return self._store.fields(None if names is None else as_list(names), parse_filter(where), limit)

    def suggest(self, where: Where | None) -> str | None:
        """Explain a filter that matches nothing.

        Args:
            where: The filter.

        Returns:
            A sentence that names the nearest value to one that never occurs, or None if there is nothing to say.
        """
        filter = parse_filter(where)
        return self._store.suggest(filter) if filter else None

    @overload
    def occurrences(self, id: str) -> list[Occurrence]: ...  # type: ignore[overload-overlap]

    @overload
    def occurrences(self, id: Iterable[str]) -> dict[str, list[Occurrence]]: ...

    def occurrences(self, id: str | Iterable[str]) -> list[Occurrence] | dict[str, list[Occurrence]]:
        """Find where a document occurs in files. A line or row that repeats is stored once, and has several places.

        Args:
            id: The document, or several.

        Returns:
            Each file and line, or for several documents those by id. One that only `add` stored has none.
        """
        ids = [checked_id(entry) for entry in as_list(id)]
        places = self._store.occurrences(ids)
        return places.get(id, []) if isinstance(id, str) else {entry: places.get(entry, []) for entry in ids}

    def id_at(self, path: PathLike, line: int) -> str | None:
        """Find the line or row that occurs at a place in a file.

        Args:
            path: The file's absolute path.
            line: The number of the line or row.

        Returns:
            The document's id, or None if there is none at that place.
        """
        return self._store.id_at(os.fspath(path), line)

    def sources(self, path: PathLike | None = None) -> dict[str, KnownSource]:
        """List the files that documents came from.

        Args:
            path: An absolute path. Only the files at or under it are listed.

        Returns:
            Each file's read `options`, `signature` and number of `documents`, by its path.
        """
        return self._store.sources(None if path is None else os.fspath(path))

    def export(self, *, where: Where | None = None) -> Iterator[str]:
        """Write the documents as JSON Lines that `sync` reads back, with the vectors that came ready.

        Args:
            where: A filter.

        Returns:
            An iterator of lines, without line breaks.
        """
        from semsearch.indexing.export import export_lines

        return export_lines(self._store, parse_filter(where))

    def vectors(self, *, where: Where | None = None, sample: int | None = None) -> Iterator[VectorBlock]:
        """Read each document's unit vector, the mean of its passages'. Any deferred encoding is finished first.

        Args:
            where: A filter.
            sample: Read only this many documents, chosen at random with a fixed seed.

        Returns:
            An iterator of blocks, each with the `ids`, `texts`, `vectors` and `occurrences` of some documents.

        Raises:
            InputError: The filter or the sample is not valid.

        Example:
            >>> [block.vectors.shape for block in index.vectors()]
            [(2, 384)]
        """
        filter = parse_filter(where)
        if sample is not None:
            check_count(sample, "the sample")
        self.finish_encoding()
        return self._store.vector_blocks(filter, sample)

    def cluster(
        self,
        k: int | None = None,
        *,
        where: Where | None = None,
        seed: int = 0,
        sample: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> list[Cluster]:
        """Group the documents by topic, with k-means on their vectors.

        Args:
            k: The number of clusters. By default, the number from 2 to 20 with the best silhouette.
            where: A filter.
            seed: The same seed gives the same clusters.
            sample: Cluster only this many documents, chosen at random.
            progress: A function that receives the `Progress` of any encoding that a deferred sync left to do.

        Returns:
            The clusters, largest first.

        Raises:
            InputError: There are fewer than k documents.
        """
        from semsearch.analysis.clusters import find_clusters

        return find_clusters(self._collection(where, progress, sample), k, seed)

    def duplicates(
        self,
        threshold: float = 0.9,
        *,
        where: Where | None = None,
        exact: bool = False,
        progress: ProgressCallback | None = None,
    ) -> list[DuplicateGroup]:
        """Group the documents that are near-duplicates, and the lines and rows that repeat.

        Args:
            threshold: The least cosine between a duplicate and its group's representative.
            where: A filter.
            exact: Whether to compare every document with every other, however many there are.
            progress: A function that receives the `Progress` of any encoding that a deferred sync left to do.

        Returns:
            The groups, largest first. A document is in one at most.

        Raises:
            InputError: The threshold is not above 0 and at most 1.
        """
        from semsearch.analysis.duplicates import find_groups

        return find_groups(self._collection(where, progress), threshold, exact=exact)

    def duplicate_pairs(
        self,
        threshold: float = 0.9,
        *,
        where: Where | None = None,
        exact: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Iterator[tuple[str, str, float]]:
        """Find every pair of near-duplicates. The parameters and errors are those of `duplicates`.

        Returns:
            An iterator of two ids with their cosine.
        """
        from semsearch.analysis.duplicates import find_pairs

        return find_pairs(self._collection(where, progress), threshold, exact=exact)

    def reindex(
        self,
        model: ModelChoice | None = None,
        *,
        passage_tokens: int | None = None,
        progress: ProgressCallback | None = None,
    ) -> Report:
        """Encode every document again. The old vectors answer until it ends, and an interrupted run carries on.

        Args:
            model: The model to move to, in any form that `open` takes. By default, the index's own.
            passage_tokens: A new limit on a passage's tokens.
            progress: A function that receives the `Progress`.

        Returns:
            The counts of documents and passages encoded.

        Raises:
            ModelError: The model cannot be loaded, or cannot read most of the documents.
            InputError: Some ready vectors have no text to encode, and would be lost.
        """
        from semsearch.indexing.reindex import reindex

        settings = {"passage_tokens": tokens} if (tokens := checked_passage_tokens(passage_tokens)) else {}
        if model is None:
            encoder = self._resolver.encoder(self._store.contents(), "passage")
            return reindex(self._store, encoder, progress, settings=settings)
        encoder = self._resolver.load(model)
        report = reindex(self._store, encoder, progress, settings=settings)
        self._resolver.choose(encoder, model)
        return report

    def copy_to(self, target: PathLike, *, progress: ProgressCallback | None = None) -> Report:
        """Copy all that this index holds, vectors included, into a new one. An interrupted run carries on.

        Args:
            target: A folder, or a Milvus address.
            progress: A function that receives the `Progress`.

        Returns:
            The count of documents copied.

        Raises:
            InputError: The target holds other documents, or was built with another model.
        """
        from semsearch.indexing.copy import copy

        self.finish_encoding(progress=progress)
        with closing(open_store(target, create=True)) as store:
            return copy(self._store, store, progress)

    def encoder(self) -> Encoder:
        """Load the index's model.

        Returns:
            The encoder of its queries.

        Raises:
            ModelError: The index has no model, or that cannot be loaded.
        """
        return self._resolver.encoder(self._store.contents(), "query")

    def info(self) -> Info:
        """Describe the index.

        Returns:
            Its counts, model and settings.
        """
        return replace(self._store.info(), mode=retrieval.auto_mode(self._store.contents()))

    def status(self) -> Status:
        """Read what changes with the index, at less cost than `info`.

        Returns:
            Its revision, the share that is encoded, and how it is searched.
        """
        contents = self._store.contents()
        encoded, roots = 1 - contents.pending / max(contents.passages, 1), tuple(contents.settings.get("roots", ()))
        return Status(contents.revision, encoded, retrieval.auto_mode(contents), contents.language, roots)

    def compact(self) -> None:
        """Free unused space, and leave no deleted text in any file."""
        self._store.compact()

    def check(self) -> list[str]:
        """Verify everything stored, and rebuild a damaged snapshot.

        Returns:
            A sentence for each repair made.

        Raises:
            StorageError: The index is damaged beyond repair.
        """
        return self._store.check()

    def close(self) -> None:
        """Wait for any snapshot that is being built, and release the index's files."""
        self._store.close()

    def _collection(
        self, where: Where | None, progress: ProgressCallback | None, sample: int | None = None
    ) -> Collection:
        from semsearch.analysis.collection import load_collection

        filter = parse_filter(where)
        self.finish_encoding(progress=progress)
        return load_collection(self._store, filter, sample)

    def __len__(self) -> int:
        return self._store.count()

    def __contains__(self, id: str) -> bool:
        return self.get(id) is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _selection(ids: Any, where: Where | None, verb: str) -> tuple[list[str] | None, Filter | None]:
    filter = parse_filter(where)
    if ids is None and filter is None:
        raise InputError(f"nothing says what to {verb}; give ids or a filter")
    return None if ids is None else [checked_id(id) for id in as_list(ids)], filter
