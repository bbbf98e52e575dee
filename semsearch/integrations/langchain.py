"""semsearch as LangChain's `Embeddings` and `VectorStore`."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

from semsearch.encoding.encoder import Encoder
from semsearch.errors import InputError, require_extra
from semsearch.filters.tree import Where
from semsearch.index import Index
from semsearch.types import DEFAULT_MODEL, Document, Hit, PathLike

require_extra("langchain", "the LangChain classes were asked for", "langchain_core")

from langchain_core.documents import Document as LangChainDocument  # noqa: E402
from langchain_core.embeddings import Embeddings  # noqa: E402
from langchain_core.vectorstores import VectorStore  # noqa: E402

_ROUNDING = 1e-6  # of a cosine


class SemsearchEmbeddings(Embeddings):
    """Embeddings from semsearch's encoder. A text longer than the model reads gets the mean of its passages' vectors.

    Args:
        model: A model, by any name that `Encoder.load` takes.
        **options: The other options of `Encoder.load`.
    """

    def __init__(self, model: PathLike = DEFAULT_MODEL, **options: Any) -> None:
        self.encoder = Encoder.load(model, **options)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """Return a unit vector for each text."""
        return list(self.encoder.encode_whole(texts, "passage").tolist())

    def embed_query(self, text: str) -> list[float]:
        """Return a query's unit vector."""
        return list(self.encoder.encode_whole(text, "query").tolist())


class SemsearchVectorStore(VectorStore):
    """A vector store on a semsearch index. Its asynchronous methods work in threads, and leave the event loop free.

    Scores are cosines. In a search, `filter` is semsearch's `where`, and further keywords go to `Index.search`.

    Args:
        path: The index's folder or address. It is created if there is none.
        embedding: With None or a `SemsearchEmbeddings`, the index encodes, and cuts long texts into passages. With
            another library's, it holds that one's vectors.

    Raises:
        InputError: The index has a model, and the embedding is another library's.
    """

    def __init__(self, path: PathLike = "indexes/default", embedding: Embeddings | None = None) -> None:
        encoder = embedding.encoder if isinstance(embedding, SemsearchEmbeddings) else None
        self.index = Index.open(path, create=True, model=encoder)
        self._embedding, self._foreign = embedding, None if encoder else embedding
        if self._foreign and (model := self.index.info().model):
            self.index.close()
            raise InputError(f'the index "{path}" was built with "{model.name}"; open it without an embedding')

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings | None = None,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        """Open the store at the keyword `path`, and add these texts."""
        store = cls(embedding=embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings | None:
        """Return the embedding that the store was given."""
        return self._embedding

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Store texts, replacing those with the same ids, and return their ids."""
        listed = list(texts)
        all_ids = [id or uuid.uuid4().hex for id in ids or [""] * len(listed)]
        metadatas = metadatas or [{}] * len(listed)
        if not len(listed) == len(all_ids) == len(metadatas):
            raise InputError(f"there are {len(listed)} texts; give an id and metadata for each, or for none")
        vectors = self._foreign.embed_documents(listed) if self._foreign and listed else None
        self.index.add(list(map(Document, listed, all_ids, metadatas, strict=True)), vectors)
        return all_ids

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        """Delete documents by their ids, or by the keyword `filter`."""
        self.index.delete(ids, where=kwargs.get("filter"))
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[LangChainDocument]:
        """Return those of these documents that exist."""
        return [_to_langchain(document) for id in ids if (document := self.index.get(id))]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[LangChainDocument]:
        """Return the best documents, each as its best passage."""
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[LangChainDocument, float]]:
        """Return the best documents with their cosines."""
        hits = self._search(query, k, vector=self._vector(query), **kwargs)
        return [(_to_langchain(hit), hit.score) for hit in hits]

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[LangChainDocument]:
        """Return the documents nearest to a vector."""
        return list(map(_to_langchain, self._search(embedding, k, **kwargs)))

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[LangChainDocument]:
        """Return k documents that are relevant and unlike each other. `lambda_mult` is 1 minus `diversity`."""
        return self._diverse(query, k, fetch_k, lambda_mult, vector=self._vector(query), **kwargs)

    def max_marginal_relevance_search_by_vector(
        self, embedding: list[float], k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[LangChainDocument]:
        """Return k documents that are near a vector and unlike each other."""
        return self._diverse(embedding, k, fetch_k, lambda_mult, **kwargs)

    def _vector(self, query: str) -> list[float] | None:
        return self._foreign.embed_query(query) if self._foreign else None

    def _search(self, query: Any, k: int, filter: Where | None = None, **options: Any) -> list[Hit]:
        return self.index.search(query, k, where=filter, **options)

    def _diverse(self, query: Any, k: int, fetch_k: int, lambda_mult: float, **options: Any) -> list[LangChainDocument]:
        """Choose among the documents that are at least as near as the best `fetch_k`."""
        if not 0 <= lambda_mult <= 1:
            raise InputError(f"lambda_mult is {lambda_mult}; give a number from 0 (most diverse) to 1")
        cosines = [hit.score for hit in self._search(query, max(k, fetch_k), **options)]
        options |= {"min_score": max(min(cosines, default=-1) - _ROUNDING, -1), "diversity": 1 - lambda_mult}
        return list(map(_to_langchain, self._search(query, k, **options)))

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: max(cosine, 0.0)


def _to_langchain(found: Document | Hit) -> LangChainDocument:
    return LangChainDocument(found.text, id=found.id, metadata=dict(found.metadata))
