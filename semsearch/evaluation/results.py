"""The results of a retrieval evaluation: metrics with their intervals, and the worst queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from semsearch.evaluation.metrics import DEPTH, METRICS, measure, relevant_ranks
from semsearch.evaluation.statistics import mean_interval
from semsearch.types import Mode

_WORST = 5


class WorstQuery(NamedTuple):
    """A query that was answered badly.

    Attributes:
        id: Its id.
        text: Its text.
        ndcg: Its nDCG@10.
        first_relevant: The rank of its first relevant document, or None if the first hundred hits have none.
    """

    id: str
    text: str
    ndcg: float
    first_relevant: int | None


@dataclass(frozen=True)
class RetrievalResult:
    """The quality of one model in one mode.

    Attributes:
        model: The model's name, or "" for an index of ready vectors.
        mode: The search mode, as it was asked for.
        rerank: Whether the hits were reranked.
        queries: The number of queries that have a relevant document.
        metrics: The mean nDCG@10, MRR@10, recall@10, recall@100 and MAP@100, by name.
        interval: The range that holds nDCG@10 in 95% of bootstrap resamples.
        gain: This nDCG@10 less that of the first result.
        gain_interval: The paired interval of that gain.
        worst: The five queries with the lowest nDCG@10.
        missing: The number of relevant documents that the index lacks.
        ndcg_by_query: Each query's nDCG@10, by id.
    """

    model: str
    mode: Mode
    rerank: bool
    queries: int
    metrics: dict[str, float]
    interval: tuple[float, float]
    gain: float
    gain_interval: tuple[float, float]
    worst: list[WorstQuery]
    missing: int
    ndcg_by_query: dict[str, float] = field(repr=False)


class Run(NamedTuple):
    """The rankings of one model in one mode, in the order of the queries, as the ids that the judgments use."""

    model: str
    mode: Mode
    rerank: bool
    missing: int
    rankings: list[list[str]]


def summarize(runs: Sequence[Run], queries: dict[str, str], grades: dict[str, dict[str, int]]) -> list[RetrievalResult]:
    """Return each run's result, with its gain over the first."""
    results: list[RetrievalResult] = []
    for run in runs:
        rankings = dict(zip(queries, run.rankings, strict=True))
        measured = [measure(ranking, grades[id]) for id, ranking in rankings.items()]
        ndcgs = np.array([metrics["ndcg@10"] for metrics in measured])
        gains = ndcgs - (list(results[0].ndcg_by_query.values()) if results else ndcgs)
        outcomes = [
            WorstQuery(id, queries[id], ndcg, min(relevant_ranks(ranking, grades[id]), default=None))
            for (id, ranking), ndcg in zip(rankings.items(), ndcgs.tolist(), strict=True)
        ]
        results.append(
            RetrievalResult(
                model=run.model,
                mode=run.mode,
                rerank=run.rerank,
                queries=len(outcomes),
                metrics={name: float(np.mean([metrics[name] for metrics in measured])) for name in METRICS},
                interval=mean_interval(ndcgs),
                gain=float(gains.mean()),
                gain_interval=mean_interval(gains),
                worst=sorted(outcomes, key=lambda query: (query.ndcg, -(query.first_relevant or DEPTH + 1)))[:_WORST],
                missing=run.missing,
                ndcg_by_query={query.id: query.ndcg for query in outcomes},
            )
        )
    return results
