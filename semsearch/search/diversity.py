"""Maximal marginal relevance: each next hit is relevant, and unlike those above it."""

from collections.abc import Sequence

import numpy as np

from semsearch.search.ranked import Ranked, Scores, unzip, vectors_of


def diversify(ranking: Sequence[Ranked], above: Sequence[Ranked], diversity: float, count: int) -> list[Ranked]:
    """Return the next `count` hits after those `above`."""
    candidates, scores = unzip(ranking)
    relevance = _on_cosine_scale(scores, [entry.cosine for entry in candidates if entry.cosine is not None])
    vectors = vectors_of([*candidates, *(entry.candidate for entry in above)])
    vectors, earlier = vectors[: len(candidates)], vectors[len(candidates) :]
    redundancy = (vectors @ earlier.T).max(axis=1) if above else np.zeros(len(candidates))
    chosen: list[Ranked] = []
    is_taken = np.zeros(len(candidates), bool)
    for _ in range(min(count, len(candidates))):
        gains = np.where(is_taken, -np.inf, (1 - diversity) * relevance - diversity * redundancy)
        best = int(gains.argmax())
        likeness = vectors @ vectors[best]
        redundancy = np.maximum(redundancy, likeness) if above or chosen else likeness
        chosen.append(Ranked(candidates[best], float(gains[best])))
        is_taken[best] = True
    return chosen


def _on_cosine_scale(scores: Scores, cosines: Sequence[float]) -> Scores:
    """Return the scores stretched over the range of the cosines, so that they weigh against redundancy in any mode."""
    low, high = min(cosines, default=0), max(cosines, default=1)
    return np.asarray(low + (high - low) * (scores - scores.min()) / max(np.ptp(scores), 1e-9))
