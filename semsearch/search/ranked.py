"""A candidate with its score, and the helpers that every ranking stage shares."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semsearch.store.candidates import Candidate
from semsearch.types import Vectors

type Scores = NDArray[np.float64]


class Ranked(NamedTuple):
    """A candidate, and the value that it is ordered by."""

    candidate: Candidate
    score: float


def identity(candidate: Candidate, *, passages: bool) -> Hashable:
    """Return a key that two candidates share if they would make the same hit."""
    return (candidate.document.id, candidate.number) if passages else candidate.document.id


def rank(candidates: Sequence[Candidate], scores: Iterable[float], *, passages: bool = True) -> list[Ranked]:
    """Return the candidates best first, and the oldest first among equals. Each hit keeps its best candidate."""
    scored = sorted(
        map(Ranked, candidates, map(float, scores), strict=True), key=lambda entry: (-entry.score, entry.candidate.age)
    )
    best: dict[Hashable, Ranked] = {}
    for entry in scored:
        best.setdefault(identity(entry.candidate, passages=passages), entry)
    return list(best.values())


def spread_over_documents(ranking: Sequence[Ranked], weight: float) -> list[Ranked]:
    """Return passages reordered, each score shrunk by `weight` for every better passage of the same document."""
    repeats, scores = Counter[str | None](), []
    for candidate, score in ranking:
        scores.append(min(score, score * weight ** repeats[candidate.document.id]))
        repeats[candidate.document.id] += 1
    return rank([entry.candidate for entry in ranking], scores)


def unzip(ranking: Sequence[Ranked]) -> tuple[list[Candidate], Scores]:
    """Return a ranking's candidates and their scores."""
    return [entry.candidate for entry in ranking], np.array([entry.score for entry in ranking])


def vectors_of(candidates: Sequence[Candidate]) -> Vectors:
    """Return the candidates' vectors as a matrix, with zeros for those that have none."""
    zeros = np.zeros(next((len(entry.vector) for entry in candidates if entry.vector is not None), 1), np.float32)
    return np.array([zeros if entry.vector is None else entry.vector for entry in candidates])
