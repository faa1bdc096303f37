import os
import pwd
import shutil
import signal
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from deskhand.domain.errors import UnavailableError
from deskhand.store.database import BOOKKEEPING, Database
from deskhand.store.private.server import PrivateServer
from tests.support.database import query
from tests.support.desk import eventually

pytestmark = pytest.mark.slow


def is_running(folder):
    return (folder / "data/postmaster.pid").exists()


def test_it_runs_under_a_closed_folder_and_stops_with_its_last_user(tmp_path):
    tmp_path.chmod(0o700)
    folder = tmp_path / ("a long name with spaces " * 6) / "postgres"
    with PrivateServer(folder).running() as url:
        with PrivateServer(folder).running() as same, psycopg.connect(same) as connection:
            connection.execute("create table kept as select 1")
        with psycopg.connect(url) as connection:
            assert connection.execute("show listen_addresses").fetchone() == ("",)
        assert (folder / "data").stat().st_uid != 0
    assert not is_running(folder)

    copy = shutil.copytree(folder, tmp_path / "copy")
    with PrivateServer(copy).running() as url, psycopg.connect(url) as connection:
        assert connection.execute("table kept").fetchall() == [(1,)]


def test_it_does_not_outlive_a_command_even_one_that_is_killed(desk):
    del desk.variables["DESKHAND_DATABASE_URL"]
    folder = desk.folder / ".deskhand/postgres"
    desk.command("docs", "list")
    assert not is_running(folder)

    runner = desk.start("run")
    desk.command("docs", "list")
    assert is_running(folder)
    runner.kill()
    eventually(lambda: not is_running(folder))


def test_a_stale_process_id_is_not_taken_for_the_server(tmp_path):
    with PrivateServer(tmp_path).running():
        status = (tmp_path / "data/postmaster.pid").read_text().splitlines()
    (tmp_path / "data/postmaster.pid").write_text("\n".join([str(os.getpid()), *status[1:]]))

    with PrivateServer(tmp_path).running() as url, psycopg.connect(url) as connection:
        assert connection.execute("select 1").fetchone() == (1,)


def server_id(folder):
    return int((folder / "data/postmaster.pid").read_text().split()[0])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs the server as another user")
def test_under_root_it_has_a_user_of_its_own_and_takes_over_data_from_nobody(tmp_path):
    with PrivateServer(tmp_path).running() as url, psycopg.connect(url) as connection:
        connection.execute("create table kept as select 1")
    nobody, paths = pwd.getpwnam("nobody"), [tmp_path / "data", *(tmp_path / "data").rglob("*")]
    for path in paths:
        os.chown(path, nobody.pw_uid, nobody.pw_gid)

    with PrivateServer(tmp_path).running() as url, psycopg.connect(url) as connection:
        assert connection.execute("table kept").fetchall() == [(1,)]
        assert {path.owner() for path in paths if path.exists()} == {"deskhand-postgres"}
        sockets = conninfo_to_dict(url)["host"]
        entering = subprocess.run(["test", "-x", sockets], user="nobody", check=False)
        assert entering.returncode == 1


def test_a_worker_starts_it_again_after_it_dies(desk):
    del desk.variables["DESKHAND_DATABASE_URL"]
    folder = desk.folder / ".deskhand/postgres"
    runner = desk.start("run")
    first = server_id(folder)
    os.kill(first, signal.SIGKILL)
    eventually(lambda: is_running(folder) and is_replaced(folder, first))

    desk.command("publish", desk.write("tickets.jsonl", '{"id": "T", "text": "Where is it?"}'))

    with PrivateServer(folder).running() as url:
        eventually(lambda: query(url, "select 1 from events where topic = 'actions.delivered'"))
    runner.terminate()
    assert runner.wait(30) == 0
    assert not is_running(folder)


def is_replaced(folder, old_id):
    with suppress(FileNotFoundError, IndexError):
        return server_id(folder) != old_id
    return False


def test_while_it_cannot_start_the_cause_is_named_and_then_it_comes_back(tmp_path):
    server, settings = PrivateServer(tmp_path), tmp_path / "data/postgresql.auto.conf"
    with server.running() as url, closing(Database(server.url)) as database:
        database.run_pipelined(BOOKKEEPING, ("insert into followers (name) values ('kept')", ()))
        settings.write_text("shared_preload_libraries = 'missing_library'")
        os.kill(server_id(tmp_path), signal.SIGQUIT)
        eventually(lambda: not is_running(tmp_path))
        with pytest.raises(UnavailableError, match="Cannot reach the private Postgres"):
            database.run_pipelined(BOOKKEEPING, ("select", ()))
        with pytest.raises(UnavailableError, match="missing_library"):
            database.liveness_session_id()

        settings.write_text("")

        assert database.run_pipelined(BOOKKEEPING, ("select name from followers", ())) == [
            [("kept",)]
        ]
    eventually(lambda: not Path(conninfo_to_dict(url)["host"]).exists())


def test_it_comes_back_after_its_socket_is_cleaned_away(tmp_path):
    server = PrivateServer(tmp_path)
    with server.running() as url:
        shutil.rmtree(conninfo_to_dict(url)["host"])
        assert query(server.url(), "select 1") == [(1,)]


def test_its_log_quotes_no_rows(tmp_path):
    twice = "create table t (a text unique); insert into t values ('my words'), ('my words')"
    with PrivateServer(tmp_path).running() as url, pytest.raises(psycopg.IntegrityError):
        query(url, twice)
    log = (tmp_path / "server.log").read_text()
    assert "duplicate key" in log
    assert "my words" not in log
