"""A Postgres connection that does not wait for ever.

A proxy or a firewall can stop forwarding while it still acknowledges packets, which defeats TCP
keepalives. A fixed time limit would end migrations, backups and lock waits too. So a connection
that has heard nothing for a while opens a second one, and asks whether its statement is running.
"""

import os
import re
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict

CONNECT_SECONDS = 5
_QUIET_SECONDS = 5
_QUIET_SECONDS_WHEN_STOPPING = 3
_FAILED_CHECKS = 2

# A session that waits for its client has either not got the statement or cannot send the answer.
_IS_RUNNING = """
    select from pg_stat_activity
    where application_name = %s and wait_event_type is distinct from 'Client'
"""
_TERMINATE = "select pg_terminate_backend(pid) from pg_stat_activity where application_name = %s"

_Result = TypeVar("_Result")


class TimedConnection(psycopg.Connection[tuple[Any, ...]]):
    name: str
    """Its `application_name`, which is unique. Unlike a process id, it passes a pooler."""
    time_limit: float | None
    """If set, it gives up after this many seconds of silence, without checking the statement."""
    _url: str
    _is_stopping: Callable[[], bool]

    @classmethod
    def connect(  # type: ignore[override]
        cls,
        conninfo: str = "",
        *,
        time_limit: float | None = None,
        is_stopping: Callable[[], bool] = lambda: False,
        **options: Any,
    ) -> Self:
        """While `is_stopping`, it waits only a few seconds for any answer."""
        given = conninfo_to_dict(conninfo).get("application_name") or ""
        # Postgres would cut a longer name, and escape any other character.
        name = re.sub(r"[^ -~]", "?", f"deskhand-{secrets.token_hex(6)} {given}")[:63].strip()
        options = {"connect_timeout": CONNECT_SECONDS, "prepare_threshold": None, **options}
        connection = super().connect(conninfo, application_name=name, **options)
        connection.name, connection.time_limit = name, time_limit
        connection._url, connection._is_stopping = conninfo, is_stopping
        return connection

    def wait(self, gen: PQGen[_Result], *arguments: Any, **options: Any) -> _Result:
        """psycopg does all its waiting on an open connection here."""
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[_Result]) -> PQGen[_Result]:
        """psycopg resumes it whenever the socket is ready, and ten times a second otherwise."""
        heard_at = checked_at = time.monotonic()
        failed_checks = 0
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                now = time.monotonic()
                if ready:
                    heard_at, checked_at, failed_checks = now, now, 0
                elif limit := self._fixed_limit():
                    if now - heard_at > limit:
                        raise self._give_up(now - heard_at)
                elif now - checked_at > _QUIET_SECONDS:
                    is_last = failed_checks + 1 == _FAILED_CHECKS
                    if self._is_running(or_terminate=is_last):
                        failed_checks = 0
                    elif is_last:
                        raise self._give_up(time.monotonic() - heard_at)
                    else:
                        failed_checks += 1
                    checked_at = time.monotonic()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: _Result = end.value
            return result

    def _fixed_limit(self) -> float | None:
        return _QUIET_SECONDS_WHEN_STOPPING if self._is_stopping() else self.time_limit

    def _is_running(self, *, or_terminate: bool) -> bool:
        """Whether the statement runs. Terminating frees locks that a retry would wait for."""
        options: dict[str, Any] = {"autocommit": True, "time_limit": _QUIET_SECONDS}
        with suppress(psycopg.Error), TimedConnection.connect(self._url, **options) as second:
            if second.execute(_IS_RUNNING, [self.name]).rowcount:
                return True
            if or_terminate:
                second.execute(_TERMINATE, [self.name])
        return False

    def _give_up(self, seconds: float) -> psycopg.OperationalError:
        """Ends the socket under libpq, which then treats the connection as any other lost one."""
        with suppress(OSError), socket.socket(fileno=os.dup(self.pgconn.socket)) as duplicate:
            duplicate.shutdown(socket.SHUT_RDWR)
        with suppress(psycopg.OperationalError):
            self.pgconn.consume_input()
        return psycopg.OperationalError(f"no answer for {seconds:.0f} s")
