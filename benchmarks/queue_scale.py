"""Time to serve the queue and a ticket with 100,000 tickets, against the same with 1,000.

python benchmarks/queue_scale.py

The sample shop's tickets go through the stages, and their rows and events are then copied.
"""

import statistics
import tempfile
import time
from pathlib import Path

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.cli.commands.demo import load_sample
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.ticket_files import ticket_events
from deskhand.domain.staff import Staff
from deskhand.domain.topics import STAGES
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.helpdesk.app import create_app
from deskhand.helpdesk.auth.sign_in_links import sign_in_path
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.streams.embedded import EmbeddedRunner

PAGES = {
    "the queue": "/",
    "filtered": "/?team=billing&intent=duplicate_charge&status=review",
    "page 10": "/?page=10",
    "a common word": "/?q=order",
    "a word in no ticket": "/?q=zeppelin",
    "a name and an order": "/?q=marta+%23A-1042",
    "mine": "/?mine=true",
    "a ticket": "/ticket?id=T-1",
}
_COPY_ROWS = """
    insert into queue
    select tenant, thread_id || '/' || n, title, customer, status, needs_person, team, assignee,
        intent, reason, priority, due + n * interval '1 minute', written_at, labels, words,
        snoozed_until, record_name
    from queue, generate_series(%s::integer, %s::integer) as n where strpos(thread_id, '/') = 0
"""
_COPY_EVENTS = """
    insert into events (tenant, id, topic, thread_id, body, due_at)
    select tenant, id || '/' || n, topic, thread_id || '/' || n, '{}', due_at
    from events, generate_series(%s::integer, %s::integer) as n where strpos(thread_id, '/') = 0
"""


def grow(app: App, first: int, last: int) -> None:
    with app.database.as_service() as connection:
        for copy in (_COPY_ROWS, _COPY_EVENTS):
            connection.execute(copy, [first, last])
        connection.execute("set local role none")
        connection.execute("analyze queue, events")


def milliseconds(client: TestClient, path: str) -> float:
    times = []
    for _ in range(15):
        start = time.perf_counter()
        client.get(path).raise_for_status()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(app: App, folder: Path) -> None:
    load_sample(app, folder)
    read = ticket_events(folder / "tickets.jsonl", ReadOptions(), app.clock)
    tickets = app.stores.event_store.append(
        [each for each in read if not isinstance(each, Skipped)]
    )
    EmbeddedRunner(app.processor(), STAGES).drain()
    client = signed_in(app)
    few, many = (size // len({each.subject for each in tickets}) for size in (1_000, 100_000))
    grow(app, 1, few)
    small = {name: milliseconds(client, path) for name, path in PAGES.items()}
    grow(app, few + 1, many)
    for name, path in PAGES.items():
        large = milliseconds(client, path)
        print(f"{name}: {large / small[name]:.1f}x ({small[name]:.0f} ms, then {large:.0f} ms)")


def signed_in(app: App) -> TestClient:
    client = TestClient(create_app(app))
    link = sign_in_path(app.database, Staff(name="ann", tenant="default", role="agent"))
    hidden = BeautifulSoup(client.get(link).text, "lxml").select("main [type=hidden]")
    client.post(link.partition("?")[0], data={str(e["name"]): str(e["value"]) for e in hidden})
    return client


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        create_workspace(folder, sample=True)
        with open_app(Environment(workspace=folder, database_url=None, kafka=None)) as app:
            measure(app, folder)


if __name__ == "__main__":
    main()
