"""Splits sequences into batches of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf
from typing import Any

from numpy.typing import NDArray


def batched(items: Sequence[Any] | NDArray[Any], size: int) -> Iterator[Any]:
    """Yield consecutive slices of at most `size` items. Those of an array are views."""
    return (items[start : start + size] for start in range(0, len(items), size))


def batched_by_weight[Item](
    items: Iterable[Item], weight: Callable[[Item], float], enough: float, most: float = inf
) -> Iterator[list[Item]]:
    """Yield batches, each ending with the item that brings its weight to `enough`, or its size to `most`."""
    batch: list[Item] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += weight(item)
        if total >= enough or len(batch) >= most:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def by_length(texts: Sequence[str], characters: float) -> Iterator[list[int]]:
    """Yield batches of the texts' positions, longest text first, so that an encoder pads little."""
    order = sorted(range(len(texts)), key=lambda row: -len(texts[row]))
    return batched_by_weight(order, lambda row: 10 + len(texts[row]), characters)
