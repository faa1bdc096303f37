"""Real workers, each on a fresh copy of one database, and the tickets that they are given."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from deskhand.app.bootstrap import App, open_app
from deskhand.app.database import database_url
from deskhand.app.settings import Environment
from deskhand.cli.commands.evaluate import read_labelled_tickets
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.output import Problems
from deskhand.domain.events import AnyEvent
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.events import ticket_event
from deskhand.ingestion.readers.labelled import Labelled
from deskhand.ingestion.readers.options import ReadOptions

DESKHAND = str(Path(sys.executable).with_name("deskhand"))
CORPORA = ("techqa/docs.jsonl", "cloud-docs/docs.jsonl")
LONG, SHORT = "techqa/questions.jsonl", "banking77/test.csv"

_WARM_UP = 40
_POLL_SECONDS = 0.05
_BUSY = """
    select exists (select from pending_events where topic = any(%s))
        or (select count(*) from events where seq > %s and topic = 'actions.proposed') < %s
"""
_DEAD_LETTER = "select body #>> '{data,reason}' from events where topic = 'dead-letters' limit 1"
_QUEUES = ["tickets", "intents", "contexts", "actions.proposed", "actions.verified"]
_NUMBERS = count()


@dataclass(frozen=True)
class Worker:
    app: App
    process: "subprocess.Popen[bytes]"
    send: Callable[[Sequence[AnyEvent]], object]
    start_seconds: float

    def events_for(self, tickets: Sequence[Ticket]) -> list[AnyEvent]:
        return [ticket_event(each, self.app.clock()) for each in tickets]

    def seconds_for(self, tickets: Sequence[Ticket]) -> float:
        """From sending the first until every action is stored, verified and, if due, delivered."""
        [(position,)] = self.query("select coalesce(max(seq), 0) from events")
        events, start = self.events_for(tickets), time.perf_counter()
        self.send(events)
        while self.query(_BUSY, _QUEUES, position, len(tickets)) == [(True,)]:
            if self.process.poll() is not None:
                raise SystemExit("The worker has stopped.")
            if letters := self.query(_DEAD_LETTER):
                raise SystemExit(f"A ticket became a dead letter: {letters[0][0]}")
            time.sleep(max(_POLL_SECONDS, (time.perf_counter() - start) / 100))
        return time.perf_counter() - start

    def query(self, text: Any, *values: object) -> list[tuple[Any, ...]]:
        with self.app.database.as_service() as connection:
            return connection.execute(text, values).fetchall()

    def megabytes(self, figure: str = "VmRSS") -> float:
        return megabytes_of(self.process.pid, figure)


@dataclass(frozen=True)
class Rig:
    data: Path
    folder: Path
    template: str

    def labelled(self, name: str) -> list[Labelled]:
        return read_labelled_tickets(self.data / name, ReadOptions(), Problems())

    def tickets(self, name: str, how_many: int) -> list[Ticket]:
        """Each ends in a reference of its own, so that no embedding can be reused."""
        numbers = [next(_NUMBERS) for _ in range(how_many)]
        return [
            Ticket(id=f"B-{number}", subject=each.subject, text=f"{each.text} ({number})")
            for number, (each, _) in zip(numbers, cycle(self.labelled(name)))
        ]

    @contextmanager
    def copy(self, kafka: str | None = None) -> Iterator[App]:
        name, original = f"run_{uuid.uuid4().hex[:12]}", conninfo_to_dict(self.template)["dbname"]
        url = make_conninfo(self.template, dbname=name)
        self._administer(f"create database {name} template {original}")
        try:
            settings = {"database_url": url, "kafka": kafka, "topic_prefix": f"{name}."}
            with open_app(
                Environment.model_validate({"workspace": self.folder, **settings})
            ) as app:
                yield app
        finally:
            self._administer(f"drop database {name} with (force)")

    @contextmanager
    def worker(self, app: App) -> Iterator[Worker]:
        """`deskhand run`, once it has loaded its models and handled a few tickets."""
        with NamedTemporaryFile("w+") as log, ExitStack() as stack:
            start = time.perf_counter()
            process = subprocess.Popen([DESKHAND, "run"], env=variables(app), stderr=log)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            while "Running" not in (log_text := Path(log.name).read_text()):
                if process.poll() is not None:
                    raise SystemExit(log_text)
                time.sleep(_POLL_SECONDS)
            started = time.perf_counter() - start
            send = stack.enter_context(app.broker.producer()).send if app.broker else None
            worker = Worker(app, process, send or app.stores.event_store.append, started)
            worker.seconds_for(self.tickets("wixqa/questions.jsonl", _WARM_UP))
            yield worker

    def _administer(self, command: str) -> None:
        with psycopg.connect(self.template, dbname="template1", autocommit=True) as connection:
            connection.execute(command.encode())


def megabytes_of(pid: int, figure: str) -> float:
    """Linux only. `VmRSS` is the memory in use, and `VmHWM` its peak."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{figure}:")[1].split()[0]) / 1024


def variables(app: App) -> dict[str, str]:
    names = ("workspace", "database_url", "kafka", "topic_prefix")
    own = {f"DESKHAND_{name.upper()}": str(getattr(app.environment, name) or "") for name in names}
    return {**os.environ, **own}


@contextmanager
def open_rig(data: Path, folder: Path) -> Iterator[Rig]:
    """The folder is kept between runs, with the docs indexed and the intent model trained."""
    if not (folder / "deskhand.toml").exists():
        create_workspace(folder, sample=False)
    environment = Environment(workspace=folder, database_url=None, kafka=None)
    with database_url(environment) as url:
        with open_app(environment) as app:
            corpora = [data / each for each in CORPORA]
            adding = [DESKHAND, "docs", "add", "--audience", "public", *map(str, corpora)]
            subprocess.check_output(adding, env=variables(app))
            if app.models.active("default").model is None:
                examples = data / "banking77/train.csv"
                subprocess.check_output([DESKHAND, "train", examples], env=variables(app))
        yield Rig(data, folder, url)
