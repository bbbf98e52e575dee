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

from langchain_core.documents import Document as TheirDocument  # noqa: E402
from langchain_core.embeddings import Embeddings  # noqa: E402
from langchain_core.vectorstores import VectorStore  # noqa: E402


class SemsearchEmbeddings(Embeddings):
    """A text longer than the model reads gets the mean of its passages' vectors."""

    def __init__(self, model: PathLike = DEFAULT_MODEL, **options: Any) -> None:
        self.encoder = Encoder.load(model, **options)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(self.encoder.encode_whole(texts, "passage").tolist())

    def embed_query(self, text: str) -> list[float]:
        return list(self.encoder.encode_whole([text], "query")[0].tolist())


class SemsearchVectorStore(VectorStore):
    """With no `embedding`, or semsearch's own, the index encodes: long texts get passages, and every mode works.

    Scores are cosines. `filter` is semsearch's `where`, and further keywords go to `Index.search`.
    """

    def __init__(self, path: PathLike = "indexes/default", embedding: Embeddings | None = None) -> None:
        own = embedding.encoder if isinstance(embedding, SemsearchEmbeddings) else None
        self.index = Index.open(path, create=True, model=own)
        self._embedding, self._foreign = embedding, None if own else embedding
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
        store = cls(embedding=embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings | None:
        return self._embedding

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        listed = list(texts)
        own_ids = [id or uuid.uuid4().hex for id in ids or [""] * len(listed)]
        metadatas = metadatas or [{}] * len(listed)
        if not len(listed) == len(own_ids) == len(metadatas):
            raise InputError(f"there are {len(listed)} texts; give an id and metadata for each, or for none")
        vectors = self._foreign.embed_documents(listed) if self._foreign and listed else None
        self.index.add(list(map(Document, listed, own_ids, metadatas, strict=True)), vectors)
        return own_ids

    def delete(self, ids: list[str] | None = None, **kwargs: Any) -> bool:
        self.index.delete(ids, where=kwargs.get("filter"))
        return True

    def get_by_ids(self, ids: Sequence[str], /) -> list[TheirDocument]:
        return [_theirs(document) for id in ids if (document := self.index.get(id))]

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[TheirDocument]:
        return [document for document, _ in self.similarity_search_with_score(query, k, **kwargs)]

    def similarity_search_with_score(self, query: str, k: int = 4, **kwargs: Any) -> list[tuple[TheirDocument, float]]:
        return self._search(self._foreign.embed_query(query) if self._foreign else query, k, **kwargs)

    def similarity_search_by_vector(self, embedding: list[float], k: int = 4, **kwargs: Any) -> list[TheirDocument]:
        return [document for document, _ in self._search(embedding, k, **kwargs)]

    def _search(
        self, query: Any, k: int, filter: Where | None = None, **options: Any
    ) -> list[tuple[TheirDocument, float]]:
        return [(_theirs(hit), hit.score) for hit in self.index.search(query, k, where=filter, **options)]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        return lambda cosine: max(cosine, 0.0)


def _theirs(found: Document | Hit) -> TheirDocument:
    return TheirDocument(found.text, id=found.id, metadata=dict(found.metadata))
