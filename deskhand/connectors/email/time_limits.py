"""Puts one time limit on a whole answer. A socket's own timeout is for each read."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def time_limit(sock: socket.socket, seconds: float) -> Iterator[None]:
    """When time is up it ends the connection, which wakes the reader, and raises TimeoutError."""
    expired = threading.Event()

    def disconnect() -> None:
        expired.set()
        with suppress(OSError):
            duplicate.shutdown(socket.SHUT_RDWR)

    # A duplicate stays valid when the library closes its socket, or wraps it in TLS.
    with socket.socket(fileno=os.dup(sock.fileno())) as duplicate:
        timer = threading.Timer(seconds, disconnect)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            if expired.is_set():
                raise TimeoutError
