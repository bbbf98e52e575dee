"""Feedback from the best hits: documents that resemble them move up, and so do the passages next to them."""

import numpy as np

from semsearch._utils.vectors import normalize
from semsearch.search.ranked import Ranked, rank, unzip, vectors_of

FEEDBACK_WEIGHT = 0.3
ADJACENCY_WEIGHT = 0.25
_FEEDBACK_HITS = 5
_SHARPNESS = 15  # a hit that trails the best by a tenth counts a fifth as much
_MIN_POOL = 20  # the mean of fewer is no background to compare with


def with_feedback(ranking: list[Ranked]) -> list[Ranked]:
    """Return documents reordered by their likeness to the best few, as in Rocchio's pseudo-relevance feedback."""
    if len(ranking) < _MIN_POOL or ranking[0].score <= 0:
        return ranking
    candidates, scores = unzip(ranking)
    scores /= scores[0]
    vectors = vectors_of(candidates)
    has_vector = np.array([[candidate.vector is not None] for candidate in candidates])
    # What all the candidates share is the topic, which tells none apart.
    centred = normalize((vectors - vectors.sum(axis=0) / max(int(has_vector.sum()), 1)) * has_vector)
    shares = np.exp(_SHARPNESS * (scores[:_FEEDBACK_HITS] - 1))
    likeness = centred @ (shares @ centred[:_FEEDBACK_HITS])
    likeness = np.where(has_vector[:, 0], likeness / max(likeness.max(), 1e-9), scores)
    return rank(candidates, (1 - FEEDBACK_WEIGHT) * scores + FEEDBACK_WEIGHT * likeness)


def with_adjacency(ranking: list[Ranked]) -> list[Ranked]:
    """Return passages reordered by the scores of those next to them, since an answer often runs across a cut."""
    best = max(ranking[0].score, 1e-9)
    scores = {(entry.document.id, entry.span.heading, entry.number): score / best for entry, score in ranking}
    boosted = [
        score + ADJACENCY_WEIGHT * max(scores.get((id, heading, number + step), 0) for step in (-1, 1)) ** 2
        for (id, heading, number), score in scores.items()
    ]
    return rank([entry.candidate for entry in ranking], boosted)
