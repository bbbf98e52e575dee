"""Reads and makes the rows that describe the documents: their source files, and the fields of their metadata."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from semsearch.store.milvus.collection import Collection
from semsearch.store.milvus.filtering import Field
from semsearch.store.milvus.schema import FORMAT_VERSION, MOST_BYTES, Entity, Part, entity, key_of, number_of
from semsearch.store.protocol import KnownSource

_USUAL_BYTES = MOST_BYTES // 8


def holder_of(path: str | None) -> int:
    """Return the number that stands for a source, or with None for a call of add."""
    return number_of("source", path)


def paths_by_holder(paths: Iterable[str]) -> dict[int, str]:
    """Return these paths by their numbers."""
    return {holder_of(path): path for path in paths}


class SourcePaths:
    """The paths of the sources by their numbers. A number is a digest of its path, so what was read stays true."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._paths: dict[int, str] = {}

    def of(self, holders: Iterable[int]) -> Mapping[int, str]:
        """Return a mapping that has the paths of these holders."""
        if set(holders) - self._paths.keys() - {holder_of(None)}:
            self._paths = paths_by_holder(read_sources(self._collection))
        return self._paths


def source_key(path: str) -> str:
    """Return the key of a source's row."""
    return key_of("source", path)


def source_row(path: str, source: KnownSource) -> Entity:
    """Return a source's row."""
    body = [path, source.options, source.signature, source.documents, FORMAT_VERSION]
    return entity(source_key(path), Part.SOURCE, body=json.dumps(body))


def field_rows(fields: Iterable[Field]) -> list[Entity]:
    """Return a row for each field."""
    bodies = ([field.name, field.kind, field.width] for field in fields)
    return [entity(key_of("field", *body), Part.FIELD, body=json.dumps(body)) for body in bodies]


def read_sources(collection: Collection, paths: Iterable[str] | None = None) -> dict[str, KnownSource]:
    """Return these sources, or all. One of format 1 has no signature, so that the next sync records its lines."""
    if paths is None:
        bodies = _bodies(collection, Part.SOURCE)
    else:
        bodies = [json.loads(row["body"]) for row in collection.get(list(map(source_key, paths)), ["body"]).values()]
    return {
        path: KnownSource(options, signature if version else None, documents)
        for path, options, signature, documents, *version in bodies
    }


def read_fields(collection: Collection) -> set[Field]:
    """Return every field that a document has ever had."""
    return {Field(name, kind, width) for name, kind, width in _bodies(collection, Part.FIELD)}


def _bodies(collection: Collection, part: Part) -> list[Any]:
    pages = collection.scan(f"part == {part}", ["body"], _USUAL_BYTES)
    return [json.loads(row["body"]) for page in pages for row in page]
