"""Semantic textual similarity: how well the closeness of two vectors follows people's scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semsearch._utils.progress import ProgressTracker
from semsearch._utils.validation import as_list
from semsearch.encoding.encoder import Encoder
from semsearch.encoding.resolver import refuse_unreadable
from semsearch.errors import InputError
from semsearch.evaluation.statistics import Numbers, interval, pearson, resamples, spearman
from semsearch.reading.pairs import Columns, Dataset, Pair, read_pairs
from semsearch.types import DEFAULT_MODEL, PathLike, Precision, ProgressCallback, Vectors

SIMILARITIES: dict[str, Callable[[Numbers, Numbers], Numbers]] = {
    "cosine": lambda u, v: (u * v).sum(axis=1) / np.sqrt((u * u).sum(axis=1) * (v * v).sum(axis=1)),
    "manhattan": lambda u, v: -np.abs(u - v).sum(axis=1),
    "euclidean": lambda u, v: -np.sqrt(np.square(u - v).sum(axis=1)),
    "dot": lambda u, v: (u * v).sum(axis=1),
}


@dataclass(frozen=True)
class Correlation:
    """The agreement between one measure of similarity and the gold scores.

    Attributes:
        pearson: Pearson's correlation.
        spearman: Spearman's rank correlation.
        pearson_interval: The range that holds Pearson's correlation in 95% of bootstrap resamples.
        spearman_interval: The same for Spearman's.
    """

    pearson: float
    spearman: float
    pearson_interval: tuple[float, float]
    spearman_interval: tuple[float, float]


@dataclass(frozen=True)
class StsResult:
    """One model's result on one data set of scored pairs.

    Attributes:
        model: The model's name.
        dataset: The data set's name.
        pairs: The number of scored pairs.
        unscored: The number of rows that were left out for a blank score.
        cosine: The correlations of the cosine.
        manhattan: The correlations of the negated Manhattan distance.
        euclidean: The correlations of the negated Euclidean distance.
        dot: The correlations of the dot product.
        gold: Each pair's gold score.
        cosines: Each pair's cosine.
    """

    model: str
    dataset: str
    pairs: int
    unscored: int
    cosine: Correlation
    manhattan: Correlation
    euclidean: Correlation
    dot: Correlation
    gold: Numbers = field(repr=False, compare=False)
    cosines: Numbers = field(repr=False, compare=False)


def evaluate_sts(
    paths: PathLike | Iterable[PathLike],
    models: PathLike | Iterable[PathLike] = DEFAULT_MODEL,
    *,
    columns: Columns | None = None,
    precision: Precision = "float32",
    device: str = "auto",
    progress: ProgressCallback | None = None,
) -> list[StsResult]:
    """Measure how well models' similarities follow the gold scores of sentence pairs.

    Args:
        paths: One or more files or folders of scored pairs, such as the STS Benchmark.
        models: One or more hub names or folders.
        columns: The columns of the two texts and the score, where their names are unusual.
        precision: The precision to encode in.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        progress: A function that is told how far the encoding has come.

    Returns:
        One result for each model on each data set, model by model.

    Raises:
        InputError: A data set cannot be read, or all its scores are equal.
        ModelError: A model cannot be loaded, or cannot read a data set's language.
    """
    datasets = [read_pairs(path, ["sts"], columns) for path in as_list(paths)]
    for dataset in datasets:
        check_scores_vary(dataset)
    encoders = [Encoder.load(model, precision=precision, device=device) for model in as_list(models)]
    tracker = ProgressTracker(progress)
    results: list[StsResult] = []
    for encoder in encoders:
        for dataset in datasets:
            tracker.begin_batch(2 * len(dataset.pairs), (len(results) + 1) / (len(encoders) * len(datasets)))
            results.append(_evaluate(encoder, dataset, tracker))
    return results


def check_scores_vary(dataset: Dataset) -> None:
    """Refuse a data set whose scores are all equal."""
    if len({pair.value for pair in dataset.pairs}) < 2:
        raise InputError(f'every pair in "{dataset.name}" has the same score; a correlation needs different ones')


def pair_vectors(pairs: Sequence[Pair], encode: Callable[[list[str]], Vectors]) -> tuple[Numbers, Numbers]:
    """Return the vectors of the first texts and of the second, with each distinct text encoded once."""
    rows = {text: row for row, text in enumerate(dict.fromkeys(text for pair in pairs for text in pair[:2]))}
    vectors = encode(list(rows)).astype(np.float64)
    return vectors[[rows[pair.first] for pair in pairs]], vectors[[rows[pair.second] for pair in pairs]]


def _evaluate(encoder: Encoder, dataset: Dataset, tracker: ProgressTracker) -> StsResult:
    def encode(texts: list[str]) -> Vectors:
        refuse_unreadable(encoder, texts, dataset.name)
        return encoder.encode(texts, normalize=False, progress=tracker.follow)

    left, right = pair_vectors(dataset.pairs, encode)
    gold = np.array([pair.value for pair in dataset.pairs], np.float64)
    predicted = {name: similarity(left, right) for name, similarity in SIMILARITIES.items()}
    correlations: dict[str, Any] = {name: _correlation(values, gold) for name, values in predicted.items()}
    return StsResult(
        encoder.model.name,
        dataset.name,
        len(gold),
        dataset.unscored,
        **correlations,
        gold=gold,
        cosines=predicted["cosine"],
    )


def _correlation(predicted: Numbers, gold: Numbers) -> Correlation:
    blocks = [[measure(predicted, gold, counts) for measure in (pearson, spearman)] for counts in resamples(len(gold))]
    pearsons, spearmans = np.concatenate(blocks, axis=1)
    return Correlation(
        pearson(predicted, gold).item(), spearman(predicted, gold).item(), interval(pearsons), interval(spearmans)
    )
