"""What an `Encoder` asks of a back end, and what the transformer back end asks of a runtime."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from semsearch.errors import ModelError
from semsearch.types import ModelInfo, Precision, Role, Span, Vectors

if TYPE_CHECKING:
    from distributed import Client

_BYTES_PER_TOKEN = 4  # in English prose

type OnDone = Callable[[int], None]  # takes the number of texts that were just finished, from any thread
type Deliver = Callable[[Sequence[int], Vectors], None]  # takes texts' positions and their vectors


class RuntimeOptions(NamedTuple):
    """How a transformer is run. Other kinds of model have one way to run."""

    precision: Precision = "float32"
    device: str = "auto"
    client: Client | None = None

    def refuse_client(self, what: str) -> None:
        """Raise a `ModelError` if Dask was asked for, since only transformers run on its workers."""
        if self.client:
            raise ModelError(f"{what} cannot be sent to Dask's workers; give a transformer's name or folder")


class Backend(ABC):
    """One kind of model. It needs `model` and `encode`; the rest has defaults for a model with no tokenizer."""

    model: ModelInfo
    max_length = 256  # few models read less, so an unknown one drops no text
    thread_safe = True

    @abstractmethod
    def encode(self, texts: list[str], *, role: Role | None, bulk: bool, on_done: OnDone) -> Vectors:
        """Return a new float32 array with the model's output for each text. There is at least one text."""

    def split(self, texts: list[str], max_tokens: int) -> list[list[Span]]:
        """Return each text's passages, none of more than `max_tokens` tokens."""
        from semsearch.text.chunking import split_by_length

        return split_by_length(texts, max_tokens)

    def count_tokens(self, texts: list[str]) -> int:
        """Return the number of tokens that the model reads of these texts."""
        return sum(min(len(text.encode()) // _BYTES_PER_TOKEN + 1, self.max_length) for text in texts)


class Runtime(Protocol):
    """A place where a transformer runs on this machine: the CPU graph, or torch."""

    def run(self, texts: Sequence[str], role: Role | None, deliver: Deliver) -> None:
        """Hand over the model's vectors as they are done, with their texts' positions, from any thread."""
