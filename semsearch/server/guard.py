"""Checks every request's host, origin, token and size, and that the queue has room for it."""

import asyncio
import hmac
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from semsearch.server.problems import problem

MAX_BODY_BYTES = 8_000_000
MAX_IN_FLIGHT = 256
BODY_SECONDS = 60
_PAGES = ("/", "/docs")  # other sites may link to these
_OPEN_PATHS = (*_PAGES, "/health", "/openapi.json")  # these show nothing of the index, and need no token
_OPEN_FOLDERS = ("/page/", "/static-offline-docs/")
_BASE_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'self'"
)
_POLICY = f"{_BASE_POLICY}; require-trusted-types-for 'script'"
_DOCS_POLICY = f"{_BASE_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


@dataclass(frozen=True)
class Access:
    """What clients must show, and what they may do.

    Attributes:
        token: The bearer token that they must send.
        writable: Whether they may add, update and delete documents.
        hosts: The names besides localhost that they may reach the server by.
        reranker: The only cross-encoder that they may use, or None for the default one.
    """

    token: str | None = None
    writable: bool = False
    hosts: Collection[str] = ()
    reranker: str | None = None


class Guard:
    """ASGI middleware that refuses a request before any route sees it, and adds safety headers to each response."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._hosts = {"localhost", *(host.lower() for host in access.hosts)}
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *_added_headers(scope["path"])]
            await send(message)

        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            return await refusal(scope, receive, send_safely)
        if _is_open(scope["path"]):  # it reads no body, and a stranger must not fill the queue with it
            return await self._app(scope, receive, send_safely)
        self._in_flight += 1
        try:
            if isinstance(body := await _body(receive), JSONResponse):
                return await body(scope, receive, send_safely)
            messages: list[Message] = [{"type": "http.request", "body": body}]

            async def replay() -> Message:
                return messages.pop() if messages else await receive()

            return await self._app(scope, replay, send_safely)
        finally:
            self._in_flight -= 1

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # Another site can point a name of its own at this server, but never a bare address.
        if name not in self._hosts and not (is_loopback(name) or (self._access.token and _is_address(name))):
            return problem(400, "this server does not go by that host name; start it with --allow-host NAME")
        is_foreign = headers.get("origin", f"://{host}").lower().partition("://")[2] != host
        if is_foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and path not in _PAGES):
            return problem(403, "other sites may not use this server; call it from your own back end")
        if self._access.token and not _is_open(path):
            scheme, _, token = headers.get("authorization", "").partition(" ")
            is_right = hmac.compare_digest(token.strip().encode(), self._access.token.encode())
            if scheme.lower() != "bearer" or not is_right:
                return problem(401, "send the server's token as a bearer token", {"WWW-Authenticate": "Bearer"})
        if float(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _too_large()
        if self._in_flight >= MAX_IN_FLIGHT and not _is_open(path):
            return problem(429, f"{MAX_IN_FLIGHT} requests are waiting already; try again soon", {"Retry-After": "1"})
        return None


def is_loopback(host: str) -> bool:
    """Return whether only this machine can reach a host."""
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


def _added_headers(path: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"content-security-policy", (_DOCS_POLICY if path == "/docs" else _POLICY).encode()),
        (b"x-content-type-options", b"nosniff"),
        (b"cache-control", b"no-cache"),  # or an upgrade would mix the page's old and new modules
    ]


def _is_open(path: str) -> bool:
    return path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _too_large() -> JSONResponse:
    return problem(413, f"the body is over {MAX_BODY_BYTES // 10**6} MB; send it in parts")


async def _body(receive: Receive) -> bytes | JSONResponse:
    """Return the body, or the refusal of one that is too large or too slow, whatever its header claimed."""
    body = bytearray()
    message: Message = {"more_body": True}
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while message.get("more_body") and len(body) <= MAX_BODY_BYTES:
                message = await receive()
                body += message.get("body", b"")
    except TimeoutError:
        return problem(408, f"the body took over {BODY_SECONDS} seconds to arrive; send it in parts")
    return bytes(body) if len(body) <= MAX_BODY_BYTES else _too_large()
