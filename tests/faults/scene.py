"""Everything that a run needs: a shop, its servers, its workers and its customers."""

import json
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg

from deskhand.cli.environment import Environment
from deskhand.cli.init import create_workspace
from deskhand.cli.records import add_records
from deskhand.cli.wiring import open_app
from deskhand.connectors.files.options import ReadOptions
from deskhand.domain.base import DEFAULT_TENANT
from tests.desk import eventually
from tests.faults import checker, traffic
from tests.faults.fleet import Fleet
from tests.faults.outside import Outside
from tests.faults.servers import Kafka, Postgres
from tests.faults.topic import TicketsTopic

# Runs share a process, and training changes its number of BLAS threads under the others.
_TRAINING = threading.Lock()
_AT_A_TIME = 10
_TICKETS_A_SECOND = 40
_REPLIES = f'[replies]\nsettle = "1s"\nforbidden = ["{checker.FORBIDDEN}"]'
_OUTSIDE = """
[sources.refunds]
type = "http"
url = "{url}/refunds/{{customer_id}}"
timeout = "1s"

[connections.desk]
type = "outside"
url = "{url}"
catch_all = true
poll = "1s"
timeout = "{timeout}"
"""
_REFUND = """
[needs.refund]
source = "records"
kind = "refunds"
match = { order_id = "order_id" }
one = true

[[rules]]
answer = "refund.j2"
"""


@dataclass(frozen=True)
class Setup:
    runner: str
    seed: int
    tickets: int
    workers: int
    hurry: bool = False
    without: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scene:
    failpoints: Path
    postgres: Postgres
    kafka: Kafka | None
    topic: TicketsTopic | None
    outside: Outside
    fleet: Fleet
    traffic: traffic.Traffic

    def feed(self, tickets):
        for done in range(0, tickets, _AT_A_TIME):
            self.write(self.traffic.draw(min(_AT_A_TIME, tickets - done)))
            time.sleep(_AT_A_TIME / _TICKETS_A_SECOND)

    def write(self, messages):
        for message in (each for each in messages if each.way != "topic"):
            self.outside.write(message)
        if self.topic:
            self.topic.write([each for each in messages if each.way == "topic"])

    def ask(self, query, **parameters):
        with psycopg.connect(self.postgres.url) as connection:
            return connection.execute(query, parameters).fetchone()

    def checker(self):
        # The inbox first: whatever it holds by now must be on the topics by then.
        inbox = list(self.outside.inbox)
        if self.kafka:
            events = checker.read_topics(self.kafka.address)
        else:
            events = checker.read_log(self.postgres.url)
        return checker.Checker(self.traffic.written, events, inbox)


@contextmanager
def open_scene(folder, setup):
    with ExitStack() as stack:

        def opened(part):
            return stack.enter_context(closing(part))

        (failpoints := folder / "failpoints").mkdir(parents=True)
        outside, postgres = opened(Outside()), opened(Postgres(folder / "postgres"))
        kafka = opened(Kafka(folder / "kafka")) if setup.runner == "kafka" else None
        topic = kafka and opened(TicketsTopic(kafka, setup.seed))
        _write_shop(folder / "shop", outside.url, "1s" if setup.hurry else "3s")
        _load_shop(folder / "shop", postgres.url)
        variables = {
            "DESKHAND_WORKSPACE": str(folder / "shop"),
            "DESKHAND_DATABASE_URL": postgres.url,
            "DESKHAND_KAFKA": kafka.address if kafka else "",
            "DESKHAND_LOG_FORMAT": "json",
            "FAULTS_FOLDER": str(failpoints),
        }
        fleet = opened(Fleet(folder / "workers", variables, setup))
        eventually(lambda: fleet.is_running() or fleet.exits, 300)
        assert not fleet.exits, fleet.exits[0][1].read_text()
        ways = ["thread", "mail", *(["topic"] * 3 if kafka else [])]
        customers = traffic.Traffic(setup.seed, ways)
        yield Scene(failpoints, postgres, kafka, topic, outside, fleet, customers)


def _write_shop(folder, url, timeout):
    """The sample shop, with automatic replies, and with its refunds in a live source."""
    create_workspace(folder, sample=True)
    settings, playbook = folder / "deskhand.toml", folder / "playbooks" / "refund_status.toml"
    automatic = settings.read_text().replace('reply = "review"', 'reply = "automatic"')
    outside = _OUTSIDE.format(url=url, timeout=timeout)
    settings.write_text(automatic.replace("[replies]", _REPLIES) + outside)
    playbook.write_text(playbook.read_text().partition("[needs.")[0] + _REFUND)
    answer = "Your refund for order {{ refund.order_id }} is {{ refund.status }}."
    (folder / "templates" / "refund.j2").write_text(answer)
    (folder / "orders.jsonl").write_text("\n".join(map(json.dumps, traffic.orders())))


def _load_shop(folder, url):
    with open_app(Environment(workspace=folder, database_url=url, kafka=None)) as app:
        add_records(app, [folder / "orders.jsonl"], ReadOptions())
        with _TRAINING:
            app.models.active(DEFAULT_TENANT)
