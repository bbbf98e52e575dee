"""Scores a network on dev pairs."""

from collections import defaultdict

import numpy as np

from semsearch._utils.vectors import normalize
from semsearch.evaluation.statistics import spearman
from semsearch.evaluation.sts import SIMILARITIES, pair_vectors
from semsearch.reading.pairs import Dataset
from semsearch.training.network import Network


def dev_score(network: Network, dev: Dataset) -> tuple[str, float]:
    """Return the metric's name and value. NLI labels count as scores, from contradiction up to entailment."""
    if dev.kind == "pairs":
        return "MRR", _mean_reciprocal_rank(network, dev)
    cosines = SIMILARITIES["cosine"](*pair_vectors(dev.pairs, network.encode))
    return "Spearman", spearman(cosines, np.array([pair.value for pair in dev.pairs])).item()


def _mean_reciprocal_rank(network: Network, dev: Dataset) -> float:
    """Return the MRR of each query's best passage, among all the passages and negatives of the dev pairs."""
    passages = list(dict.fromkeys(text for pair in dev.pairs for text in (pair.second, pair.negative) if text))
    rows, answers = {text: row for row, text in enumerate(passages)}, defaultdict(list)
    for pair in dev.pairs:
        answers[pair.first].append(rows[pair.second])
    vectors = normalize(network.encode(passages, "passage"))
    ranks = []
    for query, relevant in zip(network.encode(list(answers), "query"), answers.values(), strict=True):
        scores = vectors @ query
        ranks.append(1 + np.count_nonzero(np.delete(scores, relevant) >= scores[relevant].max()))
    return float(np.mean(1 / np.array(ranks)))
