"""Serves /healthz, /readyz and /metrics, on a port apart from the helpdesk's."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from deskhand.domain.errors import InputError

STALLED_AFTER_SECONDS = 600
"""Longer than a batch can take with a slow language model, or a server can take to restart."""

ProbeResponse = tuple[HTTPStatus, bytes]


@dataclass
class Health:
    stop: threading.Event
    is_database_up: Callable[[], bool]
    is_started: bool = False
    _last_active: dict[str, float] = field(default_factory=dict)

    def record_activity(self, stage: str) -> None:
        self._last_active[stage] = time.monotonic()

    def alive(self) -> ProbeResponse:
        since = time.monotonic() - STALLED_AFTER_SECONDS
        stalled = [stage for stage, at in list(self._last_active.items()) if at < since]
        return _response(f"stalled: {', '.join(stalled)}" if stalled else None)

    def ready(self) -> ProbeResponse:
        if self.stop.is_set() or not self.is_started:
            return _response("stopping" if self.stop.is_set() else "starting")
        return _response(None if self.is_database_up() else "Postgres does not answer")


def _response(problem: str | None) -> ProbeResponse:
    status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
    return status, f"{problem or 'ok'}\n".encode()


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def __init__(self, routes: dict[str, Callable[[], ProbeResponse]], *arguments: Any) -> None:
        self._routes = routes
        # A probe may hang up once it has the status, which would put a traceback in the log.
        with suppress(ConnectionError):
            super().__init__(*arguments)

    def do_GET(self) -> None:
        route = self._routes.get(self.path.partition("?")[0])
        status, body = route() if route else (HTTPStatus.NOT_FOUND, b"")
        self.send_response(status)
        self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """Probes come every few seconds, and would drown the log."""


class _Ipv6Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6


@contextmanager
def serve_probes(
    host: str, port: int, health: Health, registry: CollectorRegistry
) -> Iterator[None]:
    routes: dict[str, Callable[[], ProbeResponse]] = {
        "/healthz": health.alive,
        "/readyz": health.ready,
        "/metrics": lambda: (HTTPStatus.OK, generate_latest(registry)),
    }
    server_class = _Ipv6Server if ":" in host else ThreadingHTTPServer
    try:
        server = server_class((host, port), partial(_Handler, routes))
    except OSError as error:
        raise InputError(
            f"DESKHAND_MONITOR: cannot listen on {host}, port {port}: {error.strerror}."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
