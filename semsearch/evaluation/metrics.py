"""The quality of one ranking, by trec_eval's definitions."""

from collections.abc import Mapping, Sequence
from math import log2

TOP, DEPTH = 10, 100
METRICS = ("ndcg@10", "mrr@10", "recall@10", "recall@100", "map@100")


def measure(ranking: Sequence[str], grades: Mapping[str, int]) -> dict[str, float]:
    """Return each metric for a ranking of distinct ids, best first. At least one grade must be above 0."""
    relevant = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    ranks = relevant_ranks(ranking, grades)
    top_ranks = [rank for rank in ranks if rank <= TOP]
    dcg = sum(grades[ranking[rank - 1]] / log2(rank + 1) for rank in top_ranks)
    ideal_dcg = sum(grade / log2(rank + 1) for rank, grade in enumerate(relevant[:TOP], 1))
    values = (
        dcg / ideal_dcg,
        1 / top_ranks[0] if top_ranks else 0,
        len(top_ranks) / len(relevant),
        len(ranks) / len(relevant),
        sum(count / rank for count, rank in enumerate(ranks, 1)) / len(relevant),
    )
    return dict(zip(METRICS, values, strict=True))


def relevant_ranks(ranking: Sequence[str], grades: Mapping[str, int]) -> list[int]:
    """Return the ranks of the relevant documents among the first hundred, counting from 1."""
    return [rank for rank, id in enumerate(ranking[:DEPTH], 1) if grades.get(id, 0) > 0]
