"""What a client is told besides its results, in words that it can act on."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from semsearch.errors import SemsearchWarning, UnreadableQueryError
from semsearch.filters.tree import Where
from semsearch.index import Index

_request_warnings: ContextVar[list[str]] = ContextVar("request_warnings")


def error_message(error: BaseException) -> str:
    """Return an error's message. The library's advice to change the model is of no use to a client."""
    if isinstance(error, UnreadableQueryError):
        return (
            "the index's model cannot read this query; "
            'ask in the language of the documents, or search by words with the mode "keyword"'
        )
    return str(error)


def why_nothing(index: Index, where: Where | None) -> str | None:
    """Return a sentence on why nothing was found, where the reason is an empty index or a misspelt value."""
    return index.suggest(where) if len(index) else "the index is empty; add documents with `semsearch index PATH`"


@contextmanager
def warnings_to_clients() -> Iterator[None]:
    """Let `collected_warnings` work in every thread. `warnings.catch_warnings` alone is not safe among threads."""
    show = warnings.showwarning

    def deliver(message: Warning | str, category: type[Warning], *details: Any, **more: Any) -> None:
        if not issubclass(category, SemsearchWarning):
            show(message, category, *details, **more)
        elif str(message) not in (collected := _request_warnings.get([])):
            collected.append(str(message))

    with warnings.catch_warnings(action="always", category=SemsearchWarning):
        warnings.showwarning = deliver
        yield


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Yield a list that gathers the library's warnings in this thread."""
    collected: list[str] = []
    with _request_warnings.set(collected):
        yield collected
