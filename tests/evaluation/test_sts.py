import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import CORPUS, E5, MINILM, NLI_BERT, run_python, write_lines

from semsearch import SemsearchError, evaluate_sts
from semsearch.evaluation.statistics import pearson, resamples, spearman

SENTENCES = CORPUS.read_text().splitlines()
PUBLISHED = {
    "cosine": (0.7415, 0.7698),
    "manhattan": (0.7730, 0.7712),
    "euclidean": (0.7713, 0.7707),
    "dot": (0.7273, 0.7270),
}


@pytest.fixture
def pairs(tmp_path):
    return write_lines(tmp_path / "pairs.tsv", (f"{SENTENCES[n]}\t{SENTENCES[n + 1]}\t{n % 5}" for n in range(20)))


def test_the_published_values(cli, data):
    output = cli("eval", "sts", data / "stsb/sts-test.csv", "--model", NLI_BERT, "--format", "json").stdout
    [result] = json.loads(output)
    assert result["pairs"] == 1379
    assert {
        name: (round(result[name]["pearson"], 4), round(result[name]["spearman"], 4)) for name in PUBLISHED
    } == PUBLISHED
    low, high = result["cosine"]["spearman_interval"]
    assert 0.73 < low < 0.7698 < high < 0.80


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-9, 9)), min_size=2, max_size=40))
def test_correlations_equal_scipy_on_data_and_on_resamples(rows):
    left, right = np.array(rows, float).T
    for counts in (np.ones(len(rows), int), next(resamples(len(rows)))[0].astype(int)):
        drawn = left.repeat(counts), right.repeat(counts)
        if min(map(np.ptp, drawn)) > 0:
            assert pearson(left, right, counts[None]) == pytest.approx(stats.pearsonr(*drawn)[0], abs=1e-9)
            assert spearman(left, right, counts[None]) == pytest.approx(stats.spearmanr(*drawn)[0], abs=1e-9)


def test_several_models_give_one_table_and_one_plot(cli, pairs):
    table = cli("eval", "sts", pairs, "--model", MINILM, "--model", E5, "--plot", "plot.png").stdout
    assert (table.count(MINILM), table.count(E5)) == (4, 4)
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")


def test_it_needs_no_torch(pairs):
    script = "import semsearch; print(semsearch.evaluate_sts(sys.argv[1])[0].pairs, 'torch' in sys.modules)"
    assert run_python(script, pairs) == "20 False\n"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a\tb\t1", "c\td\t1"], "the same score"),
        (["今晚想吃饺子\t股票跌得很厉害\t1", "饺子\t股票\t2"], "multilingual"),
    ],
)
def test_a_meaningless_result_is_refused(tmp_path, rows, message):
    with pytest.raises(SemsearchError, match=message):
        evaluate_sts(write_lines(tmp_path / "pairs.tsv", rows))
