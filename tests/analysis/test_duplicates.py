import json
from pathlib import Path

import numpy as np
import pytest
from support import CORPUS, write_lines

from semsearch import Document


def fill(index, vectors):
    vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    index.add([Document("text", str(row)) for row in range(len(vectors))], vectors)
    return vectors


def test_a_chain_is_not_one_group(bare):
    angles = np.arange(10) * 0.3  # neighbours are at 0.955, and the next at 0.825
    vectors = fill(bare, np.stack([np.cos(angles), np.sin(angles)], axis=1))
    groups = bare.duplicates(0.9)
    assert [len(group.duplicates) for group in groups] == [2, 1, 1, 1]
    for group in groups:
        for duplicate in group.duplicates:
            assert (
                0.9 <= duplicate.score == pytest.approx(vectors[int(group.id)] @ vectors[int(duplicate.id)], abs=1e-4)
            )


@pytest.mark.parametrize(("exact", "least"), [(False, 0.99), (True, 0.999)])
def test_pairs_and_groups_against_brute_force(bare, monkeypatch, exact, least):
    monkeypatch.setattr("semsearch.analysis.duplicates.EXACT_ROWS", 100)
    generator = np.random.default_rng(0)
    originals = generator.normal(size=(30, 64))[generator.integers(30, size=2000)] + generator.normal(size=(2000, 64))
    vectors = fill(bare, originals[generator.integers(2000, size=5000)] + 0.45 * generator.normal(size=(5000, 64)))
    cosines = np.triu(vectors @ vectors.T, 1)
    true = set(zip(*np.nonzero(cosines >= 0.9), strict=True))
    found = [(int(first), int(second)) for first, second, _ in bare.duplicate_pairs(exact=exact)]
    assert len(set(found)) == len(found)
    assert all(cosines[pair] > 0.8999 for pair in found)
    assert len(true.intersection(found)) >= least * len(true) > 1000
    grouped = [int(member.id) for group in bare.duplicates(exact=exact) for member in (group, *group.duplicates)]
    assert len(set(grouped)) == len(grouped)
    assert sum(not set(pair) & set(grouped) for pair in true) <= (1 - least) * len(true)


def test_the_command_and_unreadable_text(cli):
    extra = ["The train leaves at noon.", "the train leaves at noon!", "今晚想吃饺子", "股票跌得很厉害"]
    cli("index", CORPUS, write_lines(Path("extra.txt"), [*extra]))
    [group] = json.loads(cli("duplicates", "--format", "json").stdout)
    assert [group["text"], group["duplicates"][0]["text"]] == extra[:2]
    assert len(cli("duplicates", "--pairs", "--format", "jsonl").stdout.splitlines()) == 1
    assert extra[1] in cli("duplicates").stdout
