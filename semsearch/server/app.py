"""The HTTP app: the routes and the page, behind the guard."""

import mimetypes
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from semsearch.index import Index
from semsearch.server.guard import Access, Guard
from semsearch.server.problems import PROBLEMS, report_problems
from semsearch.server.routes.embeddings import embeddings_router
from semsearch.server.routes.reading import reading_router
from semsearch.server.routes.searching import search_router
from semsearch.server.routes.topics import topics_router
from semsearch.server.routes.writing import writing_router

_PAGE = Path(__file__).with_name("page")
_NO_TELEMETRY = dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False)


def create_app(index: Index, access: Access) -> FastAPI:
    """Return the app that serves an index."""
    app: FastAPI = FastAPIOffline(
        title="semsearch",
        version=version("semsearch"),
        redoc_url=None,
        responses=PROBLEMS,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry=_NO_TELEMETRY,
    )
    app.add_middleware(Guard, access=access)
    report_problems(app)
    # The guard checks the token. This only tells the docs page to ask for it.
    documented = [Depends(HTTPBearer(auto_error=False))] if access.token else []
    for router in (
        search_router(index, access.reranker),
        reading_router(index, writable=access.writable),
        topics_router(index),
        writing_router(index, writable=access.writable),
        embeddings_router(index),
    ):
        app.include_router(router, dependencies=documented)

    @app.get("/health", tags=["Read"])
    async def health() -> dict[str, str]:
        """Tell whether the server is up."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers refuse to run
    app.mount("/page", StaticFiles(directory=_PAGE))
    return app
