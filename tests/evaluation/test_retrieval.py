import json
from pathlib import Path

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from support import write_beir, write_lines

from semsearch import evaluate_retrieval
from semsearch.evaluation.metrics import measure

ids = st.integers(0, 150).map(str)


@given(
    ranking=st.permutations(range(120)).map(lambda order: list(map(str, order))),
    length=st.sampled_from([1, 7, 100, 120]),
    grades=st.dictionaries(ids, st.integers(0, 3), min_size=1, max_size=60).filter(lambda own: any(own.values())),
)
def test_metrics_equal_trec_eval(ranking, length, grades):
    judge = pytrec_eval.RelevanceEvaluator({"q": grades}, {"ndcg_cut", "recall", "map_cut", "recip_rank"})
    whole, top = (
        judge.evaluate({"q": {id: -float(rank) for rank, id in enumerate(ranking[:cut])}})["q"]
        for cut in (length, min(length, 10))
    )
    expected = [whole["ndcg_cut_10"], top["recip_rank"], whole["recall_10"], whole["recall_100"], whole["map_cut_100"]]
    assert list(measure(ranking[:length], grades).values()) == pytest.approx(expected)


def test_a_folder_and_ones_own_index_agree(cli):
    beir = write_beir(Path("beir"))
    flags = "--mode", "dense", "--mode", "keyword", "--rerank", "--format", "json"
    rows = json.loads(cli("eval", "retrieval", beir, *flags).stdout)
    assert [(row["mode"], row["rerank"]) for row in rows] == [(m, r) for m in flags[1:4:2] for r in (False, True)]
    dense, keyword = rows[0], rows[2]
    assert dense["ndcg@10"] > 0.9 > keyword["ndcg@10"]
    assert keyword["gain_low"] <= keyword["gain"] == pytest.approx(keyword["ndcg@10"] - dense["ndcg@10"])
    assert keyword["worst"][0]["first_relevant"] is None

    cli("index", beir / "corpus.jsonl")
    judgments = (beir / "qrels/test.tsv").read_text().splitlines()[1:]
    trec = write_lines(Path("qrels.txt"), ("{} 0 {} {}".format(*line.split()) for line in judgments))
    assert (
        json.loads(cli("eval", "retrieval", "--queries", beir / "queries.jsonl", "--qrels", trec, *flags).stdout)
        == rows
    )
    assert "worst queries" in cli("eval", "retrieval", beir).stdout
    other = write_lines(Path("other.csv"), ["query-id,doc-id", "q0,unknown"])
    failure = cli("eval", "retrieval", "--queries", beir / "queries.jsonl", "--qrels", other, code=1)
    assert "none of the judged documents" in failure.stderr


def test_no_flags_beat_both_of_the_parts_on_xquad(data):
    results = evaluate_retrieval(data / "xquad-en", modes=["dense", "keyword", "auto"], precision="auto")
    dense, keyword, auto = (result.metrics["ndcg@10"] for result in results)
    assert auto > max(dense, keyword) + 0.005 > 0.96
