"""A quiet tenant's delay beside another's flood, and what a worker costs while it is idle."""

import os
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

from rig import LONG, Rig, Worker

from deploy.kafka.local_broker import local_broker
from deskhand.app.bootstrap import App, open_app
from deskhand.app.database import database_url
from deskhand.app.settings import Environment
from deskhand.cli.commands.demo import load_sample
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.doc_indexing import add_docs
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.records import Record
from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Customer, Ticket
from deskhand.ingestion.readers.options import ReadOptions

_QUIET, _FLOOD, _CALLS, _SAMPLES = "quiet", 400, 6, 100
_MEAN_GAP_SECONDS = 0.5
_IDLE_SECONDS = 20
_QUESTIONS = (
    "How do I descale the kettle?",
    "How should I store my coffee beans?",
    "How many days do I have to return a grinder?",
    "Do you ship to Sweden?",
)
_NUMBERS = count()
_ANSWERED = "select count(*) from events where tenant = %s and topic = 'actions.proposed'"
_LAST_ACTION = """
    select thread_id, max(stored_at) from events
    where tenant = %s and thread_id = any(%s) and starts_with(topic, 'actions.') group by thread_id
"""
_HELD_CALLS = """
    select thread_id, body #>> '{data,action,id}' from events
    where topic = 'actions.review' and body #>> '{data,action,type}' = 'call'
"""
_UNFINISHED = """
    select count(*) from pending_events
    where tenant = %s and not starts_with(topic, 'timers.')
"""


class _HangingWorkflow(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.hanging: list[object] = []
        self.answer = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    server: _HangingWorkflow

    def do_POST(self) -> None:
        self.server.hanging.append(self)
        self.server.answer.wait()
        with suppress(ConnectionError):
            self.send_error(503)

    def log_message(self, format: str, *arguments: object) -> None:
        """Keeps the benchmark's output to its figures."""


def fairness(rig: Rig) -> None:
    """Both tenants have the sample shop's docs, so this leaves the rig's own workspace alone."""
    with tempfile.TemporaryDirectory() as name, _HangingWorkflow() as workflow:
        threading.Thread(target=workflow.serve_forever, daemon=True).start()
        with _shop(rig.data, Path(name) / "shop", workflow.server_port) as shop:
            _measure("Embedded", shop, None, workflow)
            (Path(name) / "kafka").mkdir()
            with local_broker(Path(name) / "kafka") as address:
                _measure("Kafka", shop, address, workflow)
        workflow.shutdown()


def _measure(title: str, rig: Rig, kafka: str | None, workflow: _HangingWorkflow) -> None:
    with rig.copy(kafka) as app, rig.worker(app) as worker:
        _delays(worker, len(_QUESTIONS))
        print(f"{title}: an idle worker uses {_idle_share(worker):.1%} of a core.", flush=True)
        alone = _delays(worker, _SAMPLES)
        workflow.hanging.clear()
        workflow.answer.clear()
        try:
            _start_calls(worker, workflow)
            with _flooding(rig, worker):
                beside = _delays(worker, _SAMPLES)
        finally:
            workflow.answer.set()
    (p50, p95), (busy_p50, busy_p95) = _percentiles(alone), _percentiles(beside)
    print(
        f"  A quiet tenant alone: p50 {p50:.2f} s, p95 {p95:.2f} s. Beside a flood and {_CALLS}"
        f" hanging calls: p50 {busy_p50:.2f} s, p95 {busy_p95:.2f} s, or {busy_p95 / p95:.1f}x."
        f" The slowest took {max(beside):.2f} s.",
        flush=True,
    )


def _percentiles(delays: list[float]) -> tuple[float, float]:
    cuts = statistics.quantiles(delays, n=20, method="inclusive")
    return cuts[9], cuts[18]


def _delays(worker: Worker, how_many: int) -> list[float]:
    """From sending each ticket, at random moments, until its last action is delivered or held."""
    rng, sent = random.Random(0), dict[str, datetime]()
    for at in range(how_many):
        number = next(_NUMBERS)
        text = f"{_QUESTIONS[at % len(_QUESTIONS)]} ({number})"
        events = worker.events_for([Ticket(id=f"Q-{number}", tenant=_QUIET, text=text)])
        sent[f"Q-{number}"] = datetime.now(UTC)
        worker.send(events)
        time.sleep(rng.expovariate(1 / _MEAN_GAP_SECONDS))
    while True:
        is_finished = worker.query(_UNFINISHED, _QUIET) == [(0,)]
        delivered = worker.query(_LAST_ACTION, _QUIET, list(sent))
        if is_finished and len(delivered) == how_many:
            return [(at - sent[id]).total_seconds() for id, at in delivered]
        _pause(worker)


def _start_calls(worker: Worker, workflow: _HangingWorkflow) -> None:
    customers = [Customer(id=f"H-{n}", verified=True) for n in range(_CALLS)]
    tickets = [
        Ticket(id=f"H-{n}", text="I was charged twice, please refund me.", customer=customer)
        for n, customer in enumerate(customers)
    ]
    worker.send(worker.events_for(tickets))
    give_up = time.monotonic() + 60
    while len(workflow.hanging) < _CALLS:
        for thread, id in worker.query(_HELD_CALLS):
            review = Review(ticket_id=thread, reviewer="ann", decision="approve", action_id=id)
            worker.app.publisher.review(review, origin=id)
        if time.monotonic() > give_up:
            raise SystemExit(f"Only {len(workflow.hanging)} of {_CALLS} calls are under way.")
        _pause(worker)


@contextmanager
def _flooding(rig: Rig, worker: Worker) -> Iterator[None]:
    """Keeps at least `_FLOOD` of the default tenant's tickets waiting."""
    done, tickets = threading.Event(), rig.tickets(LONG, 20 * _FLOOD)
    [(before,)] = worker.query(_ANSWERED, DEFAULT_TENANT)
    sent = answered = 0

    def top_up() -> None:
        nonlocal sent, answered
        answered = worker.query(_ANSWERED, DEFAULT_TENANT)[0][0] - before
        more = tickets[sent : answered + _FLOOD + _FLOOD // 4]
        worker.send(worker.events_for(more))
        sent += len(more)

    def keep_up() -> None:
        while not done.wait(1):
            top_up()

    top_up()
    thread, start = threading.Thread(target=keep_up), time.perf_counter()
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    print(f"  The flood went on at {answered / (time.perf_counter() - start):.1f} tickets/s.")


def _idle_share(worker: Worker) -> float:
    """Linux only. It waits first for the periodic tasks to catch up with the last tickets."""

    def processor_seconds() -> float:
        fields = Path(f"/proc/{worker.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    time.sleep(10)
    before, start = processor_seconds(), time.perf_counter()
    time.sleep(_IDLE_SECONDS)
    return (processor_seconds() - before) / (time.perf_counter() - start)


def _pause(worker: Worker) -> None:
    if worker.process.poll() is not None:
        raise SystemExit("The worker has stopped.")
    time.sleep(0.2)


@contextmanager
def _shop(data: Path, folder: Path, port: int) -> Iterator[Rig]:
    """The sample shop, with replies that go at once, and a playbook that calls the workflow."""
    create_workspace(folder, sample=True)
    settings = (folder / "deskhand.toml").read_text()
    settings = settings.replace("[autonomy]\n", '[autonomy]\nreply = "automatic"\n')
    (folder / "deskhand.toml").write_text(
        settings.replace("[replies]\n", '[replies]\nsettle = "0s"\n')
        + f'\n[workflows.refund]\nurl = "http://127.0.0.1:{port}/refunds"\n'
        + 'does = "refunded"\ntimeout = "10m"\n'
    )
    playbook = folder / "playbooks" / "duplicate_charge.toml"
    rule = '[[rules]]\ncall = "refund"\nanswer = "refunded.j2"\n'
    playbook.write_text(playbook.read_text().partition("[needs.")[0] + rule)
    (folder / "templates" / "refunded.j2").write_text("We have refunded the second payment.")
    environment = Environment(workspace=folder, database_url=None, kafka=None)
    with database_url(environment) as url:
        with open_app(environment) as app:
            _load(app, folder)
        yield Rig(data, folder, url)


def _load(app: App, folder: Path) -> None:
    load_sample(app, folder)
    add_docs(app, [folder / "docs"], ReadOptions(tenant=_QUIET), None)
    ids = [f"H-{n}" for n in range(_CALLS)]
    customers = [Record(kind="customers", id=id, customer_id=id) for id in ids]
    app.ingestor.add_records(DEFAULT_TENANT, customers)
    app.models.active(DEFAULT_TENANT)
