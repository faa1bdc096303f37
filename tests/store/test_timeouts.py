"""A connection that goes silent is given up. A statement that merely takes long is not."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest

from deskhand.domain.errors import DeskhandError, UnavailableError
from deskhand.domain.tickets import Ticket
from deskhand.store import backup, timeouts
from deskhand.store.database import BOOKKEEPING, Database
from tests.support.database import query
from tests.support.desk import eventually
from tests.support.proxy import PostgresProxy

ADD = "insert into followers (name) values ('a')"
MIGRATION_LOCK = "select pg_advisory_xact_lock(hashtext('deskhand.migrations'))"
WAITING = "select 1 from pg_stat_activity where datname = current_database() and wait_event = %s"


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(timeouts, "_QUIET_SECONDS", 0.3)


@pytest.fixture
def url(new_database):
    Database(url := new_database()).close()
    return url


@pytest.fixture
def proxy(url):
    with PostgresProxy(url) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy):
    with closing(Database(proxy.url)) as database:
        yield database


def test_one_failure_replaces_every_connection_that_went_silent(proxy, proxied):
    with proxied.as_service(), proxied.as_service(), proxied.as_service():
        sign = proxied.liveness_session_id()
    proxy.go_silent(new_connections=False)

    with pytest.raises(UnavailableError, match=r"Cannot reach Postgres .*no answer for"):
        proxied.run_pipelined(BOOKKEEPING, ("select 1", ()))

    assert proxied.run_pipelined(BOOKKEEPING, ("select 1", ())) == [[(1,)]]
    assert proxied.liveness_session_id() != sign


def test_a_transaction_that_went_silent_does_not_keep_its_locks(proxy, proxied, url):
    def add_unheard():
        with proxied.as_service() as connection:
            connection.execute(ADD)
            proxy.go_silent(new_connections=False)

    with pytest.raises(UnavailableError):
        add_unheard()

    query(url, f"set lock_timeout = '5s'; {ADD}")


def test_a_client_that_froze_in_a_pipeline_loses_its_locks(proxied, url, monkeypatch):
    monkeypatch.setattr("deskhand.store.database._STALLED_AFTER", timedelta(0))
    with closing(timeouts.TimedConnection.connect(url)) as frozen, psycopg.connect(url) as foreign:
        for each, name in ((frozen, b"a"), (foreign, b"b")):
            each.pgconn.enter_pipeline_mode()
            each.pgconn.send_query_params(b"insert into deskhand.followers values ($1)", [name])
            each.pgconn.send_flush_request()
            each.pgconn.flush()
            assert each.pgconn.get_result().command_tuples == 1

        def writers():
            proxied.end_stalled_sessions()
            return query(url, "select pid from pg_locks where relation = 'followers'::regclass")

        eventually(lambda: writers() == [(foreign.info.backend_pid,)], 10)
        foreign.close()


def test_a_large_write_that_goes_silent_is_given_up(proxy, proxied):
    proxied.run_pipelined(BOOKKEEPING, ("select", ()))
    proxy.go_silent(new_connections=False)
    with pytest.raises(UnavailableError):
        proxied.run_pipelined(BOOKKEEPING, ("select length(%b)", [b"x" * 20_000_000]))


def test_a_long_statement_runs_to_its_end(proxied):
    assert proxied.run_pipelined(BOOKKEEPING, ("select 1 from pg_sleep(1.5)", ())) == [[(1,)]]


WORK = {
    "start": lambda url, _: Database(url).close(),
    "backup": lambda url, folder: backup.back_up(url, folder / "backup"),
}


@pytest.mark.parametrize("work", WORK)
def test_a_lock_is_waited_for(work, proxy, url, tmp_path):
    with ThreadPoolExecutor() as threads, psycopg.connect(url) as holder:
        holder.execute(MIGRATION_LOCK)
        waiting = threads.submit(WORK[work], proxy.url, tmp_path)
        eventually(lambda: query(url, WAITING, "advisory"))
        holder.execute("select pg_sleep(1.5)")
    waiting.result()


@pytest.mark.parametrize("work", WORK)
def test_a_wait_for_a_lock_whose_answer_is_lost_ends(work, proxy, url, tmp_path):
    with ThreadPoolExecutor() as threads, psycopg.connect(url) as holder:
        holder.execute(MIGRATION_LOCK)
        waiting = threads.submit(WORK[work], proxy.url, tmp_path)
        eventually(lambda: query(url, WAITING, "advisory"))
        proxy.go_silent(new_connections=False)
    with pytest.raises(DeskhandError, match="no answer for"):
        waiting.result()


def test_a_process_that_is_stopping_does_not_wait_out_a_lock(proxied, url, monkeypatch):
    monkeypatch.setattr(timeouts, "_QUIET_SECONDS_WHEN_STOPPING", 0.3)
    proxied.stop_waiting_on(stop := threading.Event())
    stop.set()
    assert proxied.run_pipelined(BOOKKEEPING, ("select 1", ())) == [[(1,)]]
    with psycopg.connect(url) as holder:
        holder.execute("lock table deskhand.followers")
        with pytest.raises(UnavailableError):
            proxied.run_pipelined(BOOKKEEPING, (ADD, ()))
    # Another thread may still have to record a call that it has made.
    assert proxied.run_pipelined(BOOKKEEPING, ("select 1", ())) == [[(1,)]]


def test_a_worker_goes_on_after_a_silence_and_ends_on_sigterm_during_one(desk):
    with PostgresProxy(desk.url) as proxy:
        desk.variables["DESKHAND_DATABASE_URL"] = proxy.url
        worker = desk.start("run")
        proxy.go_silent(new_connections=False)
        desk.app.publisher.submit([Ticket(id="T", text="Where is my parcel?")])
        eventually(lambda: desk.events("actions.delivered"))

        proxy.go_silent()
        worker.terminate()

        # Sooner than the deadline after which it would exit whatever it was doing.
        assert worker.wait(40) == 0
    assert desk.events("dead-letters") == []
