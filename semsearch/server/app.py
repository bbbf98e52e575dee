"""The HTTP routes."""

import asyncio
import base64
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from semsearch._utils.validation import checked_row
from semsearch.errors import InputError, NotFoundError, SemsearchError, StorageError, no_document
from semsearch.index import Index
from semsearch.server import bodies
from semsearch.server.batching import Batcher
from semsearch.server.guard import Access, Guard, problem
from semsearch.types import Document, Vectors

_PAGE = Path(__file__).with_name("page")
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)
_PROBLEMS: Any = {status: {"model": bodies.Problem} for status in (400, 401, 403, 404, 413, 422, 429, 503)}
_MAP_POINTS = 2000
_POINT_CHARACTERS = 200


def create_app(index: Index, access: Access) -> FastAPI:
    app: FastAPI = FastAPIOffline(
        title="semsearch",
        version=version("semsearch"),
        redoc_url=None,
        responses=_PROBLEMS,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=_NO_TELEMETRY,
    )
    app.add_middleware(Guard, access=access)
    app.add_exception_handler(SemsearchError, _expected_failure)
    app.add_exception_handler(RequestValidationError, _invalid_request)
    # The guard checks the token. This only tells the docs page to ask for it.
    documented = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    for router in (_searching(index), _documents(index, access), _embedding(index)):
        app.include_router(router, dependencies=documented)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    app.mount("/page", StaticFiles(directory=_PAGE))
    return app


def _searching(index: Index) -> APIRouter:
    router, batcher = APIRouter(), Batcher()

    @router.post("/search")
    async def search(body: bodies.Search) -> bodies.Hits:
        """The best hits for a text, a vector or a stored document."""
        if sum(given is not None for given in (body.query, body.vector, body.like)) != 1:
            raise InputError("give one of query, vector and like")
        if body.rerank and body.k > bodies.MAX_RERANKED:
            raise InputError(f"k is {body.k}; with reranking, ask for {bodies.MAX_RERANKED} hits or fewer")
        options: dict[str, Any] = body.model_dump(exclude={"query", "vector", "like", "where"}) | {"where": body.where}
        if body.like is not None:
            return bodies.Hits(hits=await asyncio.to_thread(index.search_like, body.like, **options))
        key, query = (repr(options), body.query is None), body.vector if body.query is None else body.query
        return bodies.Hits(hits=await batcher.submit(key, partial(index.search_many, **options), query))

    @router.get("/search")
    async def search_by_address(request: Annotated[bodies.SearchAddress, Query()]) -> bodies.Hits:
        """The same, for a text."""
        return await search(bodies.Search(query=request.q, **request.model_dump(exclude={"q"})))

    @router.get("/clusters")
    async def clusters() -> list[bodies.MapCluster]:
        """The topics, with a sample of their documents placed on a plane."""
        found: list[bodies.MapCluster] = await batcher.submit("map", lambda asks: [_map(index)] * len(asks), None)
        return found

    return router


def _documents(index: Index, access: Access) -> APIRouter:
    router = APIRouter()

    async def may_write() -> None:
        if not access.writable:
            raise HTTPException(403, "this server is read-only; start it with --writable")

    @router.get("/info")
    def info() -> dict[str, Any]:
        return index.info().flat() | {"writable": access.writable}

    @router.get("/documents/{id:path}")
    def get(id: str) -> Document:
        if (document := index.get(id)) is None:
            raise no_document(id)
        return document

    @router.post("/documents", dependencies=[Depends(may_write)])
    def add(body: bodies.Add) -> bodies.Added:
        """Store documents, replacing those with the same ids. All are stored, or none."""
        documents = [given if isinstance(given, str) else Document(**dict(given)) for given in body.documents]
        report = index.add(documents)
        return bodies.Added(ids=[checked_row(document).id for document in documents], **asdict(report))

    @router.delete("/documents/{id:path}", dependencies=[Depends(may_write)])
    def delete(id: str) -> bodies.Deleted:
        if not index.delete([id]):
            raise no_document(id)
        return bodies.Deleted(deleted=1)

    @router.post("/delete", dependencies=[Depends(may_write)])
    def delete_many(body: bodies.Delete) -> bodies.Deleted:
        return bodies.Deleted(deleted=index.delete(body.ids, where=body.where))

    return router


def _embedding(index: Index) -> APIRouter:
    router, batcher = APIRouter(), Batcher()

    def embed_together(role: Any, inputs: Sequence[list[str]]) -> list[tuple[str, Vectors, int]]:
        encoder = index.encoder()
        vectors = encoder.encode_whole([text for texts in inputs for text in texts], role)
        parts = np.split(vectors, np.cumsum([len(texts) for texts in inputs])[:-1])
        return [(encoder.model.name, part, encoder.count_tokens(t)) for part, t in zip(parts, inputs, strict=True)]

    @router.post("/v1/embeddings")
    async def embeddings(body: bodies.Embed) -> dict[str, Any]:
        """Unit vectors from the index's model, in the form of OpenAI's API."""
        texts = [body.input] if isinstance(body.input, str) else body.input
        model, vectors, tokens = await batcher.submit(body.input_type, partial(embed_together, body.input_type), texts)
        if body.dimensions not in (None, vectors.shape[1]):
            raise InputError(f"dimensions is {body.dimensions}, but the model gives {vectors.shape[1]}; leave it out")
        if body.encoding_format == "base64":
            rows = [base64.b64encode(vector.astype("<f4").tobytes()).decode() for vector in vectors]
        else:
            rows = vectors.tolist()
        data = [{"object": "embedding", "index": number, "embedding": row} for number, row in enumerate(rows)]
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return {"object": "list", "data": data, "model": model, "usage": usage}

    return router


def _map(index: Index) -> list[bodies.MapCluster]:
    clusters = []
    for cluster in index.cluster(sample=_MAP_POINTS):
        points = [
            bodies.Point(id=id, text=cluster.texts[id][:_POINT_CHARACTERS], x=x, y=y)
            for id, (x, y) in cluster.points.items()
        ]
        clusters.append(bodies.MapCluster(label=cluster.label, size=cluster.size, points=points))
    return clusters


def _expected_failure(request: Request, error: Exception) -> JSONResponse:
    status = 404 if isinstance(error, NotFoundError) else 503 if isinstance(error, StorageError) else 422
    return problem(status, str(error))


def _invalid_request(request: Request, error: Any) -> JSONResponse:
    """Unlike FastAPI's own, this does not echo the input, which may be huge or not valid JSON."""
    faults = (f"{'.'.join(map(str, fault['loc'])):.100}: {fault['msg']}" for fault in error.errors()[:3])
    return problem(422, "; ".join(faults))
