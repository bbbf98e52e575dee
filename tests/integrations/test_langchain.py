import threading

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests import integration_tests, unit_tests

from semsearch import SemsearchError
from semsearch.integrations.langchain import SemsearchEmbeddings, SemsearchVectorStore


def contents(documents):
    return [document.page_content for document in documents]


class TestVectorStore(integration_tests.VectorStoreIntegrationTests):
    @pytest.fixture(params=["their embedding", "own model"])
    def vectorstore(self, request, tmp_path):
        store = SemsearchVectorStore(tmp_path, self.get_embeddings() if request.param == "their embedding" else None)
        with store.index:
            yield store


class TestEmbeddings(integration_tests.EmbeddingsIntegrationTests):
    embeddings_class = SemsearchEmbeddings


class TestEmbeddingsUnit(unit_tests.EmbeddingsUnitTests):
    embeddings_class = SemsearchEmbeddings


def test_a_retriever_with_a_filter_and_a_mode(tmp_path):
    texts, metadata = ["Cats purr.", "Kittens play.", "Stocks fell."], [{"n": 1}, {"n": 2}, {"n": 3}]
    store = SemsearchVectorStore.from_texts(texts, SemsearchEmbeddings(), metadata, path=tmp_path)
    retriever = store.as_retriever(search_kwargs={"k": 1, "filter": {"n": {"$gt": 1}}, "mode": "hybrid"})
    assert [document.page_content for document in retriever.invoke("cats")] == ["Kittens play."]
    assert store.similarity_search_with_relevance_scores("Cats purr.", k=1)[0][1] == pytest.approx(1, abs=1e-4)
    with pytest.raises(SemsearchError, match="without an embedding"):
        SemsearchVectorStore(tmp_path, DeterministicFakeEmbedding(size=384))


ANIMALS = ["A cat sleeps.", "A cat is sleeping.", "A cat naps.", "A dog sleeps.", "A cat hunts mice.", "Stocks fell."]


@pytest.mark.parametrize(("fetch_k", "lambda_mult"), [(20, 1), (20, 0.5), (4, 0.3), (3, 0)])
def test_mmr_equals_langchains_own(tmp_path, fetch_k, lambda_mult):
    embedding, options = SemsearchEmbeddings(), {"k": 3, "fetch_k": fetch_k, "lambda_mult": lambda_mult}
    reference = InMemoryVectorStore.from_texts(ANIMALS, embedding).max_marginal_relevance_search(
        "sleepy cat", **options
    )
    store = SemsearchVectorStore.from_texts(ANIMALS, embedding, path=tmp_path)
    by_text = store.as_retriever(search_type="mmr", search_kwargs=options).invoke("sleepy cat")
    by_vector = store.max_marginal_relevance_search_by_vector(embedding.embed_query("sleepy cat"), **options)
    assert contents(by_text) == contents(by_vector) == contents(reference)


def test_another_librarys_embedding_gets_keywords_too(tmp_path):
    store = SemsearchVectorStore.from_texts(ANIMALS, DeterministicFakeEmbedding(size=64), path=tmp_path)
    for mode in ("keyword", "hybrid"):
        assert "Stocks fell." in contents(store.similarity_search("stock", k=2, mode=mode))


async def test_no_asynchronous_call_works_on_the_loops_thread(tmp_path, worker_threads):
    store = await SemsearchVectorStore.afrom_texts(ANIMALS, SemsearchEmbeddings(), path=tmp_path)
    [id] = await store.aadd_texts(["Bees make honey."])
    for kind in ("similarity", "mmr"):
        assert (await store.as_retriever(search_type=kind).ainvoke("honey"))[0].id == id
    await store.embeddings.aembed_documents(["Bees make honey."])
    await store.adelete([id])
    assert await store.aget_by_ids([id]) == []
    assert {"add", "search", "delete", "get", "encode_whole"} <= worker_threads.keys()
    assert threading.current_thread() not in set().union(*worker_threads.values())
