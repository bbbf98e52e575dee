"""How good one ranking is, by trec_eval's definitions."""

from collections.abc import Mapping, Sequence
from math import log2

TOP, DEPTH = 10, 100
METRICS = ("ndcg@10", "mrr@10", "recall@10", "recall@100", "map@100")


def measure(ranking: Sequence[str], grades: Mapping[str, int]) -> dict[str, float]:
    """The ranking is of distinct ids, best first, and some grade is above 0."""
    relevant = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    ranks = [rank for rank, id in enumerate(ranking[:DEPTH], 1) if grades.get(id, 0) > 0]
    early = [rank for rank in ranks if rank <= TOP]
    gain = sum(grades[ranking[rank - 1]] / log2(rank + 1) for rank in early)
    ideal = sum(grade / log2(rank + 1) for rank, grade in enumerate(relevant[:TOP], 1))
    values = (
        gain / ideal,
        1 / early[0] if early else 0,
        len(early) / len(relevant),
        len(ranks) / len(relevant),
        sum(found / rank for found, rank in enumerate(ranks, 1)) / len(relevant),
    )
    return dict(zip(METRICS, values, strict=True))
