"""The search options of GET, POST and MCP: derived from the library's, and limited to what a client may ask."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from semsearch._utils.validation import as_list
from semsearch.errors import InputError, NotFoundError
from semsearch.search.request import OPTIONS, Option

MAX_QUERY_CHARACTERS = 20_000
MAX_RERANKED = 100
MAX_PATTERNS = 100
MAXIMUMS = {"k": 1000, "offset": 10_000, "context": 20}

_Pattern = Annotated[str, Field(max_length=4096)]
_Patterns = Annotated[list[_Pattern], Field(max_length=MAX_PATTERNS)]
JSON_TYPES: Mapping[str, Any] = {
    "integer": int,
    "number": float,
    "flag": bool,
    "text": str,
    "texts": _Patterns | _Pattern,
    "filter": dict[str, Any] | str,
}
URL_TYPES = {**JSON_TYPES, "texts": _Patterns, "filter": list[str]}  # in a query string, a list is a repeated name


def option_fields(types: Mapping[str, Any], maximums: Mapping[str, int] = MAXIMUMS) -> dict[str, Any]:
    """Return each search option's annotation and default, as `pydantic.create_model` takes them."""
    return {option.name: _field(option, types, maximums.get(option.name, option.maximum)) for option in OPTIONS}


def _field(option: Option, types: Mapping[str, Any], maximum: float | None) -> tuple[Any, Any]:
    kind = Literal[option.choices] if option.choices else types[option.kind]
    details = Field(description=option.help, ge=option.minimum, le=maximum)
    default = list(option.default) if option.kind == "texts" else option.default
    return Annotated[kind | None if default is None else kind, details], default


def with_own_reranker(options: Mapping[str, Any], reranker: str | None) -> dict[str, Any]:
    """Return a client's options with the server's reranker. Any other would make it load what the client chose."""
    if options["reranker"] not in (None, reranker):
        raise InputError(
            "this server reranks only with the model that it was started with (--reranker); "
            "leave reranker out, and set rerank"
        )
    if not (options["rerank"] or options["reranker"]):
        return dict(options)
    if (depth := options["offset"] + options["k"]) > MAX_RERANKED:
        raise InputError(f"offset and k come to {depth:,}; with reranking, ask for {MAX_RERANKED} hits or fewer")
    return {**options, "rerank": True, "reranker": reranker}


def stored_paths(names: str | Sequence[str], roots: Collection[str], is_stored: Callable[[str], object]) -> list[str]:
    """Return the absolute form of a client's paths, each of which must have indexed files at or under it.

    A relative path may start in an indexed folder, with that folder's name, or in the server's working folder. The
    file system is never consulted, so that the answer tells nothing about files that the index lacks.
    """
    bases = [*roots, *map(os.path.dirname, roots), os.getcwd()]  # noqa: PTH109
    paths = []
    for name in as_list(names):
        candidates = dict.fromkeys(os.path.normpath(os.path.join(base, name)) for base in bases)  # noqa: PTH118
        if not name.strip() or (path := next(filter(is_stored, candidates), None)) is None:
            raise NotFoundError(f'the index has no file at or under "{name:.200}"; give a path as the hits show it')
        paths.append(path)
    return paths
