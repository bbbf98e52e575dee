import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_tests import integration_tests, unit_tests

from semsearch import SemsearchError
from semsearch.integrations.langchain import SemsearchEmbeddings, SemsearchVectorStore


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
