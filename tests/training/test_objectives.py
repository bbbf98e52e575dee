"""Losses and gradients against sentence-transformers' own."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import losses
from support import CORPUS, MINILM, write_tiny_model

from semsearch.encoding.model.config import load_config
from semsearch.reading.pairs import NLI_LABELS, Pair
from semsearch.training.network import Network, pack
from semsearch.training.objectives import CoSENTLoss, CosineSimilarityLoss, MultipleNegativesRankingLoss, SoftmaxLoss
from semsearch.training.optimizer import Optimizer
from semsearch.training.settings import Settings

TEXTS = [" ".join(text.split()[: 2 + row % 9]) + f" {row}" for row, text in enumerate(CORPUS.read_text().splitlines())]
BATCH = [Pair(TEXTS[n], TEXTS[8 + n], n % 3, TEXTS[16 + n]) for n in range(8)]


def network_for(model, pooling="mean"):
    config = load_config(str(model))
    return Network(replace(config, head=replace(config.head, pooling=(pooling,))), "cpu", None).eval()


def assert_same(ours, theirs, reference, columns, labels):
    loss = ours.eval()(BATCH)
    expected = theirs.eval()([reference.preprocess([pair[column] for pair in BATCH]) for column in columns], labels)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    loss.backward()
    expected.backward()
    wanted = {name: weight.grad for name, weight in reference[0].auto_model.named_parameters()}
    scale = max(gradient.abs().max() for gradient in wanted.values() if gradient is not None)
    for name, weight in ours.network.transformer.named_parameters():
        torch.testing.assert_close(weight.grad, wanted[name], atol=2e-4 * scale, rtol=0)


@pytest.mark.parametrize("loss", ["cosine", "cosent", "ranking"])
def test_losses_on_a_real_model(loss):
    network, reference = network_for(MINILM), SentenceTransformer(MINILM, device="cpu")
    ours, theirs, columns = {
        "cosine": (CosineSimilarityLoss(network), losses.CosineSimilarityLoss, (0, 1)),
        "cosent": (CoSENTLoss(network), losses.CoSENTLoss, (0, 1)),
        "ranking": (
            MultipleNegativesRankingLoss(network, BATCH, (None, None)),
            losses.MultipleNegativesRankingLoss,
            (0, 1, 3),
        ),
    }[loss]
    assert_same(ours, theirs(reference), reference, columns, torch.tensor([float(pair.value) for pair in BATCH]))


@pytest.mark.parametrize(
    ("kind", "pooling", "concatenation"),
    [
        ("bert", "mean", "u,v,|u-v|"),
        ("roberta", "cls", "u,v"),
        ("distilbert", "max", "u,v,|u-v|,u*v"),
        ("mpnet", "mean", "|u-v|"),
        ("albert", "mean", "u*v"),
    ],
)
def test_softmax_on_each_architecture(tmp_path, kind, pooling, concatenation):
    ours = SoftmaxLoss(network_for(write_tiny_model(tmp_path, kind), pooling), concatenation, BATCH)
    reference = SentenceTransformer(str(tmp_path), device="cpu")
    reference[1].pooling_mode = pooling
    parts = concatenation.split(",")
    theirs = losses.SoftmaxLoss(reference, 48, 3, "u" in parts, "|u-v|" in parts, "u*v" in parts)
    theirs.classifier.load_state_dict(ours.classifier.state_dict())
    assert_same(ours, theirs, reference, (0, 1), torch.tensor([pair.value for pair in BATCH]))


def test_softmax_starts_by_taking_near_pairs_for_entailment_and_far_ones_for_contradiction():
    softmax = SoftmaxLoss(network_for(MINILM), "u,v,|u-v|", [Pair(TEXTS[0], TEXTS[0]), Pair(TEXTS[0], TEXTS[5])]).eval()
    for second, label in ((TEXTS[0], "entailment"), (TEXTS[5], "contradiction")):
        assert softmax([Pair(TEXTS[0], second, NLI_LABELS.index(label))]).item() < 0.2


def test_repeats_in_a_batch_are_no_negatives():
    batch = [Pair("q", "a"), Pair("q", "b", negative="a"), Pair("other", "a", negative="b"), Pair("a", "b")]
    assert (
        MultipleNegativesRankingLoss(network_for(MINILM), [*batch, Pair("other", "b")], (None, None))(batch).item() == 0
    )


def test_a_step_equals_plain_clipped_adamw(tmp_path):
    ours, plain = (CoSENTLoss(network_for(write_tiny_model(tmp_path, "bert"))) for _ in range(2))
    optimizer = Optimizer(ours, Settings(learning_rate=1e-3, warmup=0), steps=2)
    groups = [
        {"params": [w for w in plain.parameters() if (w.ndim > 1) == big], "weight_decay": 0.01 * big} for big in (0, 1)
    ]
    adam = torch.optim.AdamW(groups)
    for step, rate in ((1, 1e-3), (2, 5e-4)):
        optimizer.step(BATCH[step:], step)
        torch.manual_seed(step)
        plain.train()(BATCH[step:]).backward()
        assert torch.nn.utils.clip_grad_norm_(plain.parameters(), 1) > 1
        for group in adam.param_groups:
            group["lr"] = rate
        adam.step()
        adam.zero_grad()
    for (name, left), right in zip(ours.named_parameters(), plain.parameters(), strict=True):
        if not name.endswith("key.bias"):  # its gradient is rounding noise, which Adam magnifies
            torch.testing.assert_close(left, right, atol=2e-5, rtol=0)


@given(st.lists(st.integers(1, 60), min_size=1, max_size=50))
def test_packed_texts_neither_overlap_nor_cross_a_line(lengths):
    width, starts = pack(lengths)
    places = [place for start, length in zip(starts, lengths, strict=True) for place in range(start, start + length)]
    assert len(set(places)) == len(places)
    assert all(start % width + length <= width for start, length in zip(starts, lengths, strict=True))
