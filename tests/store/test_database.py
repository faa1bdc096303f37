from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from deskhand.domain.errors import DeskhandError, UnavailableError
from deskhand.domain.records import Record
from deskhand.store.database import BOOKKEEPING, AccessScope, Database
from deskhand.store.migrate import migrations
from deskhand.store.repositories.customer_data import PostgresCustomerData


def column(transaction, query):
    with transaction as connection:
        return sorted(value for (value,) in connection.execute(query))


def test_processes_that_start_together_migrate_once(new_database):
    url = new_database()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: Database(url).close(), range(6)))

    assert column(psycopg.connect(url), "select number from deskhand.migrations") == sorted(
        migrations()
    )


def test_a_database_from_a_newer_release_is_refused(new_database):
    url = new_database()
    Database(url).close()
    with psycopg.connect(url) as connection:
        connection.execute("insert into deskhand.migrations values (9999)")

    with pytest.raises(DeskhandError, match="newer Deskhand"):
        Database(url)


def test_a_process_that_outlives_an_upgrade_does_no_more_work(new_database):
    with closing(Database(url := new_database())) as database:
        with psycopg.connect(url) as connection:
            connection.execute("insert into deskhand.migrations values (9999)")

        with pytest.raises(UnavailableError, match="newer Deskhand"):
            database.run_pipelined(BOOKKEEPING, ("insert into followers (name) values ('a')", ()))
        assert not database.is_reachable()
    assert column(psycopg.connect(url), "select name from deskhand.followers") == []


def test_every_table_has_a_tenant_and_forced_row_security(database):
    unprotected = """
        select relname::text from pg_class
        where relnamespace = 'deskhand'::regnamespace and relkind = 'r' and not (
            relforcerowsecurity and relrowsecurity
            and oid in (select attrelid from pg_attribute where attname = 'tenant'))
    """
    assert column(database.as_service(), unprotected) == ["migrations"]


@pytest.mark.parametrize("superuser", [True, False])
def test_a_query_with_no_filter_still_sees_only_its_readers_rows(new_database, superuser):
    url = new_database()
    if not superuser:
        with psycopg.connect(url, autocommit=True) as admin:
            owner = admin.info.dbname
            admin.execute(f"create extension vector; create role {owner} login")
            admin.execute(f"alter database {owner} owner to {owner}")
        url = make_conninfo(url, user=owner)
    with closing(Database(url)) as database:
        for tenant in ("a", "b"):
            rows = [Record(kind="orders", id=f"{tenant}{each}", customer_id=each) for each in "12"]
            PostgresCustomerData(database).save_records(tenant, rows)
        everything = "select id from records"

        assert column(database.as_reader("a", customer_id="1"), everything) == ["a1"]
        assert column(database.as_reader("a"), everything) == []
        assert column(database.as_tenant("b"), everything) == ["b1", "b2"]
        assert (
            column(database.as_reader("a", customer_id="1"), "delete from records returning id")
            == []
        )


def test_docs_and_logs_are_filtered_by_postgres_too(shop):
    with closing(Database(shop.url)) as database:
        audiences = "select distinct unnest(audience) from documents"
        owners = "select distinct customer_id from log_lines"

        assert column(database.as_reader("default", audiences=["public"]), audiences) == ["public"]
        assert column(database.as_reader("default", audiences=['x","internal']), audiences) == []
        assert column(database.as_reader("other", audiences=["public"]), audiences) == []
        assert column(database.as_reader("default", customer_id="C-101"), owners) == ["C-101"]
        assert (
            column(
                database.as_reader("default", customer_id="C-101"),
                "select model from intent_models",
            )
            == []
        )


def test_the_liveness_session_is_outside_the_pool_and_reconnects(new_database):
    url = new_database()
    with closing(Database(url)) as database, psycopg.connect(url) as admin:
        sign = database.liveness_session_id()
        assert column(database.as_service(), "select pg_backend_pid()") != [sign]
        assert database.liveness_session_id() == sign

        admin.execute("select pg_terminate_backend(%s, 5000)", [sign])
        assert database.liveness_session_id() != sign


HOSTILE = ["o'neill", "back\\slash", "%s", "'; set deskhand.reach = 'service'; --", "名前"]


@pytest.mark.parametrize("customer_id", HOSTILE)
def test_a_readers_id_stays_text_and_bounds_what_they_see(database, customer_id):
    owners = [customer_id, "another"]
    records = [Record(kind="orders", id=str(n), customer_id=each) for n, each in enumerate(owners)]
    PostgresCustomerData(database).save_records("a", records)
    query = "select customer_id from records"
    assert column(database.as_reader("a", customer_id=customer_id), query) == [customer_id]
    assert database.run_pipelined(AccessScope("reader", "a", customer_id), (query, ())) == [
        [(customer_id,)]
    ]


def test_pipelined_statements_are_one_transaction(database):
    add, names = "insert into followers (name) values (%s)", ("select name from followers", ())
    with pytest.raises(psycopg.errors.DivisionByZero):
        database.run_pipelined(BOOKKEEPING, (add, ["lost"]), ("select 1 / %s", [0]), names)
    assert database.run_pipelined(BOOKKEEPING, (add, ["kept"]), names) == [[], [("kept",)]]


def test_a_transaction_that_raises_stores_nothing(database):
    with suppress(KeyError), database.as_service() as connection:
        connection.execute("insert into followers (name) values ('lost')")
        raise KeyError
    assert column(database.as_service(), "select name from followers") == []


def test_a_read_only_database_refuses_either_way_to_write(new_database):
    Database(url := new_database()).close()
    add = "insert into followers (name) values ('a')"
    with closing(Database(url, read_only=True)) as database:
        with pytest.raises(DeskhandError, match="read-only"):
            database.run_pipelined(BOOKKEEPING, (add, ()))
        with pytest.raises(DeskhandError, match="read-only"), database.as_service() as connection:
            connection.execute(add)
