"""Validates what callers pass in, and turns a document into the row that is stored."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple, cast, get_args

import numpy as np

from semsearch.errors import InputError
from semsearch.types import Document, Mode, Precision

MAX_TEXT_CHARACTERS = 16_000_000
MAX_METADATA_CHARACTERS = 1_000_000
MAX_ID_CHARACTERS = 4096
MAX_NESTING = 32

_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Row(NamedTuple):
    """A validated document with its id, and where it came from."""

    id: str
    text: str
    metadata: dict[str, Any]
    metadata_json: str
    source: str | None  # the path of its file, or None for a call of add
    line: int | None = None
    overrides: Mapping[str, Any] | None = None  # laid over the metadata, as when a document is copied


def checked_row(
    document: str | Document,
    source: str | None = None,
    *,
    line: int | None = None,
    overrides: Mapping[str, Any] | None = None,
) -> Row:
    """Validate a document. One without an id gets a digest of its text and metadata."""
    if isinstance(document, str):
        check_text(document, "its text")
        return Row(_id_from(document), document, {}, "{}", source, line, overrides)
    if not isinstance(document, Document):
        raise InputError(f"it must be a string or a Document, not {type(document).__name__}")
    check_text(document.text, "its text")
    if not isinstance(document.metadata, dict | Mapping):
        raise InputError(f"its metadata must be a dictionary, not {type(document.metadata).__name__}")
    metadata = to_jsonable(document.metadata)
    metadata_json = metadata_to_json(metadata, "its metadata")
    if document.id is not None:
        return Row(checked_id(document.id), document.text, metadata, metadata_json, source, line, overrides)
    content = f"{document.text}\0{json.dumps(metadata, sort_keys=True)}" if metadata else document.text
    return Row(_id_from(content), document.text, metadata, metadata_json, source, line, overrides)


def checked_changes(changes: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the fields that an update sets, and return them in JSON's types."""
    if not isinstance(changes, Mapping) or not changes:
        raise InputError(f'the changes must be a dictionary such as {{"reviewed": True}}, not {changes!r:.60}')
    values: dict[str, Any] = to_jsonable(changes)
    metadata_to_json(values, "the new metadata")
    return values


def metadata_to_json(metadata: Mapping[str, Any], what: str) -> str:
    """Return metadata as it is stored, or raise if that is too long."""
    metadata_json = _to_json(metadata)
    check_text(metadata_json, what, MAX_METADATA_CHARACTERS)
    return metadata_json


def checked_id(id: str) -> str:
    """Validate an id, and return it."""
    check_text(id, "an id", MAX_ID_CHARACTERS)
    if not id:
        raise InputError("an id cannot be empty; leave it out to get one from the content")
    return id


def check_text(text: object, what: str, limit: int = MAX_TEXT_CHARACTERS) -> None:
    """Raise unless the value is valid Unicode within the limit. `what` names it in the message."""
    if not isinstance(text, str):
        raise InputError(f"{what} must be a string, not the {type(text).__name__} {text!r:.40}")
    if len(text) > limit:
        raise InputError(f"{what} has more than {limit:,} characters; split or shorten it")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(f"{what} is not valid Unicode at character {error.start}; decode it again") from None


def check_count(value: object, what: str, least: int = 1) -> None:
    """Raise unless the value is a whole number of at least `least`."""
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < least:
        raise InputError(f"{what} is {value!r}; give a whole number, {least} or more")


def to_jsonable(value: Any, depth: int = 0) -> Any:
    """Return the value in JSON's types. Dates become ISO strings."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int or kind is float:
        if not -1e308 < value < 1e308:
            raise InputError(f"{'NaN' if value != value else 'infinity'} is not a JSON number; use None")
        return value
    if depth >= MAX_NESTING:
        raise InputError(f"values are nested more than {MAX_NESTING} deep; flatten them")
    if kind is dict or isinstance(value, Mapping):
        for name in value:
            if not isinstance(name, str):
                raise InputError(f"the field name {name!r} must be a string")
        return {name: to_jsonable(item, depth + 1) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_jsonable(item, depth + 1) for item in value]
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufU":
        return to_jsonable(value.tolist(), depth + 1)
    raise InputError(f"the {kind.__name__} {value!r:.40} is not a JSON value or a date; convert it to one")


def _id_from(content: str) -> str:
    return hashlib.blake2b(content.encode(), digest_size=10).hexdigest()


def check_options(precision: str, device: str) -> None:
    """Raise unless the precision and the device are known, and go together."""
    if precision not in get_args(Precision.__value__):
        raise InputError(f'unknown precision "{precision}"; use one of {", ".join(get_args(Precision.__value__))}')
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", device):
        raise InputError(f'unknown device "{device}"; use auto, cpu, cuda, cuda:N or mps')
    if precision == "int8" and device not in ("auto", "cpu"):
        raise InputError(f'int8 runs on the CPU, not on "{device}"; leave out the precision or the device')


def check_mode(mode: Any) -> Mode:
    """Validate a search mode, and return it."""
    if mode not in get_args(Mode.__value__):
        raise InputError(f"unknown mode {mode!r}; use one of {', '.join(get_args(Mode.__value__))}")
    return cast(Mode, mode)


def as_list(given: Any) -> list[Any]:
    """Return one name or path, or several, as a list. A mapping or a table is refused: it would give its keys."""
    if isinstance(given, str | os.PathLike):
        return [given]
    if isinstance(given, Mapping | bytes) or not isinstance(given, Iterable) or hasattr(given, "columns"):
        raise InputError(f"expected a string or a list, not the {type(given).__name__} {given!r:.40}")
    return list(given)
