"""Every expected failure. A message gives the bad value and the fix."""

from importlib.util import find_spec


class SemsearchError(Exception):
    """The base of every error that semsearch raises on purpose."""


class InputError(SemsearchError, ValueError):
    """A text, file, vector, filter or option cannot be used as given."""


class NotFoundError(SemsearchError, LookupError):
    """No such index or document."""


class ModelError(SemsearchError):
    """A model cannot be found or run, or is not the one that an index was built with."""


class StorageError(SemsearchError):
    """An index cannot be read or written."""


def no_document(*ids: str) -> NotFoundError:
    quoted = ", ".join(f'"{id}"' for id in ids[:5])
    return NotFoundError(f"no document has the id {quoted}; `semsearch list` shows the ids")


def require_extra(extra: str, reason: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise SemsearchError(
            f'{reason}, which needs the {extra} extra; in the semsearch checkout, run: pip install ".[{extra}]"'
        )


def require_torch(reason: str) -> None:
    require_extra("torch", reason, "torch", "transformers")
