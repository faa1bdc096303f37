"""A TCP proxy on loopback that can go silent, as a connection does behind a failed firewall.

A silent connection stays open and is still acknowledged, so TCP keepalives notice nothing.
"""

import socket
import threading
from contextlib import suppress

from psycopg.conninfo import conninfo_to_dict, make_conninfo


class Proxy:
    def __init__(self, target, port=0):
        """`target` is a host and a port, or the path of a Unix socket."""
        self._target, self._lock = target, threading.Lock()
        self._is_silent, self._links = False, set()
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        _start(self._accept)

    def go_silent(self, *, new_connections=True):
        """The open connections never carry another byte. Nor do new ones, until `recover`."""
        with self._lock:
            self._is_silent = new_connections
            for link in self._links:
                link.is_silent = True

    def recover(self):
        """New connections work again. Those that went silent stay so, and open at both ends."""
        self._is_silent = False

    def stop_listening(self):
        """New connections are refused. The open ones stay as they are."""
        _close(self._listener)

    def close(self):
        self.stop_listening()
        with self._lock:
            for link in self._links:
                link.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                _start(self._serve, self._listener.accept()[0])

    def _serve(self, client):
        is_unix = isinstance(self._target, str)
        server = socket.socket(socket.AF_UNIX if is_unix else socket.AF_INET)
        for each in [client] if is_unix else [client, server]:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            link = _Link(client, server, self._is_silent)
            self._links.add(link)
        with suppress(OSError):
            if not link.is_silent:
                server.connect(self._target)
                _start(link.forward, server, client)
            link.forward(client, server)
        if not link.is_silent:
            with self._lock:
                self._links.discard(link)
            link.close()


class PostgresProxy(Proxy):
    """In front of the server that `url` names. Its own `url` leads there through the proxy."""

    def __init__(self, url, listen_on=0):
        parts = conninfo_to_dict(url)
        host, port = parts["host"], int(parts.get("port", 5432))
        super().__init__(
            f"{host}/.s.PGSQL.{port}" if host.startswith("/") else (host, port), listen_on
        )
        self.url = make_conninfo(url, host="127.0.0.1", port=self.port)


class _Link:
    def __init__(self, client, server, is_silent):
        self._ends, self.is_silent = (client, server), is_silent

    def forward(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not self.is_silent:
                    sink.sendall(data)
        if not self.is_silent:
            self.close()

    def close(self):
        for each in self._ends:
            _close(each)


def _close(end):
    # Closing alone would not wake a thread that waits on it.
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()


def _start(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()
