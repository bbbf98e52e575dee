"""The one form in which the HTTP server reports a failure."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from semsearch.errors import InputError, NotFoundError, SemsearchError, StorageError
from semsearch.server.messages import error_message


class Problem(BaseModel):
    detail: str = Field(description="What went wrong, and what to do about it.")
    kind: str = Field(description="The library's error, such as InputError, or else the name of the status.")


PROBLEMS: Any = {status: {"model": Problem} for status in (400, 401, 403, 404, 413, 422, 429, 503)}


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, kind: type[Exception] | None = None
) -> JSONResponse:
    """Return a failure's response."""
    name = kind.__name__ if kind else HTTPStatus(status).phrase.replace(" ", "")
    return JSONResponse({"detail": detail.encode(errors="backslashreplace").decode(), "kind": name}, status, headers)


def report_problems(app: FastAPI) -> None:
    """Make the app answer each expected failure with a `Problem`."""

    @app.exception_handler(SemsearchError)
    async def library_error(request: Request, error: SemsearchError) -> JSONResponse:
        status = 404 if isinstance(error, NotFoundError) else 503 if isinstance(error, StorageError) else 422
        return problem(status, error_message(error), kind=type(error))

    @app.exception_handler(RequestValidationError)
    async def invalid_request(request: Request, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own handler echoes the input, which may be huge or not valid JSON.
        faults = (f"{'.'.join(map(str, fault['loc'])):.100}: {fault['msg']}" for fault in error.errors()[:3])
        return problem(422, "; ".join(faults), kind=InputError)

    @app.exception_handler(HTTPException)
    async def refusal(request: Request, error: HTTPException) -> JSONResponse:
        return problem(error.status_code, error.detail, error.headers)
