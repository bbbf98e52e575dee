"""Correlations with bootstrap intervals. A resample is a row of counts: how often each item was drawn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semsearch._utils.batching import batched

type Numbers = NDArray[np.float64]

RESAMPLES = 1000
_COUNTS_AT_ONCE = 1 << 20


def resamples(size: int) -> Iterator[Numbers]:
    """Yield blocks of resamples. They are the same for every call, which pairs the intervals of two models."""
    generator, step = np.random.default_rng(0), max(1, _COUNTS_AT_ONCE // size)
    for block in batched(range(RESAMPLES), step):
        draws = generator.integers(size, size=(len(block), size))
        yield np.array([np.bincount(row, minlength=size) for row in draws], np.float64)


def interval(estimates: Numbers) -> tuple[float, float]:
    """Return the middle 95% of the resamples' estimates."""
    low, high = np.quantile(estimates, [0.025, 0.975])
    return float(low), float(high)


def mean_interval(values: Numbers) -> tuple[float, float]:
    """Return the bootstrap interval of the values' mean."""
    return interval(np.concatenate([counts @ values for counts in resamples(len(values))]) / len(values))


def pearson(left: NDArray[Any], right: NDArray[Any], counts: Numbers | None = None) -> Numbers:
    """Return Pearson's correlation for each resample, or for the data as it is. A constant side gives 0."""
    counts = np.ones((1, left.shape[-1])) if counts is None else counts
    shares = counts / counts.sum(axis=1, keepdims=True)
    left, right = (values - (shares * values).sum(axis=1, keepdims=True) for values in (left, right))
    spread = np.sqrt((shares * left**2).sum(axis=1) * (shares * right**2).sum(axis=1))
    return np.asarray((shares * left * right).sum(axis=1) / np.maximum(spread, 1e-24)).clip(-1, 1)


def spearman(left: NDArray[Any], right: NDArray[Any], counts: Numbers | None = None) -> Numbers:
    """Return Spearman's correlation for each resample, or for the data as it is."""
    counts = np.ones((1, len(left))) if counts is None else counts
    return pearson(_ranks(left, counts), _ranks(right, counts), counts)


def _ranks(values: NDArray[Any], counts: Numbers) -> Numbers:
    """Return each item's rank in each resample, with ties sharing their mean."""
    order = np.argsort(values)
    distinct, starts = np.unique(values[order], return_index=True)
    tied = np.add.reduceat(counts[:, order], starts, axis=1)
    return np.asarray((tied.cumsum(axis=1) - (tied - 1) / 2)[:, np.searchsorted(distinct, values)])
