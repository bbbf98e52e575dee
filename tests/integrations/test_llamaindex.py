import pickle
import threading

import numpy as np
import pytest
from llama_index.core import Document, MockEmbedding, StorageContext, VectorStoreIndex
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from support import write_files

from semsearch import Index, InputError
from semsearch.integrations.llamaindex import SemsearchEmbedding, SemsearchVectorStore

ROWS = {
    "cat": ("A cat sleeps.", {"year": 2019, "kind": "pet", "tags": ["small", "furry"], "note": ""}),
    "nap": ("A cat is sleeping.", {"year": 2020, "kind": "pet", "tags": ["furry"], "note": "seen"}),
    "whale": ("A whale dives.", {"year": 2021, "kind": "wild", "tags": ["large"], "doc_id": "mine"}),
    "stocks": ("Stocks fell by error ZX4021.", {"kind": "news", "tags": [], "note": "late"}),
}


@pytest.fixture(scope="module")
def embedding():
    return SemsearchEmbedding()


def build(embedding, store=None):
    documents = [
        Document(id_=id, text=text, metadata=fields, excluded_embed_metadata_keys=list(fields))
        for id, (text, fields) in ROWS.items()
    ]
    return VectorStoreIndex.from_documents(
        documents,
        StorageContext.from_defaults(vector_store=store),
        embed_model=embedding,
        transformations=[SentenceSplitter(tokenizer=str.split)],
    )


@pytest.fixture
def store(tmp_path):
    store = SemsearchVectorStore(tmp_path / "index")
    with store.client:
        yield store


def sources(index, query="a sleepy cat", **options):
    return [found.node.ref_doc_id for found in index.as_retriever(**{"similarity_top_k": 9} | options).retrieve(query)]


def only(key, operator, value=None):
    return MetadataFilter(key=key, operator=operator, value=value)


def test_nodes_and_scores_equal_those_of_llamaindexs_own_store_after_reopening(embedding, store):
    build(embedding, store)
    reopened = VectorStoreIndex.from_vector_store(SemsearchVectorStore(store.path), embedding)
    ours, theirs = (index.as_retriever(similarity_top_k=9).retrieve("a cat") for index in (reopened, build(embedding)))
    assert [(n.node.ref_doc_id, n.text, n.metadata) for n in ours] == [
        (n.node.ref_doc_id, n.text, n.metadata) for n in theirs
    ]
    np.testing.assert_allclose([n.score for n in ours], [n.score for n in theirs], atol=1e-5)


def test_filters_equal_those_of_llamaindexs_own_store(embedding, store):
    ours, theirs = build(embedding, store), build(embedding)
    conditions = [
        *(only("year", operator, 2020) for operator in ("==", "!=", ">", ">=", "<", "<=")),
        *(only("kind", operator, ["pet", "news"]) for operator in ("in", "nin")),
        *(only("tags", operator, ["small", "furry"]) for operator in ("any", "all")),
        *(only(key, "is_empty") for key in ("note", "year", "tags", "absent")),
        only("tags", "contains", "large"),
    ]
    pair = [only("kind", "==", "pet"), only("year", ">", 2019)]
    for filters in (
        *(MetadataFilters(filters=[condition]) for condition in conditions),
        *(MetadataFilters(filters=pair, condition=condition) for condition in ("and", "or", "not")),
        MetadataFilters(filters=[]),
    ):
        assert sources(ours, filters=filters) == sources(theirs, filters=filters), filters
    nested = MetadataFilters(filters=[MetadataFilters(filters=pair), only("doc_id", "==", "mine")], condition="or")
    assert sources(ours, filters=nested) == ["nap", "whale"]
    assert sources(ours, doc_ids=["whale"]) == ["whale"]


def test_deletes(embedding, store):
    store.delete("nothing yet")
    index = build(embedding, store)
    index.delete_ref_doc("cat")
    assert sorted(sources(index)) == ["nap", "stocks", "whale"]
    [whale] = store.get_nodes(filters=MetadataFilters(filters=[only("kind", "==", "wild")]))
    index.delete_nodes([])
    index.delete_nodes([whale.node_id])
    store.delete_nodes(filters=MetadataFilters(filters=[only("kind", "==", "news")]))
    assert (sources(index), store.get_nodes([whale.node_id])) == (["nap"], [])
    with pytest.raises(InputError, match="give ids or a filter"):
        store.delete_nodes(filters=MetadataFilters(filters=[]))
    store.clear()
    assert sources(index) == []


def test_query_modes(embedding, store):
    index = build(embedding, store)
    assert sources(index, "zx4021", vector_store_query_mode="sparse") == ["stocks"]
    assert sources(index, "zx4021 cat", vector_store_query_mode="hybrid")[0] == "stocks"
    diverse = sources(index, vector_store_query_mode="mmr", vector_store_kwargs={"mmr_threshold": 0.2})
    assert (set(sources(index)[:2]), diverse[-1] in ("cat", "nap")) == ({"cat", "nap"}, True)
    for options, message in (
        ({"vector_store_query_mode": "svm"}, "lacks the query mode"),
        ({"alpha": 0.5}, "leave alpha out"),
        ({"filters": MetadataFilters(filters=[only("kind", "text_match", "pe")])}, "whole values"),
    ):
        with pytest.raises(InputError, match=message):
            sources(index, **options)


def test_an_index_of_files_answers_with_its_own_model(tmp_path, encoder):
    folder = write_files(tmp_path.resolve() / "docs", {"a.md": "# Birds\n\nPenguins huddle.", "b.md": "Stocks fell."})
    with Index.open(tmp_path / "index", create=True, model=encoder) as index:
        index.sync(folder)
    index = VectorStoreIndex.from_vector_store(SemsearchVectorStore(tmp_path / "index"), MockEmbedding(384))
    assert sources(index, "Antarctic animals")[0] == str(folder / "a.md")
    long = "The board met again. " * 100 + "Bees make honey. " * 50
    index.insert_nodes([TextNode(text=long)])
    assert index.as_retriever().retrieve("honey")[0].text == long
    index.delete_ref_doc(str(folder / "a.md"))
    assert str(folder / "a.md") not in sources(index, "Antarctic animals")


def test_the_embedding_is_the_encoders_and_can_go_to_another_process(embedding, encoder):
    copy = pickle.loads(pickle.dumps(embedding))
    np.testing.assert_allclose(copy.get_text_embedding_batch(["a", "b"]), encoder.encode(["a", "b"]), atol=1e-6)


async def test_no_asynchronous_call_works_on_the_loops_thread(embedding, store, worker_threads):
    index = VectorStoreIndex.from_vector_store(store, embedding)
    await index.ainsert_nodes([TextNode(id_=id, text=text) for id, (text, _) in ROWS.items()])
    assert (await index.as_retriever().aretrieve("the ocean"))[0].node_id == "whale"
    await index.adelete_nodes(["whale"])
    await index.adelete_ref_doc("cat")
    assert [node.node_id for node in await store.aget_nodes(list(ROWS))] == ["nap", "stocks"]
    await store.aclear()
    assert len(worker_threads) == 6
    assert threading.current_thread() not in set().union(*worker_threads.values())
