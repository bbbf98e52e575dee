"""The check that a lower precision must pass before it stands in for float32."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from semsearch._utils.vectors import normalize
from semsearch.types import Vectors

# Stricter than the promise (0.998 and 0.98), since users' texts are not these.
MEAN_COSINE = 0.9985
WORST_COSINE = 0.99


class Fidelity(NamedTuple):
    """Whether the check passed, and the mean cosine on the kind of text where it is lowest."""

    faithful: bool
    mean: float


def sample_texts(*, held_out: bool) -> tuple[list[str], list[str]]:
    """Return sentences, and passages made of them. A third is held out of calibration, for the check."""
    lines = Path(__file__).with_name("calibration.txt").read_text(encoding="utf-8").splitlines()
    sentences, shuffler = lines[::3] if held_out else lines[1::3] + lines[2::3], random.Random(0)
    return sentences, [" ".join(shuffler.sample(sentences, count)) for count in (2, 2, 2, 3, 3, 4, 6, 8, 12, 16, 24)]


def compare(exact: Sequence[Vectors], approximate: Sequence[Vectors]) -> Fidelity:
    """Compare the two precisions' vectors for each kind of text. Every kind must pass."""
    pairs = zip(exact, approximate, strict=True)
    cosines = [(normalize(left) * normalize(right)).sum(axis=1) for left, right in pairs]
    mean, worst = float(np.min([kind.mean() for kind in cosines])), float(np.concatenate(cosines).min())
    return Fidelity(mean >= MEAN_COSINE and worst >= WORST_COSINE, mean)
