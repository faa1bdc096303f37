"""The sample shop on a Postgres of its own, run through the commands of any release. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from deskhand.store.private.server import PrivateServer

ROOT = Path(__file__).resolve().parents[1]

_MAIN = ("-c", "from deskhand.cli.main import main; main()")
_NUMBERS = count(100_000)
# A deadline is hours away, but a held reply is due in seconds.
_IS_BUSY = """
    select exists (select from {pending} where due_at < now() + interval '1 minute')
        or exists (select from questions where vector is null)
        or not exists (
            select from followers where name = 'insights' and (xact, seq) >= (
                select xact, seq from events where topic = 'actions.delivered'
                order by xact desc, seq desc limit 1))
"""


@dataclass(frozen=True)
class Shop:
    code: Path
    folder: Path
    url: str

    def run(self, *arguments: str | Path) -> None:
        if self._start(_MAIN, *arguments).wait():
            raise SystemExit(self._log.read_text())

    @contextmanager
    def worker(self, program: Sequence[str] = _MAIN) -> Iterator["subprocess.Popen[bytes]"]:
        with self._start(program, "run") as process:
            try:
                yield process
            finally:
                process.terminate()

    def tickets(self, how_many: int) -> list[dict[str, Any]]:
        """The shop's own, over and over, under new ids."""
        lines = (self.folder / "tickets.jsonl").read_text("utf-8").splitlines()
        return [
            json.loads(line) | {"id": f"T-{next(_NUMBERS)}"}
            for line in islice(cycle(lines), how_many)
        ]

    def publish(self, how_many: int) -> None:
        file = self.folder.parent / "tickets.jsonl"
        file.write_text("".join(json.dumps(each) + "\n" for each in self.tickets(how_many)))
        self.run("publish", file)

    def wait_until_idle(self, worker: "subprocess.Popen[bytes]") -> None:
        """Until the stages and the insights have caught up."""
        # The first release marks them in the log itself.
        pending = (
            "pending_events" if self.code == ROOT else "(select * from events where pending) e"
        )
        while self.query(_IS_BUSY.format(pending=pending)) == [(True,)]:
            if worker.poll() is not None:
                raise SystemExit(self._log.read_text())
            time.sleep(1)
        if self.query("select from events where topic = 'dead-letters' limit 1"):
            raise SystemExit("A ticket became a dead letter.")

    def query(self, text: str, values: Any = None) -> list[tuple[Any, ...]]:
        options = "-c search_path=deskhand,public"
        with psycopg.connect(self.url, autocommit=True, options=options) as connection:
            cursor = connection.execute(text.encode(), values)
            return cursor.fetchall() if cursor.description else []

    def copy(self, name: str) -> "Shop":
        """Another database on the same server."""
        with psycopg.connect(self.url, dbname="template1", autocommit=True) as connection:
            original = conninfo_to_dict(self.url)["dbname"]
            connection.execute(f"create database {name} template {original}".encode())
        return replace(self, url=make_conninfo(self.url, dbname=name))

    def stop_autovacuum(self) -> None:
        self.query("alter system set autovacuum = off")
        self.query("select pg_reload_conf()")

    def wal_bytes(self) -> int:
        return int(self.query("select pg_current_wal_lsn() - '0/0'")[0][0])

    def postgres_seconds(self) -> float:
        """The processor time of all the server's processes, whether or not they have ended."""
        [(pid,)] = self.query("select pid from pg_stat_activity where backend_type = 'walwriter'")
        return processor_seconds(int(_status(pid)[1]))

    @property
    def _log(self) -> Path:
        return self.folder.parent / "log"

    def _start(self, program: Sequence[str], *arguments: str | Path) -> "subprocess.Popen[bytes]":
        variables = {k: v for k, v in os.environ.items() if k != "DESKHAND_KAFKA"} | {
            "PYTHONPATH": str(self.code),
            "DESKHAND_WORKSPACE": str(self.folder),
            "DESKHAND_DATABASE_URL": self.url,
        }
        with self._log.open("a") as log:
            command = [sys.executable, *program, *arguments]
            return subprocess.Popen(
                command, env=variables, cwd=self.folder.parent, stdout=log, stderr=log
            )


@contextmanager
def open_shop(commit: str | None = None) -> Iterator[Shop]:
    """With that commit's code and sample, or else with the working tree's."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        code = scratch / "code" if commit else ROOT
        if commit:
            code.mkdir()
            archive = subprocess.check_output(["git", "archive", commit, "deskhand"], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=archive, cwd=code, check=True)
        with PrivateServer(scratch / "postgres").running() as url:
            shop = Shop(code, scratch / "workspace", url)
            shop.run("init", shop.folder, "--sample")
            shop.run("docs", "add", shop.folder / "docs")
            for kind in ("records", "logs"):
                shop.run(kind, "add", *sorted((shop.folder / kind).iterdir()))
            yield shop


def processor_seconds(pid: int) -> float:
    """Its own, and its children's."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        own = sum(map(int, _status(pid)[11:15])) / os.sysconf("SC_CLK_TCK")
    except (FileNotFoundError, ProcessLookupError):
        return 0
    return own + sum(processor_seconds(int(each)) for each in children)


def _status(pid: int) -> list[str]:
    """The fields of proc_pid_stat(5), from the third on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
