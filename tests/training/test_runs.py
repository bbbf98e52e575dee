import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from support import CORPUS, start_python, write_beir, write_lines, write_tiny_model

from semsearch import Encoder, SemsearchError, evaluate_sts, train
from semsearch.reading.pairs import Dataset, Pair
from semsearch.training.examples import hold_out
from semsearch.training.mining import with_hard_negatives
from semsearch.training.settings import Settings

TEXTS = CORPUS.read_text().splitlines()
QUICK = Settings(batch_size=8, learning_rate=2e-3, epochs=5, precision="float32")


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("tiny"), "bert")


@pytest.fixture
def scored(tmp_path):
    return write_lines(tmp_path / "sts.tsv", (f"{TEXTS[n]}\t{TEXTS[n - 1]}\t{n % 6}" for n in range(24)))


def assert_loads_alike(folder):
    expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS)
    np.testing.assert_allclose(Encoder.load(folder).encode(TEXTS, normalize=False), expected, atol=1e-4)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif("not torch.cuda.is_available()"))]
)
def test_it_learns_and_keeps_the_best_checkpoint(scored, tmp_path, device):
    seen, state = [], torch.get_rng_state()
    output, settings = tmp_path / "out", replace(QUICK, learning_rate=1e-4)
    trained = train("sts", scored, output, dev=scored, settings=settings, device=device, on_evaluation=seen.append)
    assert [evaluation.step for evaluation in seen] == [0, 3, 6, 9, 12, 15]
    assert trained.best.score == max(evaluation.score for evaluation in seen) > seen[0].score + 0.2
    assert evaluate_sts(scored, output)[0].cosine.spearman == pytest.approx(trained.best.score, abs=2e-3)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out", "sts.tsv"]
    assert torch.equal(torch.get_rng_state(), state)
    assert_loads_alike(output)


def test_dense_layers_and_prompts_carry_over(tiny, scored, tmp_path):
    layers = [modules.Transformer(str(tiny)), modules.Pooling(48, "cls"), modules.Dense(48, 16), modules.Normalize()]
    base = SentenceTransformer(modules=layers, prompts={"query": "Find: "}, device="cpu")
    base.save(str(tmp_path / "base"), create_model_card=False)
    train("sts", scored, tmp_path / "out", base=tmp_path / "base", settings=Settings(max_length=8))
    assert_loads_alike(tmp_path / "out")
    tuned = SentenceTransformer(str(tmp_path / "out"), device="cpu")
    assert (tuned.prompts["query"], tuned.max_seq_length, len(tuned)) == ("Find: ", 8, 4)


def test_a_killed_run_resumes_to_the_same_model(tiny, scored, tmp_path):
    script = f"""
        from semsearch import train
        from semsearch.training.settings import Settings
        data, output, base = sys.argv[1:]
        die = lambda progress: progress.share > 0.5 and os.kill(os.getpid(), 9)
        train("sts", data, output, base=base, dev=data, settings={QUICK}, device="cpu", progress=die)
    """
    with start_python(script, scored, tmp_path / "killed", tiny) as process:
        assert process.wait() == -9
    options = {"base": tiny, "dev": scored, "device": "cpu"}
    with pytest.raises(SemsearchError, match="unfinished run with other data or settings"):
        train("sts", scored, tmp_path / "killed", **options)
    assert train("sts", scored, tmp_path / "killed", settings=QUICK, **options).resumed_at == 6
    train("sts", scored, tmp_path / "whole", settings=QUICK, **options)
    np.testing.assert_allclose(
        *(Encoder.load(tmp_path / name).encode(TEXTS) for name in ("killed", "whole")), atol=1e-5
    )


def test_no_folder_is_replaced_unasked(cli, tiny, scored):
    command = "train", "sts", scored, "--base", tiny, "-o"
    assert "unmeasured" in cli(*command, "out").stderr
    assert "--overwrite" in cli(*command, "out", code=1).stderr
    cli(*command, "out", "--overwrite")
    assert "not a model folder" in cli(*command, ".", "--overwrite", code=1).stderr


def test_the_command_ends_with_its_own_last_line(tiny, scored, tmp_path):
    command = [sys.executable, "-m", "semsearch", "train", "sts", scored, "--base", tiny, "-o", tmp_path / "out"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr.endswith("measure it.\n")


def test_a_loss_that_is_not_finite_stops_the_run(cli, tiny, scored):
    assert "not finite" in cli("train", "sts", scored, "--base", tiny, "-o", "out", "--lr", "1e30", code=1).stderr
    assert list(Path().iterdir()) == [Path(scored.name)]


def test_a_worse_result_is_called_that(cli, tiny, scored):
    opposite = write_lines(Path("dev.tsv"), (f"{TEXTS[n]}\t{TEXTS[n - 1]}\t{5 - n % 6}" for n in range(24)))
    result = cli("train", "sts", scored, "--base", tiny, "--dev", opposite, "-o", "out", "--lr", 2e-3, "--epochs", 20)
    assert "worse than the base" in result.stderr


@pytest.mark.parametrize("flags", [["--loss", "ranking"], ["--loss", "softmax", "--pooling", "max"]])
def test_nli(cli, tiny, flags):
    labels = ["entailment", "contradiction", "neutral"]
    rows = ({"premise": TEXTS[n // 3], "hypothesis": TEXTS[-n], "label": labels[n % 3]} for n in range(24))
    file = write_lines(Path("nli.jsonl"), map(json.dumps, rows))
    assert "Dev Spearman" in cli("train", "nli", file, "--base", tiny, "--dev", file, "-o", "out", *flags).stderr
    assert_loads_alike("out")


def test_evaluate_tune_and_reindex(cli):
    beir = write_beir(Path("beir"))
    cli("index", beir / "corpus.jsonl")
    dev = write_lines(Path("dev.csv"), ["query,passage", "noodles,Spaghetti for lunch.", "bikes,A flat tyre."])
    assert "Dev MRR" in cli("train", "pairs", beir, "--mine", "default", "--dev", dev, "-o", "tuned").stderr
    cli("reindex", "--model", "tuned")
    assert "spaghetti" in cli("query", "eating pasta", "-k", 1).stdout


def test_a_mined_negative_is_never_an_answer(index):
    answer = "Pasta is boiled in salted water. " * 100
    index.add([answer, TEXTS[0].upper(), "Rice is steamed."])
    pairs = [Pair("pasta", answer), Pair("pasta", TEXTS[0]), Pair("pasta", answer, negative="Own.")]
    assert [pair.negative for pair in with_hard_negatives(pairs, index, 0)] == ["Rice is steamed."] * 2 + ["Own."]


def test_held_out_pairs_share_no_first_text_with_the_rest():
    kept, dev = hold_out(Dataset("", "pairs", [Pair(str(n // 3), str(n)) for n in range(600)], 0), seed=0)
    assert (len(kept.pairs), len(dev.pairs)) == (540, 60)
    assert not {pair.first for pair in kept.pairs} & {pair.first for pair in dev.pairs}
