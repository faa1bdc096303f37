"""Readers of the log miss no event, and wait only for transactions that write events."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import TICKETS
from deskhand.domain.util.clock import system_clock
from deskhand.handlers.intake.events import ticket_event
from deskhand.store.database import Database
from deskhand.store.migrate import migrate
from deskhand.store.projection import Projection

ADD = """
    insert into deskhand.events (tenant, id, topic, thread_id, body, due_at)
    values ('default', %s, 'tickets', 'T', %s, now())
"""
ADD_AS_RELEASED = """
    insert into deskhand.events (tenant, id, topic, thread_id, body, due_at, pending, unsent)
    values ('default', %s, 'tickets', 'T', %s, now(), false, false)
"""


def add(connection, id, statement=ADD):
    event = ticket_event(Ticket(id=id, text="Hello"), system_clock())
    connection.execute(statement, [id, event.to_json()])


def append(url, id):
    with psycopg.connect(url) as connection:
        add(connection, id)


def news(database):
    ids = []
    projection = Projection(database, "test", [TICKETS])
    projection.catch_up(lambda _, events: ids.extend(each.data.id for each in events))
    return ids


@pytest.fixture
def url(new_database):
    return new_database()


@pytest.fixture
def database(url):
    with closing(Database(url)) as opened:
        yield opened


@pytest.mark.parametrize("place", ["this database", "another database"])
def test_an_unrelated_transaction_holds_up_no_reader(database, url, new_database, place):
    with psycopg.connect(url if place == "this database" else new_database()) as unrelated:
        unrelated.execute("create table theirs as select 1; select pg_advisory_xact_lock(1)")
        append(url, "A")
        assert news(database) == ["A"]


def test_another_deskhand_on_the_server_holds_up_no_reader(database, url, new_database):
    Database(other := new_database()).close()
    with psycopg.connect(other) as theirs:
        add(theirs, "theirs")
        append(url, "A")
        assert news(database) == ["A"]


def test_an_event_that_commits_late_is_not_passed(database, url):
    with psycopg.connect(url) as slow:
        add(slow, "A")
        append(url, "B")
        add(slow, "A2")
        assert news(database) == []
    assert news(database) == ["A", "A2", "B"]


def test_an_old_transaction_that_writes_its_event_late_is_not_passed(database, url):
    with psycopg.connect(url) as slow:
        slow.execute("create table theirs as select 1")
        with slow.transaction(force_rollback=True):
            add(slow, "undone")
        append(url, "A")
        assert news(database) == ["A"]
        add(slow, "B")
    assert news(database) == ["B"]


def test_a_projection_sees_each_event_once_among_many_writers(database, url):
    def write(writer):
        with psycopg.connect(url) as connection:
            for number in range(100):
                add(connection, f"{writer}-{number}")
                time.sleep(random.random() / 300)
                connection.commit()

    seen = []
    with ThreadPoolExecutor(6) as threads:
        writers = [threads.submit(write, each) for each in range(6)]
        while not all(each.done() for each in writers):
            seen += news(database)
    seen += news(database)
    assert len(seen) == len(set(seen)) == 600


@pytest.mark.parametrize("offset", [0, 1_790_000_000_000_000])
def test_positions_from_before_the_upgrade_stay_behind_new_events(url, offset):
    with psycopg.connect(url, autocommit=True, options="-c search_path=deskhand,public") as old:
        migrate(old, 8)
        old.execute(f"create or replace function log_offset() returns bigint return {offset}")
        add(old, "read", ADD_AS_RELEASED)
        old.execute("insert into followers select 'test', '*', xact, seq from events")
        add(old, "unread", ADD_AS_RELEASED)
        [(cursor,)] = old.execute("select log_horizon()::text")

        with closing(Database(url)) as database:
            append(url, "new")
            assert news(database) == ["unread", "new"]
        after = old.execute("select id from events where xact >= %s::xid8", [cursor])
        assert after.fetchall() == [("new",)]


def test_each_conversation_of_a_page_is_passed_on_once_and_a_few_at_a_time(database, url):
    with psycopg.connect(url) as connection:
        for number in range(750):
            add(connection, str(number), ADD.replace("'T'", f"'{number % 250}'"))
    parts = []

    Projection(database, "test", [TICKETS]).catch_up_by_thread(lambda _, keys: parts.append(keys))

    assert [len(each) for each in parts] == [100, 100, 50]
    assert set().union(*parts) == {("default", str(number)) for number in range(250)}
