"""A dictionary that computes its missing values."""

from collections.abc import Callable


class Memo[Key, Value](dict[Key, Value]):
    """The results of a function, by argument. Mapping `__getitem__` over many keys runs no Python for known ones."""

    def __init__(self, compute: Callable[[Key], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Value:
        value = self[key] = self._compute(key)
        return value
