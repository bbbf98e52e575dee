"""Retrieval quality, measured through the same index and the same searches that users get."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from semsearch._utils.validation import as_list, check_mode
from semsearch.encoding.encoder import Encoder
from semsearch.errors import InputError
from semsearch.evaluation.metrics import DEPTH, METRICS, TOP, measure
from semsearch.evaluation.statistics import Numbers, interval, resamples
from semsearch.index import Index
from semsearch.reading.qrels import Qrels, read_beir, read_qrels
from semsearch.types import DEFAULT_MODEL, Document, Mode, PathLike, Precision, ProgressCallback, Role, Span, Vectors

_WORST = 5


class WorstQuery(NamedTuple):
    id: str
    text: str
    ndcg: float
    first_relevant: int | None  # its rank, if among the first hundred


@dataclass(frozen=True)
class RetrievalResult:
    """The intervals are of nDCG@10, and hold 95% of bootstrap resamples. `gain` is over the first result, paired."""

    model: str
    mode: Mode
    rerank: bool
    queries: int
    metrics: dict[str, float]
    interval: tuple[float, float]
    gain: float
    gain_interval: tuple[float, float]
    worst: list[WorstQuery]
    missing: int  # relevant documents that the index lacks
    ndcg_by_query: dict[str, float] = field(repr=False)


class _Run(NamedTuple):
    model: str
    mode: Mode
    rerank: bool
    missing: int
    rankings: list[list[str]]


def evaluate_retrieval(
    folder: PathLike,
    models: PathLike | Iterable[PathLike] = DEFAULT_MODEL,
    modes: Mode | Iterable[Mode] = "dense",
    *,
    rerank: bool = False,
    split: str = "test",
    truncate: bool = False,
    precision: Precision = "float32",
    device: str = "auto",
    progress: ProgressCallback | None = None,
) -> list[RetrievalResult]:
    """Each model and mode on a BEIR folder. With `truncate`, only a document's beginning is encoded, as in MTEB."""
    corpus, judged = read_beir(folder, split)
    chosen, runs = [check_mode(mode) for mode in as_list(modes)], list[_Run]()
    for encoder in [Encoder.load(model, precision=precision, device=device) for model in as_list(models)]:
        model = _Truncating(encoder) if truncate else encoder
        with tempfile.TemporaryDirectory() as scratch, Index.open(scratch, create=True, model=model) as index:
            index.add([Document(text, id) for id, text in corpus.items()], progress=progress)
            runs += _runs(index, judged, chosen, rerank)
    return _results(runs, judged)


def evaluate_index(
    index: Index,
    queries: PathLike,
    judgments: PathLike,
    modes: Mode | Iterable[Mode] = "dense",
    *,
    rerank: bool = False,
) -> list[RetrievalResult]:
    """Each mode on an index as it stands, with one's own queries and judgments."""
    judged = read_qrels(queries, judgments)
    return _results(list(_runs(index, judged, [check_mode(mode) for mode in as_list(modes)], rerank)), judged)


def _runs(index: Index, judged: Qrels, modes: Sequence[Mode], rerank: bool) -> Iterator[_Run]:
    relevant = {id for grades in judged.grades.values() for id, grade in grades.items() if grade > 0}
    missing = sorted(id for id in relevant if id not in index)
    if len(missing) == len(relevant):
        raise InputError(f'the index has none of the judged documents, such as "{missing[0]}"; use its own ids')
    texts, model = list(judged.queries.values()), index.info().model
    for mode in modes:
        deep = index.search_many(texts, DEPTH, mode=mode)
        for reranks in (False, True)[: 1 + rerank]:
            # Fusing and reranking look further for a larger k, so the top ten come from a search for ten.
            top = index.search_many(texts, TOP, mode=mode, rerank=reranks)
            rankings = [list(dict.fromkeys(hit.id for hit in a + b)) for a, b in zip(top, deep, strict=True)]
            yield _Run(model.name if model else "", mode, reranks, len(missing), rankings)


def _results(runs: Sequence[_Run], judged: Qrels) -> list[RetrievalResult]:
    results: list[RetrievalResult] = []
    for model, mode, rerank, missing, rankings in runs:
        by_query = dict(zip(judged.queries, rankings, strict=True))
        measured = [measure(ranking, judged.grades[id]) for id, ranking in by_query.items()]
        ndcgs = np.array([own["ndcg@10"] for own in measured])
        gains = ndcgs - (list(results[0].ndcg_by_query.values()) if results else ndcgs)
        queries = [
            WorstQuery(id, judged.queries[id], ndcg, _first_relevant(ranking, judged.grades[id]))
            for (id, ranking), ndcg in zip(by_query.items(), ndcgs.tolist(), strict=True)
        ]
        results.append(
            RetrievalResult(
                model=model,
                mode=mode,
                rerank=rerank,
                queries=len(queries),
                metrics={name: float(np.mean([own[name] for own in measured])) for name in METRICS},
                interval=_mean_interval(ndcgs),
                gain=float(gains.mean()),
                gain_interval=_mean_interval(gains),
                worst=sorted(queries, key=lambda query: (query.ndcg, -(query.first_relevant or DEPTH + 1)))[:_WORST],
                missing=missing,
                ndcg_by_query={query.id: query.ndcg for query in queries},
            )
        )
    return results


def _first_relevant(ranking: Sequence[str], grades: dict[str, int]) -> int | None:
    return next((rank for rank, id in enumerate(ranking[:DEPTH], 1) if grades.get(id, 0) > 0), None)


def _mean_interval(values: Numbers) -> tuple[float, float]:
    return interval(np.concatenate([counts @ values for counts in resamples(len(values))]) / len(values))


class _Truncating:
    """An encoder for which a text is one passage, of which the model reads the beginning."""

    def __init__(self, encoder: Encoder) -> None:
        self.model, self._encoder = encoder.model, encoder

    def split(self, texts: Sequence[str]) -> list[list[Span]]:
        found = zip(texts, self._encoder.split(texts), strict=True)
        return [[Span(0, len(text), spans[0].readable)] for text, spans in found]

    def encode(
        self, texts: Sequence[str], *, role: Role, bulk: bool, progress: Callable[[int], object] | None
    ) -> Vectors:
        return self._encoder.encode(texts, role=role, bulk=bulk, progress=progress)
