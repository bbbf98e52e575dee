"""The routes that describe an index, and list its documents and fields."""

from collections.abc import Iterable
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from semsearch.errors import InputError, no_document
from semsearch.index import Index
from semsearch.server.messages import collected_warnings, why_nothing
from semsearch.server.options import MAX_QUERY_CHARACTERS
from semsearch.server.routes.bodies import MAX_LISTED, Body, Filter, Matches, Suggestion, Warnings, example
from semsearch.text.analyzer import Analyzer
from semsearch.types import Document, FieldSummary

MAX_LISTED_CHARACTERS = 64_000_000
MAX_MATCHES = 2000
MAX_OCCURRENCES = 20


class Revision(BaseModel):
    revision: str = Field(description="It changes whenever the documents do.")
    documents: int
    encoded: float


class ListDocuments(Body):
    model_config = example(limit=3, characters=200)

    where: Filter = None
    ids: list[str] | None = Field(None, max_length=MAX_LISTED, description="In place of a filter, and in this order.")
    offset: int = Field(0, ge=0, lt=2**53)
    limit: int | None = Field(None, ge=0, le=MAX_LISTED, description="By default 20, or all of `ids`.")
    characters: int | None = Field(None, ge=0, description="Give only this much of each text.")
    query: str | None = Field(None, max_length=MAX_QUERY_CHARACTERS, description="Mark these words in each text.")


class Place(BaseModel):
    path: str
    line: int | None


class ListedDocument(BaseModel):
    id: str
    text: str
    length: int = Field(description="The number of characters in the whole text.")
    metadata: dict[str, Any]
    occurrences: list[Place] = Field(description=f"The first {MAX_OCCURRENCES} places where it occurs in files.")
    matches: Matches = None


class Listing(BaseModel):
    documents: list[ListedDocument]
    total: int = Field(description="The number of documents on all the pages together.")
    suggestion: Suggestion
    warnings: Warnings


class CountFields(Body):
    model_config = example(limit=5)

    names: list[str] | None = Field(None, max_length=MAX_LISTED, description="The fields. By default, all.")
    where: Filter = None
    limit: int = Field(20, ge=0, le=MAX_LISTED, description="How many of each field's most common values to give.")


class Fields(BaseModel):
    fields: list[FieldSummary]
    warnings: Warnings


def reading_router(index: Index, *, writable: bool) -> APIRouter:
    """Return the routes that read documents without ranking them."""
    router = APIRouter(tags=["Read"])

    @router.get("/info")
    def info() -> dict[str, Any]:
        """Describe the index."""
        return index.info().flat() | {"writable": writable}

    @router.get("/revision")
    def revision() -> Revision:
        """Tell whether the index has changed. This is cheap enough to poll."""
        status, documents = index.status(), len(index)
        return Revision(revision=status.revision or str(documents), documents=documents, encoded=status.encoded)

    @router.get("/documents/{id:path}")
    def get(id: str) -> Document:
        """Get one document, by an id from `/search` or `/list`."""
        if (document := index.get(id)) is None:
            raise no_document(id)
        return document

    @router.post("/list")
    def list_documents(body: ListDocuments) -> Listing:
        """List the documents that match a filter, oldest first, or those that have these ids."""
        with collected_warnings() as warnings:
            documents, total = _page(index, body)
        suggestion = None if total else why_nothing(index, body.where)
        return Listing(documents=documents, total=total, suggestion=suggestion, warnings=warnings)

    @router.post("/fields")
    def count_fields(body: CountFields) -> Fields:
        """Count the values of metadata fields, among the documents that match a filter."""
        names = None if body.names is None else list(dict.fromkeys(body.names))
        with collected_warnings() as warnings:
            summaries = index.fields(names, where=body.where, limit=body.limit)
        return Fields(fields=summaries, warnings=warnings)

    return router


def _page(index: Index, body: ListDocuments) -> tuple[list[ListedDocument], int]:
    """Return the documents that a request asks for, and their number on all the pages."""
    if body.ids is None:
        documents = index.documents(
            where=body.where, offset=body.offset, limit=20 if body.limit is None else body.limit
        )
        return _marked(_listed(index, documents, body.characters), body.query, index), index.count(where=body.where)
    if body.where is not None:
        raise InputError("give ids or a filter, not both")
    listed = _listed(index, filter(None, map(index.get, dict.fromkeys(body.ids))), body.characters)
    return _marked(listed[body.offset :][: body.limit], body.query, index), len(listed)


def _listed(index: Index, documents: Iterable[Document], characters: int | None) -> list[ListedDocument]:
    listed, size = [], 0
    for document in documents:
        id, text = str(document.id), document.text[:characters]
        if (size := size + len(text)) > MAX_LISTED_CHARACTERS:
            raise InputError(
                f"these documents have over {MAX_LISTED_CHARACTERS:,} characters; lower the limit, or set characters"
            )
        places = [Place(path=path, line=line) for path, line in index.occurrences(id)[:MAX_OCCURRENCES]]
        metadata = dict(document.metadata)
        listed.append(
            ListedDocument(id=id, text=text, length=len(document.text), metadata=metadata, occurrences=places)
        )
    return listed


def _marked(documents: list[ListedDocument], words: str | None, index: Index) -> list[ListedDocument]:
    if words is not None:
        analyzer = Analyzer(index.status().language)
        query = analyzer.query(words)
        for document in documents:
            document.matches = analyzer.matches(query, document.text)[:MAX_MATCHES]
    return documents
