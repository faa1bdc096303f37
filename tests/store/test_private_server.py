import os
import shutil

import psycopg
import pytest

from deskhand.store.private_server import PrivateServer
from tests.desk import eventually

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
