"""Tenants take turns to have their records stored."""

import json

from deskhand.domain.topics import DOCS, TICKETS
from deskhand.privacy.erasure import _Deletion
from deskhand.streams.kafka.intake import Intake
from deskhand.streams.kafka.messages import KafkaMessage
from tests.privacy.test_erasure import MARTA
from tests.privacy.test_erasure_locks import erasing
from tests.support.database import query

FLOOD = [f"F{number}" for number in range(50)]


def behind_a_flood(desk):
    intake = Intake("interpret", desk.app.kafka_consumer)
    tickets = [*({"id": id} for id in FLOOD), {"id": "quiet", "tenant": "other"}]
    for offset, ticket in enumerate(tickets):
        value = json.dumps(ticket | {"text": "Hello"}).encode()
        intake.add(KafkaMessage(TICKETS, 0, offset, 0, value))
    return intake


def in_inbox(desk):
    return [thread for (thread,) in query(desk.url, "select thread_id from inbox order by seq")]


def test_a_ticket_overtakes_another_tenants_flood_which_keeps_its_order(desk):
    intake = behind_a_flood(desk)

    intake.store_some()
    assert "quiet" in in_inbox(desk)
    assert [each.offset for each in intake.waiting] == list(range(len(in_inbox(desk)) - 1, 50))
    assert intake.waiting

    while intake.waiting:
        intake.store_some()
    assert [each for each in in_inbox(desk) if each != "quiet"] == FLOOD


def test_records_that_wait_for_an_erasure_leave_room_for_other_tenants(desk):
    desk.send("Where is my quokka?", id="hers", customer=MARTA)
    room, intake = Intake("interpret", desk.app.kafka_consumer).room, behind_a_flood(desk)

    with erasing(desk):
        for _ in range(2):
            intake.store_some()
            assert in_inbox(desk) == ["quiet"]
            assert (len(intake.waiting), intake.ready, intake.room) == (len(FLOOD), 0, room)

    while intake.waiting:
        intake.store_some()
    assert in_inbox(desk) == ["quiet", *FLOOD]


def test_a_tombstone_that_names_no_tenant_does_not_overtake_its_doc_during_an_erasure(desk):
    intake = Intake("ingest", desk.app.kafka_consumer)
    doc = {"id": "kettles", "tenant": "other", "text": "Descale it monthly."}
    intake.add(KafkaMessage(DOCS, 0, 0, 0, json.dumps(doc).encode(), b"kettles"))
    intake.add(KafkaMessage(DOCS, 0, 1, 0, None, b"kettles"))

    with desk.app.database.as_tenant("other", writes=False) as connection:
        _Deletion(connection, "other").lock_out_writers()
        assert [intake.store_some() for _ in range(3)] == [[], [], []]
        assert len(intake.waiting) == 2

    assert (intake.store_some(), intake.waiting) == ([], [])
    assert query(desk.url, "select removed_at is null from documents where id = 'kettles'") == [
        (False,)
    ]
