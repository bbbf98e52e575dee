"""Runs the HTTP server until it is told to stop."""

import signal
import socket
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from semsearch.errors import InputError, UnreadableQueryError
from semsearch.index import Index
from semsearch.server.app import create_app
from semsearch.server.background import Background, Log
from semsearch.server.guard import Access, is_loopback
from semsearch.server.messages import warnings_to_clients

_SHORTEST_TOKEN = 16
_SHUTDOWN_SECONDS = 30
_MAX_HEAD_BYTES = 1 << 20  # the longest query, percent-encoded, must fit in a URL
_POLLED_PATHS = ("/health", "/revision")


def check_access(host: str, access: Access) -> None:
    """Raise unless the token is good enough for this address."""
    if access.token is None and not is_loopback(host):
        raise InputError(f'other machines could reach the address "{host}"; set a token in SEMSEARCH_TOKEN')
    if access.token is not None and not (len(access.token) >= _SHORTEST_TOKEN and access.token.isascii()):
        raise InputError(f"the token is too easy to guess; use {_SHORTEST_TOKEN} or more ASCII characters")


def serve(
    index: Index, host: str, port: int, access: Access, *, watch: bool, on_ready: Callable[[str], None], log: Log
) -> None:
    """Serve an index. Return after SIGINT or SIGTERM, once the requests under way have their answers."""
    check_access(host, access)
    with _listen(host, port) as listener, warnings_to_clients(), Background(log) as background:
        if watch:
            background.watch(index)
        _warm_up(index)
        app = _pausing(create_app(index, replace(access, hosts=[*access.hosts, host])), background)
        config = uvicorn.Config(
            app,
            log_level="error",
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
        )
        server = uvicorn.Server(config)
        for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn passes the signal on to these when it has stopped
            signal.signal(stop, server.handle_exit)
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        background.encode_while_idle(index.finish_encoding)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); choose another --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(index: Index) -> None:
    """Load the model now, so that a missing one stops the server and the first request is quick."""
    info = index.info()
    if info.model:
        index.encoder().encode("warm up", role="query")
        if info.encoded == 1:  # or the search might first encode all the rest
            with suppress(UnreadableQueryError):
                index.search("warm up")


def _pausing(app: ASGIApp, background: Background) -> ASGIApp:
    async def pausing(scope: Scope, receive: Receive, send: Send) -> None:
        is_work = scope["type"] == "http" and scope["path"] not in _POLLED_PATHS
        with background.paused() if is_work else nullcontext():
            await app(scope, receive, send)

    return pausing
