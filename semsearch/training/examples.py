"""Turns a file's pairs into training examples and batches."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence

from semsearch.errors import InputError
from semsearch.reading.pairs import NLI_LABELS, Dataset, Pair

_DEV_SHARE = 0.1
_LEAST_DEV, _MOST_DEV = 10, 1000
_USUAL_TOP_SCORE = 5


def hold_out(dataset: Dataset, seed: int) -> tuple[Dataset, Dataset | None]:
    """Split off dev pairs, if there are enough. All pairs of one first text stay on one side."""
    firsts = list(dict.fromkeys(pair.first for pair in dataset.pairs))
    count = int(len(firsts) * min(_DEV_SHARE, _MOST_DEV / len(dataset.pairs)))
    if count < _LEAST_DEV:
        return dataset, None
    held = set(random.Random(seed).sample(firsts, count))
    kept, dev = ([pair for pair in dataset.pairs if (pair.first in held) == side] for side in (False, True))
    return dataset._replace(pairs=kept), dataset._replace(pairs=dev)


def examples_for(dataset: Dataset, loss: str | None, seed: int) -> list[Pair]:
    """Return the data set's pairs in the form that this loss learns from."""
    examples = dataset.pairs
    if loss == "cosine":
        examples = _scores_as_cosines(examples)
    elif loss == "ranking" and dataset.kind == "nli":
        examples = _entailments_with_contradictions(examples, random.Random(seed))
    if len(examples) < 2:
        wanted = "entailments" if loss == "ranking" and dataset.kind == "nli" else "pairs"
        raise InputError(f'"{dataset.name}" has fewer than two {wanted} to train on; give more')
    return examples


def shuffled_batches(examples: Sequence[Pair], size: int, epochs: int, seed: int) -> Iterator[list[Pair]]:
    """Yield random batches of nearly equal size, so that no last one is too small to rank within."""
    shuffler, count = random.Random(seed), batch_count(len(examples), size)
    for _ in range(epochs):
        shuffled = shuffler.sample(examples, len(examples))
        yield from (shuffled[number::count] for number in range(count))


def batch_count(examples: int, size: int) -> int:
    return -(-examples // size)


def _scores_as_cosines(pairs: Sequence[Pair]) -> list[Pair]:
    top = max(abs(pair.value) for pair in pairs)
    scale = 1 if top <= 1 else max(top, _USUAL_TOP_SCORE)
    return [pair._replace(value=pair.value / scale) for pair in pairs]


def _entailments_with_contradictions(pairs: Sequence[Pair], chooser: random.Random) -> list[Pair]:
    contradictions = defaultdict(list)
    for first, second, label, _ in pairs:
        if NLI_LABELS[int(label)] == "contradiction":
            contradictions[first].append(second)
            contradictions[second].append(first)
    return [
        Pair(first, second, negative=chooser.choice(contradictions[first] or contradictions[second] or [""]) or None)
        for first, second, label, _ in pairs
        if NLI_LABELS[int(label)] == "entailment"
    ]
