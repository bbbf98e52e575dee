"""Runs the HTTP server until it is told to stop."""

import signal
import socket
from collections.abc import Callable
from dataclasses import replace

import uvicorn

from semsearch.errors import InputError
from semsearch.index import Index
from semsearch.server.app import create_app
from semsearch.server.guard import Access, is_loopback

_SHORTEST_TOKEN = 16
_SHUTDOWN_SECONDS = 30


def check_access(host: str, access: Access) -> None:
    if access.token is None and not is_loopback(host):
        raise InputError(f'other machines could reach the address "{host}"; set a token in SEMSEARCH_TOKEN')
    if access.token is not None and not (len(access.token) >= _SHORTEST_TOKEN and access.token.isascii()):
        raise InputError(f"the token is too easy to guess; use {_SHORTEST_TOKEN} or more ASCII characters")


def serve(index: Index, host: str, port: int, access: Access, on_ready: Callable[[str], None]) -> None:
    """Return after SIGINT or SIGTERM, once the requests under way have their answers."""
    check_access(host, access)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}); choose another --port") from error
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if index.info().model:
            index.search("warm up")
        app = create_app(index, replace(access, hosts=[*access.hosts, host]))
        settings = {"log_level": "error", "ws": "none", "timeout_graceful_shutdown": _SHUTDOWN_SECONDS}
        server = uvicorn.Server(uvicorn.Config(app, **settings))  # type: ignore[arg-type]
        for stop in (signal.SIGINT, signal.SIGTERM):  # uvicorn passes the signal on to these when it has stopped
            signal.signal(stop, server.handle_exit)
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        server.run([listener])
