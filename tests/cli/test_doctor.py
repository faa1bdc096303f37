import socket
from contextlib import closing
from datetime import timedelta

import pytest

from deskhand.domain.tickets import Ticket
from tests.streams.kafka.test_runner import Cluster


@pytest.mark.connectors
def test_it_names_what_fails_or_waits_and_what_to_do(desk):
    desk.now -= timedelta(minutes=10)
    desk.app.publisher.submit([Ticket(id="T", text="Hello")])
    desk.variables["HOOK"] = "c2VjcmV0" * 4
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        desk.configure(f'[connections.out]\ntype = "webhook"\nsecret_env = "HOOK"\nurl = "{url}"')
        desk.configure('[connections.other]\ntype = "webhook"\nsecret_env = "UNSET_HOOK"')

        printed = desk.command("doctor", expect=1).stdout

    assert "ok       models: the encoder" in printed
    assert (
        "warning  database: 1 event for interpret, waiting up to 10 min. Start a worker" in printed
    )
    assert "no docs to answer from" in printed
    assert "failed   out: it cannot be reached" in printed
    assert "UNSET_HOOK is not set" in printed
    assert printed.endswith("2 checks failed.\n")


@pytest.mark.kafka
def test_it_shows_the_lag_on_kafka(desk, kafka):
    with closing(Cluster(kafka, desk)):
        desk.command("publish", desk.write("tickets.jsonl", '{"text": "One"}\n{"text": "Two"}\n'))

        printed = desk.command("doctor").stdout

    assert "warning  kafka: interpret has 0 workers, and 2 messages to read. Start" in printed
    assert "ok       kafka: assemble has 0 workers, and 0 messages to read" in printed
