"""A worker's start beside release 0.1.0's, and its memory with 81,000 docs.

python benchmarks/speed_docs.py DATA [start] [docs]

The docs' vectors are random, since neither figure depends on their values. A ticket's nearest
docs by meaning are then spread evenly, which is the worst case for the worker's cache.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psycopg
from rig import CORPORA, LONG, Rig, Worker

from deskhand.app.database import database_url
from deskhand.app.settings import Environment
from deskhand.cli.doc_indexing import add_docs
from deskhand.domain.models import DEFAULT_ENTAILMENT
from deskhand.domain.tickets import Ticket
from deskhand.ingestion.readers.options import ReadOptions

_RELEASE = "768d8e5"
_ROOT = Path(__file__).parents[1]
_STARTS, _TICKETS, _DOCS, _TENANTS = 5, 400, 81_000, 100

_MAIN = "from deskhand.cli.main import main; main()"
_WITH_RANDOM_VECTORS = f"""
import numpy as np
try:
    from deskhand.inference.onnx.encoder import OnnxEncoder
except ImportError:
    from deskhand.inference.encoder import OnnxEncoder
chance = np.random.default_rng(0)
def random_vectors(self, texts, advance=None):
    vectors = chance.standard_normal((len(texts), 384), dtype=np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
OnnxEncoder.encode_many = OnnxEncoder.encode_documents = random_vectors
{_MAIN}
"""
_VERDICTS = """
    select count(*) from deskhand.events
    where topic in ('actions.verified', 'actions.review', 'actions.blocked')
"""
# Each tenant gets whole runs of the corpus, so that it has no doc twice while it is small.
_SPREAD_COPIES = """
    insert into documents (tenant, id, version, origin, audience, info, text, passages, views,
        vectors, indexed_with, added_in, index_entry, entry_format)
    select 'T-' || place * %(tenants)s / %(docs)s, id, version, origin, audience,
        jsonb_set(info::jsonb, '{id}', to_jsonb(id))::json, text, passages, views,
        vectors, indexed_with, 1, index_entry, entry_format
    from (
        select id || '/' || n as id, version, origin, audience, info, text, passages, views,
            vectors, indexed_with, index_entry, entry_format,
            row_number() over (order by n, seq) - 1 as place
        from documents, generate_series(0, %(docs)s / (select count(*) from documents)) as n
    ) as copies
    where place < %(docs)s
"""
_ADD_TENANTS = """
    insert into tenants (tenant, docs_revision, approvals_revision)
    select 'T-' || n, 1, 0 from generate_series(0, %(tenants)s - 1) as n
"""


@dataclass(frozen=True)
class Installation:
    """One version of the code, with a workspace and a database that it made itself."""

    code: Path
    folder: Path
    url: str

    def start(self, *words: object, program: str = _MAIN) -> "subprocess.Popen[bytes]":
        own = {"PYTHONPATH": str(self.code), "DESKHAND_DATABASE_URL": self.url}
        others = {name: v for name, v in os.environ.items() if not name.startswith("DESKHAND_K")}
        with (self.folder / "log").open("a") as log:
            return subprocess.Popen(
                [sys.executable, "-c", program, *map(str, words)],
                cwd=self.folder,
                env=others | own | {"DESKHAND_WORKSPACE": str(self.folder)},
                stdout=log,
                stderr=log,
            )

    def run(self, *words: object, program: str = _MAIN) -> None:
        if self.start(*words, program=program).wait():
            raise SystemExit(f"`deskhand {words[0]}` failed. See {self.folder / 'log'}.")

    def first_action(self, text: str) -> tuple[float, float]:
        """The seconds from `deskhand run` to the verdict on a waiting ticket, and its CPU time."""
        waiting = self.folder / "waiting.jsonl"
        waiting.write_text(json.dumps({"id": uuid.uuid4().hex, "text": text}))
        self.run("publish", waiting)
        with psycopg.connect(self.url, autocommit=True) as connection, ExitStack() as stack:
            connection.execute("set deskhand.reach = 'service'")
            before, start = connection.execute(_VERDICTS).fetchone(), time.perf_counter()
            worker = self.start("run")
            stack.callback(worker.wait)
            stack.callback(worker.terminate)
            while connection.execute(_VERDICTS).fetchone() == before:
                if worker.poll() is not None:
                    raise SystemExit(f"The worker has stopped. See {self.folder / 'log'}.")
                time.sleep(0.02)
            return time.perf_counter() - start, _processor_seconds(worker.pid)


@contextmanager
def installed(code: Path, folder: Path, data: Path) -> Iterator[Installation]:
    """The folder is kept between runs, with the docs indexed and the intent model trained."""
    (folder / "ws").mkdir(parents=True, exist_ok=True)
    with database_url(Environment(workspace=folder, database_url=None, kafka=None)) as url:
        own = Installation(code, folder / "ws", url)
        if not (ready := folder / "ready").exists():
            (own.folder / "deskhand.toml").touch()
            corpora = (data / each for each in CORPORA)
            own.run("docs", "add", "--audience", "public", *corpora, program=_WITH_RANDOM_VECTORS)
            own.run("train", data / "banking77/train.csv")
            ready.touch()
        yield own


def released_code(folder: Path) -> Path:
    if not (folder / "deskhand").exists():
        folder.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", _RELEASE, "deskhand"], cwd=_ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    return folder


def start_up(rig: Rig) -> None:
    """The two take turns, since a shared machine's speed drifts. The first turn is not counted."""
    folder = rig.folder / "synthetic"
    with (
        installed(released_code(folder / "code"), folder / "old", rig.data) as old,
        installed(_ROOT, folder / "new", rig.data) as new,
    ):
        tickets = rig.tickets(LONG, _STARTS + 1)
        turns = [[each.first_action(ticket.text) for each in (old, new)] for ticket in tickets][1:]
    for at, title in enumerate(("by the clock", "in the worker's processor time")):
        before, now = (median(turn[side][at] for turn in turns) for side in (0, 1))
        print(
            f"Start to first action, {title}: {now:.1f} s, against {before:.1f} s for {_RELEASE}:"
            f" {now / before:.2f}x",
            flush=True,
        )


def memory_with_many_docs(rig: Rig) -> None:
    with installed(_ROOT, rig.folder / "synthetic" / "new", rig.data) as new:
        own = Rig(rig.data, new.folder, new.url)
        for tenants in (1, _TENANTS):
            _measure_memory(own, tenants)


def _measure_memory(rig: Rig, tenants: int) -> None:
    with rig.copy() as app:
        with app.database.as_service() as connection:
            for statement in (_SPREAD_COPIES, _ADD_TENANTS):
                connection.execute(statement, {"docs": _DOCS, "tenants": tenants})
            connection.execute("delete from documents where tenant = 'default'")
        with psycopg.connect(str(app.environment.database_url), autocommit=True) as connection:
            connection.execute("vacuum analyze")
        tickets = [
            each.model_copy(update={"tenant": f"T-{number % tenants}"})
            for number, each in enumerate(rig.tickets(LONG, _TICKETS))
        ]
        with rig.worker(app) as worker:
            _load_entailment_model(worker)
            seconds = worker.seconds_for(tickets)
            figures = (worker.megabytes(each) for each in ("VmHWM", "VmRSS", "RssFile"))
            print(
                f"{_DOCS:,} docs in {tenants} tenant(s), {_TICKETS} tickets in {seconds:.0f} s:"
                " {:.0f} MB at the peak; {:.0f} MB now, of which mapped files are {:.0f}".format(
                    *figures
                ),
                flush=True,
            )


def _load_entailment_model(worker: Worker) -> None:
    """A worker loads it when two docs first seem to disagree, which random vectors put off."""
    with TemporaryDirectory() as name:
        for word in ("can", "cannot"):
            text = f"# Pausing {word}\n\nYou {word} pause your subscription."
            (Path(name) / f"{word}.md").write_text(text)
        add_docs(worker.app, [Path(name)], ReadOptions(tenant="conflict"), "public")
    worker.seconds_for([Ticket(id="C-1", tenant="conflict", text="Can I pause my subscription?")])
    if Path(DEFAULT_ENTAILMENT).name not in Path(f"/proc/{worker.process.pid}/maps").read_text():
        raise SystemExit("The worker has not loaded the entailment model.")


def _processor_seconds(pid: int) -> float:
    """Linux only."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    parts = {"start": start_up, "docs": memory_with_many_docs}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default both")
    parser.add_argument("--workspace", type=Path, default=_ROOT / ".deskhand" / "speed")
    given = parser.parse_args()
    if unknown := set(given.parts) - parts.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for name in given.parts or parts:
        # Neither part uses the database of the other benchmarks, whose docs take long to embed.
        parts[name](Rig(given.data.resolve(), given.workspace.resolve(), template=""))


if __name__ == "__main__":
    main()
