"""semsearch as LlamaIndex's embedding and vector store."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any

from semsearch.encoding.encoder import Encoder
from semsearch.errors import InputError, require_extra
from semsearch.index import Index
from semsearch.types import DEFAULT_MODEL, Document, Hit, Mode, PathLike, Precision

require_extra("llamaindex", "the LlamaIndex classes were asked for", "llama_index")

from llama_index.core.base.embeddings.base import BaseEmbedding  # noqa: E402
from llama_index.core.schema import BaseNode, MetadataMode, NodeRelationship, RelatedNodeInfo, TextNode  # noqa: E402
from llama_index.core.vector_stores.types import (  # noqa: E402
    BasePydanticVectorStore,
    MetadataFilter,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)
from llama_index.core.vector_stores.utils import metadata_dict_to_node, node_to_metadata_dict  # noqa: E402
from pydantic import PrivateAttr  # noqa: E402

_NODE, _NODE_ID, _SOURCE_ID = "_node_content", "_node_id", "_source_id"  # fields of a stored node
_MODES: dict[str, Mode] = {
    "default": "auto",
    "mmr": "auto",
    "hybrid": "hybrid",
    "sparse": "keyword",
    "text_search": "keyword",
}
_OPERATORS = {
    "==": "$eq",
    "!=": "$ne",
    ">": "$gt",
    ">=": "$gte",
    "<": "$lt",
    "<=": "$lte",
    "in": "$in",
    "nin": "$nin",
    "any": "$in",
    "contains": "$contains",
}


class SemsearchEmbedding(BaseEmbedding):
    """An embedding on semsearch's encoder. A text longer than the model reads gets the mean of its passages' vectors.

    Args:
        model_name: A model, by any name that `Encoder.load` takes.
        **settings: `precision` and `device` as in `Encoder.load`, and the fields of LlamaIndex's `BaseEmbedding`.
    """

    embed_batch_size: int = 256
    precision: Precision = "float32"
    device: str = "auto"
    _encoder: Encoder = PrivateAttr()

    def __init__(self, model_name: PathLike = DEFAULT_MODEL, **settings: Any) -> None:
        super().__init__(model_name=os.fspath(model_name), **settings)
        self._encoder = Encoder.load(self.model_name, precision=self.precision, device=self.device)

    @classmethod
    def class_name(cls) -> str:
        """Return the name that LlamaIndex serializes it under."""
        return "SemsearchEmbedding"

    def _get_query_embedding(self, query: str) -> list[float]:
        return list(self._encoder.encode_whole(query, "query").tolist())

    def _get_text_embedding(self, text: str) -> list[float]:
        return self._get_text_embeddings([text])[0]

    def _get_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return list(self._encoder.encode_whole(texts, "passage").tolist())

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return await asyncio.to_thread(self._get_query_embedding, query)

    async def _aget_text_embedding(self, text: str) -> list[float]:
        return await asyncio.to_thread(self._get_text_embedding, text)

    async def _aget_text_embeddings(self, texts: list[str]) -> list[list[float]]:
        return await asyncio.to_thread(self._get_text_embeddings, texts)


class SemsearchVectorStore(BasePydanticVectorStore):
    """A vector store on a semsearch index. Its asynchronous methods work in threads, and leave the event loop free.

    A new index holds the vectors that LlamaIndex gives it. One that has a model, such as `semsearch index` builds,
    encodes nodes and queries itself, and gives the passages of its files as nodes.

    Args:
        path: The index's folder or address. It is created if there is none.
    """

    stores_text: bool = True
    path: str
    _index: Index = PrivateAttr()

    def __init__(self, path: PathLike = "indexes/default", **settings: Any) -> None:
        settings["path"] = os.fspath(path)
        super().__init__(**settings)
        self._index = Index.open(path, create=True)
        self.is_embedding_query = self._index.info().model is None

    @classmethod
    def class_name(cls) -> str:
        """Return the name that LlamaIndex serializes it under."""
        return "SemsearchVectorStore"

    @property
    def client(self) -> Index:
        """Return the open index."""
        return self._index

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Store nodes, replacing those with the same ids, and return their ids."""
        if nodes:
            vectors = [node.get_embedding() for node in nodes] if self.is_embedding_query else None
            self._index.add(list(map(_document, nodes)), vectors)
        return [node.node_id for node in nodes]

    def get_nodes(self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None) -> list[BaseNode]:
        """Return the nodes that have these ids and match these filters."""
        where = self._where(filters)
        if node_ids is not None and where is None:
            return [_node(document) for id in node_ids if (document := self._index.get(id))]
        wanted = None if node_ids is None else set(node_ids)
        return [_node(found) for found in self._index.documents(where=where) if wanted is None or found.id in wanted]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Delete the nodes of one source document."""
        self._index.delete(where={_SOURCE_ID: ref_doc_id})
        if (document := self._index.get(ref_doc_id)) and _NODE not in document.metadata:
            self._index.delete(ref_doc_id)

    def delete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **delete_kwargs: Any
    ) -> None:
        """Delete the nodes that have these ids and match these filters. One of the two must be given."""
        self._index.delete(node_ids, where=self._where(filters))

    def clear(self) -> None:
        """Delete everything."""
        self._index.delete([str(document.id) for document in self._index.documents()])

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """Return the best nodes with their cosines, or their BM25 by keywords. `kwargs` go to `Index.search`."""
        if query.mode not in _MODES:
            raise InputError(f'semsearch lacks the query mode "{query.mode.value}"; use one of {", ".join(_MODES)}')
        if query.alpha is not None:
            raise InputError("semsearch weighs meaning against words itself; leave alpha out")
        # A retriever passes an empty list of ids where it means all.
        ids = [{name: {"$in": ids}} for name, ids in ((_NODE_ID, query.node_ids), (_SOURCE_ID, query.doc_ids)) if ids]
        conditions = [*ids, *filter(None, [self._where(query.filters), kwargs.pop("where", None)])]
        options: dict[str, Any] = {"mode": _MODES[query.mode], "where": {"$and": conditions} if conditions else None}
        if query.mode == "mmr":
            relevance = kwargs.pop("mmr_threshold", query.mmr_threshold)
            options["diversity"] = 0.5 if relevance is None else 1 - relevance
        options |= kwargs
        if query.query_str:
            vector = query.query_embedding if self.is_embedding_query else None
            hits = self._index.search(query.query_str, query.similarity_top_k, vector=vector, **options)
        else:
            hits = self._index.search(query.query_embedding or "", query.similarity_top_k, **options)
        nodes = list(map(self._found, hits))
        scores = [hit.rank_score if options["mode"] == "keyword" else hit.score for hit in hits]
        return VectorStoreQueryResult(nodes, scores, [node.node_id for node in nodes])

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Run `add` in a thread."""
        return await asyncio.to_thread(self.add, nodes, **kwargs)

    async def aget_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        """Run `get_nodes` in a thread."""
        return await asyncio.to_thread(self.get_nodes, node_ids, filters)

    async def adelete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Run `delete` in a thread."""
        await asyncio.to_thread(self.delete, ref_doc_id)

    async def adelete_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None, **delete_kwargs: Any
    ) -> None:
        """Run `delete_nodes` in a thread."""
        await asyncio.to_thread(self.delete_nodes, node_ids, filters)

    async def aclear(self) -> None:
        """Run `clear` in a thread."""
        await asyncio.to_thread(self.clear)

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """Run `query` in a thread."""
        return await asyncio.to_thread(self.query, query, **kwargs)

    def _found(self, hit: Hit) -> BaseNode:
        """Return a stored node whole, and a passage of any other document as a node of its own."""
        if _NODE in hit.metadata:
            whole = None if self.is_embedding_query else self._index.get(hit.id)
            return _node(whole or Document(hit.text, hit.id, hit.metadata))
        return TextNode(
            id_=f"{hit.id}#{hit.start}" if hit.start else hit.id,
            text=hit.text,
            metadata=dict(hit.metadata),
            start_char_idx=hit.start,
            end_char_idx=hit.end,
            relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=hit.id)},
        )

    def _where(self, filters: MetadataFilters | None) -> dict[str, Any] | None:
        """Return LlamaIndex's filters as semsearch's, or None where they hold no condition."""
        if filters is None:
            return None
        parts = [
            self._where(part) if isinstance(part, MetadataFilters) else self._condition(part)
            for part in filters.filters
        ]
        if not any(parts):
            return None
        either = {"$or": list(filter(None, parts))}
        by_condition: dict[str, dict[str, Any]] = {"or": either, "not": {"$not": either}}
        return by_condition.get(filters.condition or "and", {"$and": either["$or"]})

    def _condition(self, filter: MetadataFilter) -> dict[str, Any]:
        name, operator, value = filter.key, filter.operator.value, filter.value
        values = value if isinstance(value, list) else [value]
        if operator == "is_empty":  # comparing a field of numbers with "" would be an error
            has_text = name in self._index.info().fields and self._index.fields(name, limit=0)[0].kind == "text"
            return {name: {"$in": [None, ""] if has_text else [None]}}
        if operator == "all":
            return {"$and": [{name: element} for element in values]}
        if operator not in _OPERATORS:
            raise InputError(f'semsearch filters on whole values, so it lacks "{operator}"; use == or in on "{name}"')
        return {name: {_OPERATORS[operator]: values if operator in ("in", "nin", "any") else value}}


def _document(node: BaseNode) -> Document:
    stored = node_to_metadata_dict(node, remove_text=True)
    # That call overwrites any doc_id of the user's, which filters must still see.
    fields = node.model_dump(mode="json", include={"metadata"})["metadata"]
    ids = {_NODE: stored[_NODE], _NODE_ID: node.node_id, _SOURCE_ID: node.ref_doc_id or node.node_id}
    return Document(node.get_content(metadata_mode=MetadataMode.NONE), node.node_id, stored | fields | ids)


def _node(document: Document) -> BaseNode:
    if _NODE in document.metadata:
        return metadata_dict_to_node(dict(document.metadata), document.text)
    return TextNode(id_=str(document.id), text=document.text, metadata=dict(document.metadata))
