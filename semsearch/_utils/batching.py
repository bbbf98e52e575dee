"""Sequences, a bounded piece at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def batched(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def batched_by_weight(items: Iterable[Item], weight: Callable[[Item], float], enough: float) -> Iterator[list[Item]]:
    """Each ends with the item that makes it weigh `enough`."""
    chunk: list[Item] = []
    total = 0.0
    for item in items:
        chunk.append(item)
        total += weight(item)
        if total >= enough:
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk


def by_length(texts: Sequence[str], characters: float) -> Iterator[list[int]]:
    """The texts' positions, longest first. Like lengths go together, which fills an encoder's batches."""
    order = sorted(range(len(texts)), key=lambda row: -len(texts[row]))
    return batched_by_weight(order, lambda row: 10 + len(texts[row]), characters)
