"""Row-level security holds for the users that hosted Postgres hands out."""

from contextlib import ExitStack, closing

import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from deskhand.domain.errors import DeskhandError, UnavailableError
from deskhand.domain.records import Record
from deskhand.store import backup, database
from deskhand.store.database import AccessScope, Database
from deskhand.store.repositories.customer_data import PostgresCustomerData
from tests.support.database import query


def as_new_user(url, rights, *, is_owner):
    name = conninfo_to_dict(url)["dbname"]
    query(url, f"create extension vector; create role {name} login {rights}")
    owning, using = f"alter database {name} owner to", f"grant create on database {name} to"
    query(url, f"{owning if is_owner else using} {name}")
    return make_conninfo(url, user=name)


def fill(url):
    with closing(Database(url)) as opened:
        rows = [Record(kind="orders", id=each, customer_id=each) for each in "12"]
        PostgresCustomerData(opened).save_records("a", rows)


def seen_by_one_customer(url, **options):
    with closing(Database(url, **options)) as opened:
        return opened.run_pipelined(
            AccessScope("reader", "a", "1"), ("select id from records", ())
        )[0]


@pytest.mark.parametrize(
    ("rights", "is_owner"),
    [("bypassrls", True), ("bypassrls createrole", True), ("bypassrls createrole", False)],
)
def test_a_user_with_bypassrls_starts_and_is_restricted(new_database, tmp_path, rights, is_owner):
    url, restored = (as_new_user(new_database(), rights, is_owner=is_owner) for _ in range(2))
    fill(url)
    backup.back_up(url, tmp_path / "backup")
    backup.restore(restored, tmp_path / "backup")

    assert seen_by_one_customer(url) == [("1",)]
    assert seen_by_one_customer(restored, read_only=True) == [("1",)]


def test_a_user_who_can_get_no_restricted_role_is_told_what_to_grant(new_database):
    url = as_new_user(new_database(), "bypassrls", is_owner=False)
    with pytest.raises(DeskhandError, match=r"has BYPASSRLS.*owner of the database.*CREATEROLE"):
        Database(url)


def test_a_user_who_gains_bypassrls_later_is_restricted_at_the_next_start(new_database):
    url = as_new_user(admin := new_database(), "", is_owner=True)
    fill(url)
    query(admin, f"alter role {conninfo_to_dict(url)['user']} bypassrls")

    assert seen_by_one_customer(url) == [("1",)]


def test_a_pool_that_cannot_connect_names_the_cause(new_database, monkeypatch):
    monkeypatch.setattr(database, "_POOL_SECONDS", 1)
    url = as_new_user(admin := new_database(), "", is_owner=True)
    with closing(Database(url)) as opened, ExitStack() as held:
        query(admin, f"alter role {conninfo_to_dict(url)['user']} nologin")
        with pytest.raises(UnavailableError, match="not permitted to log in"):
            [held.enter_context(opened.as_service()) for _ in range(3)]
