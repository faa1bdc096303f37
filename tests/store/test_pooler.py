"""Behind a real PgBouncer that hands each transaction whichever session is free."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from deploy.kafka.local_broker import free_port
from deskhand.connectors.sources.sql import SqlSource
from deskhand.domain.ports import Lookup
from deskhand.domain.records import Record
from deskhand.domain.tickets import Ticket
from deskhand.store import backup, timeouts
from deskhand.store.crash_counts import CrashCount, CrashCounter
from deskhand.store.database import BOOKKEEPING, AccessScope, Database
from deskhand.store.repositories.customer_data import PostgresCustomerData
from tests.support.database import query
from tests.support.desk import CHARGED_TWICE, eventually, verified
from tests.support.proxy import PostgresProxy

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
SESSIONS = 3
SETTINGS = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = {sessions}
server_round_robin = 1
"""
STATE = """
    select current_user::text, current_setting('search_path'),
        coalesce(current_setting('deskhand.reach', true), ''),
        current_setting('transaction_read_only'),
        (select count(*) from pg_locks where locktype = 'advisory' and pid = pg_backend_pid())
"""

pytestmark = pytest.mark.skipif(
    not (PGBOUNCER or os.environ.get("CI")), reason="PgBouncer is not installed"
)


@pytest.fixture(scope="module")
def pooled(postgres):
    """Gives the address of a database through PgBouncer, which by then has several sessions."""
    port = free_port()

    def through(url):
        url = make_conninfo(url, host="127.0.0.1", port=port)
        with every_session(url):
            return url

    # PgBouncer refuses to run as root, and no other user can reach the server's socket.
    with PostgresProxy(postgres) as server, tempfile.TemporaryDirectory() as name:
        folder, user = Path(name), ["--user=nobody"] if os.geteuid() == 0 else []
        folder.chmod(0o755)
        (folder / "users.txt").write_text('"deskhand" ""')
        settings = SETTINGS.format(server=server.port, port=port, sessions=SESSIONS)
        (folder / "pgbouncer.ini").write_text(settings)
        with subprocess.Popen([PGBOUNCER, "-q", *user, "pgbouncer.ini"], cwd=folder) as process:
            try:
                eventually(lambda: is_listening(port))
                yield through
            finally:
                process.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def every_session(url):
    with ExitStack() as stack:
        connections = [stack.enter_context(psycopg.connect(url)) for _ in range(SESSIONS)]
        yield [each.execute(STATE).fetchone() for each in connections]


def test_row_security_holds_in_whichever_session_a_transaction_gets(pooled, new_database):
    with closing(Database(pooled(new_database()))) as database:
        rows = [Record(kind="orders", id=each, customer_id=each) for each in "12"]
        PostgresCustomerData(database).save_records("a", rows)
        ids = "select id from records"
        for _ in range(4 * SESSIONS):
            assert database.run_pipelined(AccessScope("reader", "a", "1"), (ids, ())) == [[("1",)]]
        for _ in range(4 * SESSIONS):
            with database.as_reader("a", customer_id="1") as connection:
                assert connection.execute(ids).fetchall() == [("1",)]


def test_nothing_is_left_in_the_sessions_that_others_get(pooled, new_database, tmp_path):
    url, restored = pooled(new_database()), pooled(new_database())
    for read_only in (False, True):
        with closing(Database(url, read_only=read_only)) as database:
            database.run_pipelined(BOOKKEEPING, ("select from events", ()))
    backup.back_up(url, tmp_path / "backup")
    backup.restore(restored, tmp_path / "backup")

    for each in (url, restored):
        with every_session(each) as states:
            assert set(states) == {("deskhand", '"$user", public', "", "off", 0)}


def test_a_long_statement_runs_to_its_end(pooled, new_database, monkeypatch):
    monkeypatch.setattr(timeouts, "_QUIET_SECONDS", 0.3)
    with closing(Database(pooled(new_database()))) as database:
        assert database.run_pipelined(BOOKKEEPING, ("select 1 from pg_sleep(1.5)", ())) == [[(1,)]]


def test_a_worker_counts_as_dead_only_once_its_heartbeat_stops(pooled, new_database):
    url, batch = new_database(), ["an event"]
    a_minute_passes = "update batches_in_hand set taken_at = taken_at - interval '1 minute'"
    with closing(Database(pooled(url))) as database:
        first, later = CrashCounter(database), CrashCounter(database)
        first.record_batch("interpret", batch, alone=True)
        query(url, a_minute_passes)
        first.heartbeat()
        assert later.record_batch("interpret", batch, alone=False) == [CrashCount(0, 0)]

        query(url, a_minute_passes)
        assert later.record_batch("interpret", batch, alone=False) == [CrashCount(1, 1)]


def test_a_live_query_can_be_repeated(pooled, new_database, monkeypatch):
    monkeypatch.setenv("THEIR_DATABASE", pooled(new_database()))
    options = {"url_env": "THEIR_DATABASE", "query": "select %(customer_id)s::text as id"}
    with closing(SqlSource(options)) as source:
        for _ in range(4 * SESSIONS):
            assert source.fetch(Lookup("default", "C-1", None, {}, 5)) == [{"id": "C-1"}]


def test_a_worker_answers_tickets(pooled, shop):
    shop.variables["DESKHAND_DATABASE_URL"] = pooled(shop.url)
    worker, customer = shop.start("run"), verified("C-101")
    for number in range(8):
        shop.app.publisher.submit([Ticket(id=f"T-{number}", text=CHARGED_TWICE, customer=customer)])
        eventually(lambda: len(shop.drafts()) > number)  # noqa: B023
    worker.terminate()

    assert worker.wait(30) == 0
    assert shop.events("dead-letters") == []
    assert "Could not" not in (shop.folder / "process-0.log").read_text()
