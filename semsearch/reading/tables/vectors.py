"""The ready vectors that rows may bring."""

from typing import Any

from semsearch._utils.vectors import as_matrix
from semsearch.errors import InputError

_EXPORT_KEYS = ["id", "text", "metadata", "vector"]


class VectorReader:
    """Takes the `vector` out of each row of a table.

    It counts in a file that the user named, and on a line that `export` wrote. Any other file that a folder happens to
    hold has vectors of an unknown model, which must not be compared with the index's.

    Attributes:
        ignored: The number of such vectors so far.
    """

    def __init__(self, *, is_named: bool) -> None:
        self._is_named = is_named
        self._dimension: int | None = None
        self.ignored = 0

    def take(self, cells: dict[str, Any]) -> tuple[Any, str | None]:
        """Remove a row's vector from its cells, and return it and its model's fingerprint, where they count."""
        values = cells.get("vector")
        if not isinstance(values, list):
            return None, None
        is_numeric = set(map(type, values)) <= {int, float}
        if not (self._is_named or _is_export(cells)):
            if is_numeric and cells.pop("vector"):
                self.ignored += 1
            return None, None
        del cells["vector"]
        model = cells.pop("vector_model") if isinstance(cells.get("vector_model"), str) else None
        if not (is_numeric and values):
            raise InputError(f'"vector" holds {values!r:.40}, not a list of numbers; correct it, or rename the field')
        if len(values) != (self._dimension or len(values)):
            raise InputError(
                f'"vector" has {len(values)} numbers, where earlier rows have {self._dimension}; correct it'
            )
        try:
            vector = as_matrix([values], None)[0]
        except InputError:
            raise InputError('"vector" is all zeros, or has a number that is too large; correct it') from None
        self._dimension = len(values)
        return vector, model


def _is_export(cells: dict[str, Any]) -> bool:
    return list(cells) in (_EXPORT_KEYS, [*_EXPORT_KEYS, "vector_model"]) and isinstance(cells["metadata"], dict)
