"""A Postgres server for one workspace, running only while some command uses it.

Each user of the server holds a shared lock on one file. Whoever can lock that file exclusively
knows that nobody is left, and stops the server. A watcher process does the same for a command
that was killed. Run as a module, this file is that watcher.
"""

import errno
import fcntl
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

from deskhand.domain.errors import UnavailableError
from deskhand.domain.util.cache_folder import cache_folder
from deskhand.store.private.conda import ensure_installed
from deskhand.store.private.system_user import system_user

_PACKAGES = ("postgresql 18.*", "pgvector >=0.8")
_ADVICE = "Set DESKHAND_DATABASE_URL to use a server of your own."
_TIMEOUT_SECONDS = 120
_USER = "deskhand-postgres"
_SOCKET = ".s.PGSQL.5432"
_FATAL = re.compile(r"(?:.*?\] (?:FATAL|PANIC)|initdb: error): +(.+)")
_WAL_SEGMENT_BYTES = 16 * 2**20

log = logging.getLogger(__name__)


class PrivateServer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._data = folder / "data"
        self._log = folder / "server.log"
        self._sockets: Path | None = None

    @contextmanager
    def running(self) -> Iterator[str]:
        """Gives the server's address, and stops it afterwards unless others still use it."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("users", "control", "server"):
            (self._folder / f"{name}.lock").touch()
        try:
            with self._lock("users", fcntl.LOCK_SH):
                with self._lock("control", fcntl.LOCK_EX):
                    if not self._data.exists():
                        self._initialise(_install())
                yield self.url()
        finally:
            self.stop_if_unused()

    def url(self) -> str:
        """Call inside `running`. It restarts the server, at a new address, if that has died."""
        if not (self._sockets and _is_listening(self._sockets)):
            try:
                with self._lock("control", fcntl.LOCK_EX):
                    self._sockets = self._find_or_start()
            except OSError as error:
                raise self._failure(f"{error.strerror}: {error.filename}") from error
        return f"postgresql://deskhand@/postgres?host={quote(str(self._sockets))}"

    def stop_if_unused(self) -> bool:
        try:
            with self._lock("users", fcntl.LOCK_EX | fcntl.LOCK_NB):
                self._stop()
        except BlockingIOError:
            return False
        return True

    def watch(self, sockets: Path) -> None:
        """Stops the server once unused. It creates no file, as the workspace may be deleted."""
        with suppress(FileNotFoundError):
            while self._is_up():
                time.sleep(1)
                if self.stop_if_unused():
                    break
        if not _is_listening(sockets):
            shutil.rmtree(sockets, ignore_errors=True)

    @contextmanager
    def _lock(self, name: str, mode: int) -> Iterator[None]:
        with (self._folder / f"{name}.lock").open("r+") as file:
            fcntl.flock(file, mode)
            yield

    def _is_up(self) -> bool:
        """The server inherits this lock, so unlike a process id it cannot outlive a reboot."""
        try:
            with self._lock("server", fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True

    def _status(self) -> list[str]:
        """The lines of postmaster.pid: the process id first, the socket fifth, the state last."""
        try:
            return (self._data / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return []

    def _is_ready(self) -> bool:
        return any(line.strip() == "ready" for line in self._status()[7:])

    def _find_or_start(self) -> Path:
        if self._is_up() and self._wait_until_ready():
            if _is_listening(sockets := Path(self._status()[4])):
                return sockets
            # It is on its way down, or whatever cleans /tmp has removed its socket.
            self._stop()
            if self._is_up():
                raise self._failure("the last one has yet to end")
        if self._sockets:
            log.warning("The private Postgres has stopped (%s). Starting it.", self._last_error())
        return self._start()

    def _start(self) -> Path:
        programs = _install()
        _give_to_server_user(self._data)
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        # A socket's path is limited to about 100 bytes, so it cannot live in the workspace.
        sockets = Path(tempfile.mkdtemp(prefix="deskhand-", dir="/tmp"))
        _give_to_server_user(sockets)
        options = ["-D", _path_for_server(self._data), "-k", str(sockets), "-h", ""]
        # An error's details and statement may quote a customer, and erasure cannot reach the log.
        options += ["--log_error_verbosity=terse", "--log_min_error_statement=panic"]
        command = [str(programs / "postgres"), *options]
        with (self._folder / "server.lock").open("a") as alive, self._log.open("w") as output:
            fcntl.flock(alive, fcntl.LOCK_EX)
            subprocess.Popen(command, pass_fds=[alive.fileno()], **_as_server(self._data, output))
            watcher = [sys.executable, "-P", "-m", __name__, self._folder.resolve(), sockets]
            subprocess.Popen(list(map(str, watcher)), **_detached(output))
        if not self._wait_until_ready():
            raise self._failure(self._last_error())
        return sockets

    def _initialise(self, programs: Path) -> None:
        new_data = self._folder / "data.new"
        shutil.rmtree(new_data, ignore_errors=True)
        new_data.mkdir()
        _give_to_server_user(new_data)
        # Trust is safe here: there is no network listener, and the socket's folder is private.
        options = ["--username=deskhand", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        command = [str(programs / "initdb"), "-D", _path_for_server(new_data), *options]
        with self._log.open("w") as output:
            if subprocess.run(command, check=False, **_as_server(new_data, output)).returncode:
                raise self._failure(self._last_error())
        new_data.rename(self._data)

    def _wait_until_ready(self) -> bool:
        """False if the server ends instead."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._is_up():
            if self._is_ready():
                return True
            if time.monotonic() > deadline:
                raise self._failure(f"it was not ready after {_TIMEOUT_SECONDS} s")
            time.sleep(0.01)
        return False

    def _stop(self) -> None:
        if not self._is_up() or len(status := self._status()) < 5:
            return
        # After a crash, its children hold the lock until they notice.
        with suppress(ProcessLookupError):
            os.kill(int(status[0]), signal.SIGINT)
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while self._is_up() and time.monotonic() < deadline:
            time.sleep(0.01)
        shutil.rmtree(status[4], ignore_errors=True)

    def _last_error(self) -> str:
        # On a full disk it cannot write its log either.
        if shutil.disk_usage(self._folder).free < _WAL_SEGMENT_BYTES:
            return "the disk is full"
        with self._log.open(errors="replace") as lines:
            errors = [found[1] for line in deque(lines, 10) if (found := _FATAL.match(line))]
        return errors[-1] if errors else "it logged no error"

    def _failure(self, cause: str) -> UnavailableError:
        return UnavailableError(
            f"The private Postgres server did not start ({cause}); its log is {self._log}. "
            f"{_ADVICE}"
        )


def _is_listening(sockets: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        # Any other error, such as a full backlog, comes from a server that is there.
        return probe.connect_ex(str(sockets / _SOCKET)) not in (errno.ENOENT, errno.ECONNREFUSED)


def _is_root() -> bool:
    return os.geteuid() == 0


def _install() -> Path:
    """Postgres refuses to run as root, and other users cannot read root's cache."""
    base = Path("/var/cache/deskhand") if _is_root() else cache_folder()
    previous = os.umask(0o022)
    try:
        return ensure_installed(_PACKAGES, base / "postgres-18", _ADVICE)
    finally:
        os.umask(previous)


def _give_to_server_user(folder: Path) -> None:
    """Gives the folder to the server's user alone, as Postgres demands, even after a copy."""
    folder.chmod(0o700)
    account = system_user(_USER, _ADVICE) if _is_root() else None
    if account and folder.stat().st_uid != account.pw_uid:
        for path in [*folder.rglob("*"), folder]:
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def _path_for_server(data: Path) -> str:
    """A path that the server can follow, though the folders above the data are closed to it."""
    inherited = Path("/proc/self/cwd")
    return str(inherited if _is_root() and inherited.exists() else data.resolve())


def _detached(output: IO[str]) -> dict[str, Any]:
    # A session of its own, so that Ctrl-C in one command does not stop a server that others use.
    return {
        "stdin": subprocess.DEVNULL,
        "stdout": output,
        "stderr": output,
        "start_new_session": True,
    }


def _as_server(data: Path, output: IO[str]) -> dict[str, Any]:
    options = {**_detached(output), "cwd": data, "env": {"PATH": os.defpath, "LC_ALL": "C"}}
    if _is_root():
        account = system_user(_USER, _ADVICE)
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return options


if __name__ == "__main__":
    PrivateServer(Path(sys.argv[1])).watch(Path(sys.argv[2]))
