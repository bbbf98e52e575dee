"""Reranking: a cross-encoder's verdict on the best hits, blended with the first ranking."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from semsearch.search.ranked import Ranked, rank, unzip

if TYPE_CHECKING:
    from semsearch.encoding.reranker import Reranker

RERANKED = 20
RERANKER_WEIGHT = 0.3  # against 1 for the first ranking, with both stretched over the same range


def rerank(reranker: Reranker, query: str, ranking: Sequence[Ranked]) -> list[Ranked]:
    """Return the ranking with its best hits reordered. Their scores only rise, so they stay above the rest."""
    candidates, scores = unzip(ranking[:RERANKED])
    logits = reranker.score([(query, candidate.text) for candidate in candidates])
    bonus = (logits - logits.min()) / max(float(np.ptp(logits)), 1e-6) * max(float(np.ptp(scores)), 1e-6)
    return [*rank(candidates, scores + RERANKER_WEIGHT * bonus), *ranking[RERANKED:]]
