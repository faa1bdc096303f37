"""A worker's memory with 100,000 tickets waiting on Kafka, against that with 1,000. Linux only.

python benchmarks/backlog.py
"""

import subprocess
import tempfile
import time
from pathlib import Path

from rig import DESKHAND, megabytes_of, variables

from deploy.kafka.local_broker import local_broker
from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.cli.commands.demo import load_sample
from deskhand.cli.commands.init import create_workspace
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.tickets import Attachment, Customer, Ticket
from deskhand.domain.util.batching import batched
from deskhand.handlers.intake.events import ticket_event

_SMALL, _LARGE = 1_000, 100_000
_HANDLED = "select count(*) from events where topic = 'actions.proposed' and tenant = %s"
# With it a ticket takes 2 KB, so that a backlog held in memory could not go unnoticed.
_PADDING = tuple(Attachment(name=f"{n} {'x' * 250}.png") for n in range(6))


def peak_megabytes(folder: Path, kafka: str, backlog: int) -> float:
    """Either worker is stopped after the same number of tickets, so only the backlog differs."""
    create_workspace(folder, sample=True)
    prefix = f"backlog-{backlog}."
    environment = Environment(workspace=folder, database_url=None, kafka=kafka, topic_prefix=prefix)
    with open_app(environment) as app:
        load_sample(app, folder)
        app.models.active(DEFAULT_TENANT)
        _publish(app, backlog)
        worker = subprocess.Popen([DESKHAND, "run"], env=variables(app))
        try:
            while _handled(app) < _SMALL:
                if worker.poll() is not None:
                    raise SystemExit("The worker has stopped.")
                time.sleep(0.5)
            return megabytes_of(worker.pid, "VmHWM")
        finally:
            worker.terminate()
            worker.wait()


def _publish(app: App, count: int) -> None:
    assert app.broker
    app.broker.ensure_topics()
    sender = Customer(id="C-101", verified=True)
    tickets = (
        Ticket(id=f"B-{n}", text=f"Where is my order A-{n}?", customer=sender, attachments=_PADDING)
        for n in range(count)
    )
    with app.broker.producer() as producer:
        for batch in batched(tickets, 1_000):
            producer.send([ticket_event(each, app.clock()) for each in batch])


def _handled(app: App) -> int:
    with app.database.as_service() as connection:
        [(count,)] = connection.execute(_HANDLED, [DEFAULT_TENANT])
    return int(count)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, local_broker(Path(name, "kafka")) as kafka:
        small, large = (peak_megabytes(Path(name, str(n)), kafka, n) for n in (_SMALL, _LARGE))
    print(f"A worker's peak memory with a backlog of {_SMALL:,}: {small:.0f} MB")
    print(f"With a backlog of {_LARGE:,}: {large:.0f} MB, or {large / small:.2f} times as much")


if __name__ == "__main__":
    main()
