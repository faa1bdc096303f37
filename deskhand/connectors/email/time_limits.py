"""Puts one time limit on a whole answer. A socket's own timeout is for each read."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def time_limit(link: socket.socket, seconds: float) -> Iterator[None]:
    """When time is up it ends the connection, which wakes the reader, and raises TimeoutError."""
    is_up = threading.Event()

    def hang_up() -> None:
        is_up.set()
        with suppress(OSError):
            duplicate.shutdown(socket.SHUT_RDWR)

    # A duplicate stays valid when the library closes its socket, or wraps it in TLS.
    with socket.socket(fileno=os.dup(link.fileno())) as duplicate:
        timer = threading.Timer(seconds, hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
            if is_up.is_set():
                raise TimeoutError
