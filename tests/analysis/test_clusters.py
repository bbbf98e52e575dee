import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from support import MINILM, NLI_BERT, write_lines

from semsearch import Document, Index, SemsearchError


@pytest.mark.parametrize("model", [MINILM, NLI_BERT])
def test_the_published_clusters_for_every_seed(data, tmp_path, model):
    published = json.loads((data / "sbert-examples.json").read_text())["clusters"]
    with Index.open(tmp_path, create=True, model=model) as index:
        index.add(Document(text, text) for cluster in published for text in cluster)
        for seed in range(20):
            assert sorted(sorted(cluster.ids) for cluster in index.cluster(5, seed=seed)) == sorted(
                map(sorted, published)
            )


def test_banking77_as_well_as_scikit_learn(data, index, encoder):
    with (data / "banking77/test.csv").open() as file:
        texts, intents = zip(*list(csv.reader(file))[1:], strict=True)
    vectors = encoder.encode(texts)
    index.add([Document(text, str(row)) for row, text in enumerate(texts)], vectors)
    clusters = index.cluster(77)
    labels = {int(id): cluster.number for cluster in clusters for id in cluster.ids}
    theirs = normalized_mutual_info_score(intents, KMeans(77, random_state=0).fit_predict(vectors))
    assert normalized_mutual_info_score(intents, [labels[row] for row in range(len(texts))]) >= theirs - 0.01
    assert clusters == index.cluster(77) != index.cluster(77, seed=1)


def test_without_k_it_finds_the_number_of_topics(bare):
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(7, 32)).repeat(900, axis=0) + generator.normal(size=(6300, 32)) / 2
    bare.add([Document("text", str(row), {"topic": row // 900}) for row in range(6300)], vectors)
    assert [len({int(id) // 900 for id in cluster.ids}) for cluster in bare.cluster()] == [1] * 7
    assert [cluster.size for cluster in bare.cluster(where={"topic": {"$lt": 3}})] == [900] * 3


def test_few_or_identical_documents(bare):
    assert bare.cluster() == []
    bare.add(["a", "b", "c", "d"], np.ones((4, 8)))
    assert [cluster.size for k in (None, 1, 3) for cluster in bare.cluster(k)] == [4] * 3
    with pytest.raises(SemsearchError, match="only 4 documents"):
        bare.cluster(5)


def test_the_command_describes_lists_and_draws(cli):
    cats = ["The cat sleeps all day.", "My cat chases the mouse.", "A cat purrs on the sofa.", "Feed the cat."]
    stocks = ["The stock market fell $5^{ today.", "Stock prices are rising.", "Investors sold the stock."]
    cli("index", write_lines(Path("texts.txt"), cats + stocks))
    first, second = json.loads(cli("cluster", "-k", 2, "--format", "json", "--plot", "map.svg").stdout)
    assert [(found["keywords"][0], found["size"]) for found in (first, second)] == [("cat", 4), ("stock", 3)]
    assert first["example"] in cats and first["label"] in Path("map.svg").read_text()
    rows = csv.DictReader(io.StringIO(cli("cluster", "-k", 2, "--format", "csv").stdout))
    assert [row["cluster"] for row in rows] == list("1111222")
    assert ".png or .svg" in cli("cluster", "--plot", "map.gif", code=1).stderr
