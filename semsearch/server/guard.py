"""What every request must pass: its host, its origin, its token, its size, and room in the queue."""

import asyncio
import hmac
import ipaddress
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 8_000_000
MAX_IN_FLIGHT = 256
BODY_SECONDS = 60
_OPEN_PATHS = ("/", "/health", "/docs", "/openapi.json")  # these show nothing of the index
_OPEN_FOLDERS = ("/page/", "/static-offline-docs/")
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'self'"
_DOCS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


@dataclass(frozen=True)
class Access:
    token: str | None = None
    writable: bool = False
    hosts: Collection[str] = ()  # names besides localhost that the server may be reached by


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access
        self._hosts = {"localhost", *(host.lower() for host in access.hosts)}
        self._in_flight = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                policy = _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                added = [(b"content-security-policy", policy.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", []), *added]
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
        if is_foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and path != "/"):
            return problem(403, "other sites may not use this server; call it from your own back end")
        if self._access.token and not _is_open(path):
            scheme, _, token = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(token.encode(), self._access.token.encode()):
                return problem(401, "send the server's token as a bearer token", {"WWW-Authenticate": "Bearer"})
        if float(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return _too_large()
        if self._in_flight >= MAX_IN_FLIGHT and not _is_open(path):
            return problem(429, f"{MAX_IN_FLIGHT} requests are waiting already; try again soon", {"Retry-After": "1"})
        return None


def problem(status: int, detail: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="backslashreplace").decode()}, status, headers)


def is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ipaddress.ip_address(host).is_loopback)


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
    """The body, or the refusal of one that is too large or too slow, whatever its header claimed."""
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
