"""A Postgres and a Kafka of the run's own, which can crash and come back at the same address."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from deploy.kafka import local_broker
from deskhand.store.private.server import PrivateServer
from tests.support.desk import eventually


class Postgres:
    def __init__(self, folder):
        self._folder, self._running = folder, ExitStack()
        # The server takes a new socket folder at each start, and a socket's path must be short.
        self._link = Path(tempfile.mkdtemp(dir="/tmp"), "socket")
        self.start()

    def start(self):
        url = self._running.enter_context(PrivateServer(self._folder).running())
        self._link.symlink_to(conninfo_to_dict(url)["host"])
        self.url = make_conninfo(url, host=str(self._link))

    def crash(self):
        """SIGQUIT writes no checkpoint, so the next start recovers from the write-ahead log."""
        status = self._folder / "data" / "postmaster.pid"
        os.kill(int(status.read_text().split()[0]), signal.SIGQUIT)
        eventually(lambda: not status.exists())
        self._running.close()
        shutil.rmtree(self._link.resolve(), ignore_errors=True)
        self._link.unlink()

    def close(self):
        self._running.close()
        shutil.rmtree(self._link.parent)


class Kafka:
    def __init__(self, folder):
        self._folder, self._port = folder, local_broker.free_port()
        self.address, self.is_up = f"127.0.0.1:{self._port}", False
        folder.mkdir()
        self.start()

    def start(self):
        log = self._folder / "start.log"
        command = [sys.executable, local_broker.__file__, self._folder, "--port", str(self._port)]
        with log.open("w") as output:
            self._process = subprocess.Popen(command, stderr=output, start_new_session=True)
        eventually(lambda: "is up" in log.read_text() or self._process.poll() is not None, 600)
        assert self._process.poll() is None, log.read_text()
        self.is_up = True

    def crash(self):
        self.is_up = False
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def close(self):
        if self._process.poll() is None:
            self.crash()
