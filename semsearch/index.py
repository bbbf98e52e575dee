"""The index: an encoder and a store, behind one class. What a query does not need is imported on use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any, Self, cast

from numpy.typing import ArrayLike

from semsearch._utils.validation import as_list, check_options, checked_id
from semsearch.encoding.resolver import EncoderResolver, ModelChoice
from semsearch.errors import InputError, NotFoundError
from semsearch.filters.tree import Where, parse_filter
from semsearch.indexing.copy import copy
from semsearch.indexing.passages import reindex
from semsearch.indexing.pipeline import IndexingPipeline
from semsearch.search import retrieval
from semsearch.search.request import OPTIONS, SearchOptions
from semsearch.search.retrieval import Query
from semsearch.store.opening import open_store
from semsearch.store.protocol import KnownSource, Store
from semsearch.types import Document, Hit, Info, Mode, PathLike, Precision, ProgressCallback, Report

if TYPE_CHECKING:
    from distributed import Client

    from semsearch.analysis.clusters import Cluster
    from semsearch.analysis.collection import Collection
    from semsearch.analysis.duplicates import DuplicateGroup
    from semsearch.encoding.encoder import Encoder
    from semsearch.reading.options import Kind

_BULK_DELETE = 1000


class Index:
    """Documents that can be searched by meaning. Any number of threads and processes may share one."""

    def __init__(self, store: Store, models: EncoderResolver) -> None:
        self._store = store
        self._models = models

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        create: bool = False,
        model: ModelChoice | None = None,
        precision: Precision = "auto",
        device: str = "auto",
        client: Client | None = None,
    ) -> Index:
        """Open the index in a folder, or at `milvus://host:port/collection`.

        It remembers its model, so `model` is needed only to choose one. The workers of a Dask `client` encode
        its documents.
        """
        check_options(precision, device)
        models = EncoderResolver(precision, device, client)
        try:
            store = open_store(path, create=False)
        except NotFoundError:
            if not create:
                raise
            if model is not None:
                models.load(model)  # a model that cannot be had must leave no index behind
            store = open_store(path, create=True)
        index = cls(store, models)
        if model is not None:
            try:
                models.bind(index._store, model)
            except BaseException:
                index.close()
                raise
        return index

    def add(
        self,
        documents: Iterable[str | Document] | Document,
        vectors: ArrayLike | None = None,
        *,
        progress: ProgressCallback | None = None,
    ) -> Report:
        """Store documents, replacing those with the same ids. With `vectors`, no model is loaded."""
        return IndexingPipeline(self._store, self._models, progress).add(documents, vectors)

    def sync(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        text: str | Iterable[str] = (),
        id: str | None = None,
        read_as: Kind | None = None,
        encoding: str | None = None,
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        prune: bool = False,
        progress: ProgressCallback | None = None,
    ) -> Report:
        """Make the index match these files and folders. `text` and `id` name a table's columns."""
        from semsearch.indexing.plan import plan_sync
        from semsearch.indexing.sync import sync

        plan = plan_sync(paths, self.sources, text, id, read_as, encoding, include, exclude, prune)
        return sync(self._store, IndexingPipeline(self._store, self._models, progress), plan, prune=prune)

    def sources(self, path: str) -> dict[str, KnownSource]:
        """The files at or under an absolute path that documents came from."""
        return self._store.sources(path)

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
        options, vectors = _search_options(locals()), None if vector is None else [vector]
        return retrieval.search(self._store, self._models, [query], options, progress, vectors)[0]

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
        options = _search_options(locals())
        return retrieval.search(self._store, self._models, as_list(queries), options, progress, vectors)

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
        options = _search_options(locals())
        return retrieval.search_like(self._store, self._models, checked_id(id), options, progress)

    def cluster(
        self, k: int | None = None, *, where: Where | None = None, seed: int = 0, sample: int | None = None
    ) -> list[Cluster]:
        """The documents, or a `sample` of that many, in k groups by topic. Without k, the best fit up to 20."""
        from semsearch.analysis.clusters import find_clusters

        return find_clusters(self._collection(where, sample), k, seed)

    def duplicates(
        self, threshold: float = 0.9, *, where: Where | None = None, exact: bool = False
    ) -> list[DuplicateGroup]:
        """Groups of near-duplicates, largest first, each within the threshold of its representative."""
        from semsearch.analysis.duplicates import find_groups

        return find_groups(self._collection(where), threshold, exact=exact)

    def duplicate_pairs(
        self, threshold: float = 0.9, *, where: Where | None = None, exact: bool = False
    ) -> Iterator[tuple[str, str, float]]:
        """Every two ids whose cosine reaches the threshold, with that cosine."""
        from semsearch.analysis.duplicates import find_pairs

        return find_pairs(self._collection(where), threshold, exact=exact)

    def get(self, id: str) -> Document | None:
        return self._store.get(checked_id(id))

    def documents(self, *, where: Where | None = None, offset: int = 0, limit: int | None = None) -> Iterator[Document]:
        """The documents as of one moment, in the order in which their texts were stored."""
        if not 0 <= offset < 2**63 or not 0 <= (limit or 0) < 2**63:
            raise InputError(f"the offset is {offset} and the limit {limit}; each must be a count, 0 or more")
        return self._store.documents(parse_filter(where), offset, limit)

    def export(self, *, where: Where | None = None) -> Iterator[str]:
        """Lines of JSON that `sync` reads back. Vectors are included where no model could make them again."""
        from semsearch.reading.tables.rows import format_row

        filter = parse_filter(where)
        if self._store.contents().model:
            return (format_row(document, None) for document in self._store.documents(filter, 0, None))
        return (format_row(entry.document, entry.vectors[0]) for entry in self._store.entries(filter))

    def copy_to(self, target: PathLike, *, progress: ProgressCallback | None = None) -> Report:
        """Make a new index with all that this one holds, in a folder or in Milvus, with no encoding. It resumes."""
        with closing(open_store(target, create=True)) as store:
            return copy(self._store, store, progress)

    def delete(self, ids: Iterable[str] | None = None, *, where: Where | None = None) -> int:
        """Delete the documents with these ids, those that match, or those that do both, and count them."""
        filter = parse_filter(where)
        if ids is None and filter is None:
            raise InputError("nothing says what to delete; give ids or a filter")
        listed = None if ids is None else [checked_id(id) for id in as_list(ids)]
        count = self._store.delete(listed, filter)
        self._store.refresh_snapshot(wait=count >= _BULK_DELETE)
        return count

    def reindex(self, model: ModelChoice, *, progress: ProgressCallback | None = None) -> Report:
        """Encode every document with another model. It resumes, and the old one answers until it ends."""
        encoder = self._models.load(model)
        report = reindex(self._store, encoder, progress)
        self._models.choose(encoder, model)
        return report

    def encoder(self) -> Encoder:
        """The one that this index encodes its queries with."""
        return cast("Encoder", self._models.encoder(self._store.contents(), "query"))

    def info(self) -> Info:
        return self._store.info()

    def compact(self) -> None:
        """Free unused space, and leave no deleted text in any file."""
        self._store.compact()

    def check(self) -> list[str]:
        """Verify everything stored, and list any repairs. Damage beyond repair is an error."""
        return self._store.check()

    def close(self) -> None:
        self._store.close()

    def _collection(self, where: Where | None, sample: int | None = None) -> Collection:
        from semsearch.analysis.collection import load_collection

        return load_collection(self._store, parse_filter(where), sample)

    def __len__(self) -> int:
        return self._store.count()

    def __contains__(self, id: str) -> bool:
        return self.get(id) is not None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _search_options(arguments: Mapping[str, Any]) -> SearchOptions:
    """Gather the search options from a method's arguments, which spell them out for editors and for `help`."""
    return SearchOptions(**{option.name: arguments[option.name] for option in OPTIONS})
