"""What an encoder asks of the place where its model runs: a CPU graph, or torch."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias

from semsearch.types import Role, Vectors

Deliver: TypeAlias = Callable[[Sequence[int], Vectors], None]


class Backend(Protocol):
    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver) -> None:
        """Hand over the model's own vectors as they are done, with their texts' positions, from any thread."""
