"""The errors that semsearch raises. Each message gives the bad value and the fix."""

from __future__ import annotations  # inspect.signature would evaluate names that only the type checker imports

from importlib.util import find_spec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from semsearch.types import Report


class SemsearchError(Exception):
    """The base of every error that semsearch raises on purpose."""


class InputError(SemsearchError, ValueError):
    """A text, file, vector, filter or option cannot be used as given."""


class UnreadFilesError(InputError):
    """A sync did all that it could, but some files or rows could not be read.

    Attributes:
        report: What the sync did, with a message for each failure.
    """

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return "\n".join(self.report.failures)


class NotFoundError(SemsearchError, LookupError):
    """An index or a document does not exist."""


class ModelError(SemsearchError):
    """A model cannot be found or run, or is not the one that an index was built with."""


class UnreadableQueryError(ModelError):
    """The index's model does not know the words of a query."""


class StorageError(SemsearchError):
    """An index cannot be read or written."""


class ClusterError(SemsearchError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class DimensionError(InputError):
    """A vector has another size than the index's."""


class SemsearchWarning(UserWarning):
    """A call gave its result, but that may not be what was meant."""


def no_document(*ids: str) -> NotFoundError:
    """Return the error for ids that the index lacks."""
    quoted = ", ".join(f'"{id}"' for id in ids[:5])
    return NotFoundError(f"no document has the id {quoted}; `semsearch list` shows the ids")


def require_extra(extra: str, reason: str, *modules: str) -> None:
    """Raise an error that names the extra to install, unless all these modules are there."""
    if not all(map(find_spec, modules)):
        raise InputError(
            f'{reason}, which needs the {extra} extra; in the semsearch checkout, run: pip install ".[{extra}]"'
        )


def require_torch(reason: str) -> None:
    require_extra("torch", reason, "torch", "transformers")
