"""One document as one line of JSON: what `export` writes and `index` reads."""

import json
from typing import Any

from semsearch.errors import InputError
from semsearch.records import Document, Vectors

_OWN_KEYS = ("id", "text", "metadata", "vector")


def format_record(document: Document, vector: Vectors | None) -> str:
    record: dict[str, Any] = {"id": document.id, "text": document.text, "metadata": document.metadata}
    if vector is not None:
        record["vector"] = [round(value, 8) for value in vector.tolist()]
    return json.dumps(record)


def parse_record(line: str) -> tuple[str | Document, Any]:
    """A document and its vector, if it has one. Keys may be in any letter case; further ones are metadata."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON ({error}); write one object a line") from None
    if isinstance(record, str):
        return record, None
    if not isinstance(record, dict):
        raise InputError(f'expected an object such as {{"text": "..."}}, not {line:.40}')
    keys = ", ".join(record)
    id, text, metadata, vector = (_pop(record, name) for name in _OWN_KEYS)
    if text is None:
        raise InputError(f'there is no "text" among the keys {keys:.200}; give the text under that name')
    if not isinstance(metadata, dict):
        metadata = {} if metadata is None else {"metadata": metadata}
    if clashes := [name for name in record if metadata.get(name, record[name]) != record[name]]:
        raise InputError(f'"{clashes[0]}" has one value inside "metadata" and another outside; keep one')
    return Document(text, str(id) if type(id) is int else id, record | metadata), vector


def _pop(record: dict[str, Any], name: str) -> Any:
    spelling = name if name in record else next((key for key in record if key.strip().lower() == name), name)
    return record.pop(spelling, None)
