"""What was waiting, and each question's vector, come through migration 28."""

import json
from contextlib import closing
from datetime import timedelta

import numpy as np
import psycopg
import pytest

from deskhand.domain.tickets import Ticket
from deskhand.domain.util.clock import system_clock
from deskhand.handlers.intake.events import ticket_event
from deskhand.insights.projections import decode_vectors, encode_vectors
from deskhand.store import backup
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore
from deskhand.store.migrate import migrate
from deskhand.store.packing import pack
from tests.support.database import query

ADD_EVENT = """
    insert into events (tenant, id, topic, thread_id, body, due_at, pending, unsent)
    values ('default', %s, 'tickets', %s, %s, %s, %s, %s)
"""
ADD_QUESTION = """
    insert into questions
        (tenant, thread_id, id, asked_at, text, sender, is_unanswered, vector, is_examined)
    values ('default', 'T', %s, now(), '', '', false, %s, %s)
"""
QUESTIONS = ["Where is my parcel?", "My order has not come", "Do you sell decaf?"]


def add_event(connection, level, id, *, pending=False, unsent=False):
    event = ticket_event(Ticket(id=id, text="Hello"), system_clock())
    connection.execute(ADD_EVENT, [event.id, id, event.to_json(), event.time, pending, unsent])
    if level >= 26:
        whole = json.loads(event.model_dump_json(exclude={"id", "tenant", "subject"}))
        row = [*pack(whole, {"data": {"*": None}}), event.id]
        connection.execute("update events set body = %s, packed = %s where id = %s", row)
    return event


@pytest.mark.parametrize(("level", "is_restored"), [(8, False), (27, False), (27, True)])
def test_what_waited_still_waits_and_vectors_keep_their_direction(
    new_database, encoder, tmp_path, level, is_restored
):
    url, vectors = new_database(), encoder.encode(QUESTIONS)
    with psycopg.connect(url, autocommit=True, options="-c search_path=deskhand,public") as old:
        migrate(old, level)
        done = add_event(old, level, "done")
        waiting = add_event(old, level, "waiting", pending=True)
        unsent = add_event(old, level, "unsent", unsent=True)
        for at, vector in enumerate(vectors):
            old.execute(ADD_QUESTION, [str(at), bytes(vector.astype("<f2")), at > 0])
    if is_restored:
        backup.back_up(url, tmp_path / "backup")
        backup.restore(url := new_database(), tmp_path / "backup")

    with closing(Database(url)) as database:
        store = EventStore(database, outbox=True)
        assert store.pending(["tickets"], system_clock(), 10) == [waiting]
        assert store.unsent(timedelta(), 10) == [unsent]
        assert store.snapshot([done]).is_handled(done)
        assert store.thread("default", "done") == [done]

    assert query(url, "select id from unexamined_questions") == [("0",)]
    migrated = [vector for (vector,) in query(url, "select vector from questions order by id")]
    for stored in (migrated, encode_vectors(vectors)):
        assert np.abs(decode_vectors(stored) @ vectors.T - vectors @ vectors.T).max() < 0.002
