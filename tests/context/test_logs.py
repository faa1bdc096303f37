from datetime import timedelta

import pytest

from deskhand.app.tasks import remove_expired
from deskhand.domain.records import LogLine
from tests.support.desk import verified

PLAYBOOK = '[needs.errors]\nsource = "logs"\nwithin = "2d"\nrequest_id = "request_id"'


@pytest.fixture
def logged(desk):
    desk.configure("[fields]\nrequest_id = 'req-\\d+'")
    desk.write("playbooks/default.toml", PLAYBOOK)
    desk.add_doc("codes", "# Error codes\n\nE-4821 means that the gateway timed out.")

    def line(hours, customer="C", **fields):
        return hours, LogLine(
            customer_id=customer, time=desk.now - timedelta(hours=hours), **fields
        )

    desk.app.ingestor.add_log_lines(
        "default",
        [
            *(
                line(n, code="E-4821", message="timeout token=abc123SECRET", request_id=f"req-{n}")
                for n in (1, 2, 3)
            ),
            line(72, code="E-4821"),
            line(4, level="error", message="disk 7 full"),
            line(5, level="error", message="disk 8 full"),
            line(1, message="signed in"),
            line(1, customer="D", code="E-9999", request_id="req-9"),
        ],
    )
    return desk


def evidence(desk, text):
    desk.send(text, customer=verified("C"))
    return desk.events("contexts")[-1]["data"]["findings"][0]["evidence"]


def test_repeats_fold_into_one_fact_linked_to_its_doc(logged):
    code, disk, doc = evidence(logged, "Something went wrong")

    assert (
        code["title"]
        == f"E-4821, 3 times, last at {logged.now - timedelta(hours=1):%Y-%m-%d %H:%M} UTC"
    )
    assert "SECRET" not in code["text"]
    assert disk["values"]["count"] == 2
    assert doc["source_id"] == "codes"


def test_a_request_id_selects_only_the_senders_own_lines(logged):
    assert [
        e["values"]["count"] for e in evidence(logged, "req-2 failed") if e["kind"] == "log"
    ] == [1]
    assert evidence(logged, "req-9 failed") == []


def test_lines_expire(logged):
    start = logged.now - timedelta(days=99)
    logged.now += timedelta(days=29)
    remove_expired(logged.app)

    assert len(logged.app.stores.customers.log_lines("default", "C", start, logged.now)) == 6
