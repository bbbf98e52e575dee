"""The routes that add, update and delete documents."""

from dataclasses import asdict
from typing import Any

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, Field

from semsearch._utils.validation import checked_row
from semsearch.errors import no_document
from semsearch.index import Index
from semsearch.server.routes.bodies import EXAMPLE_ID, MAX_BATCH, Body, Filter, example
from semsearch.types import Document


class NewDocument(Body):
    text: str
    id: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)


class Add(Body):
    model_config = example(documents=[{"id": EXAMPLE_ID, "text": "A cheetah runs."}])

    documents: list[NewDocument | str] = Field(max_length=MAX_BATCH)
    vectors: list[list[float]] | None = Field(None, description="A ready vector for each document.")


class Added(BaseModel):
    ids: list[str]
    added: int
    updated: int
    unchanged: int
    unreadable: list[str]
    notices: list[str]


class Selection(Body):
    """The documents that have one of the ids, or that match the filter. With both, they must satisfy both."""

    model_config = example(ids=[EXAMPLE_ID])

    ids: list[str] | None = Field(None, max_length=MAX_BATCH)
    where: Filter = None


class Update(Selection):
    model_config = example(ids=[EXAMPLE_ID], metadata={"reviewed": True})

    metadata: dict[str, Any] = Field(description="The fields to set. A null removes its field, and the others stay.")


class Updated(BaseModel):
    updated: int


class Deleted(BaseModel):
    deleted: int


def writing_router(index: Index, *, writable: bool) -> APIRouter:
    """Return the routes that write. A read-only server refuses them, and leaves them out of /docs."""

    async def require_writable() -> None:
        if not writable:
            raise HTTPException(403, "this server is read-only; start it with --writable")

    router = APIRouter(tags=["Write"], dependencies=[Depends(require_writable)], include_in_schema=writable)

    @router.post("/documents")
    def add(body: Add) -> Added:
        """Store documents, replacing those with the same ids. All are stored, or none."""
        documents = [given if isinstance(given, str) else Document(**dict(given)) for given in body.documents]
        report = index.add(documents, body.vectors)
        return Added(ids=[checked_row(document).id for document in documents], **asdict(report))

    @router.post("/update")
    def update(body: Update) -> Updated:
        """Change the metadata of documents, with no encoding. The changes survive later syncs."""
        return Updated(updated=index.update(body.ids, where=body.where, metadata=body.metadata))

    @router.delete("/documents/{id:path}")
    def delete(id: str) -> Deleted:
        """Delete one document."""
        if not index.delete([id]):
            raise no_document(id)
        return Deleted(deleted=1)

    @router.post("/delete")
    def delete_many(body: Selection) -> Deleted:
        """Delete documents by id or by filter."""
        return Deleted(deleted=index.delete(body.ids, where=body.where))

    return router
