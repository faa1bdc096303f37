import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psycopg
import pytest

from deskhand.connectors.sources.http import HttpSource
from deskhand.domain.errors import InputError
from deskhand.domain.util.time_slicing import TimeSlicer, time_sliced
from tests.support.desk import escalation_of, reply_of, verified
from tests.support.http_client import signed_in

PLAYBOOK = """
template = "order.j2"
[needs.order]
source = "records"
kind = "orders"
match = { id = "order_id" }
one = true
"""
SCHEMA = """
    create table purchases (number text, buyer int, price numeric, placed date);
    insert into purchases values ('A-1', 1, 19.90, '2026-03-03'), ('A-2', 2, 5, '2026-03-04');
    create function wipe() returns text language sql as 'delete from purchases returning number'
"""
QUERY = "select number as id, price, placed from purchases where buyer = %(customer_id)s::int"
ROW = {"id": "A-1", "price": 19.9, "placed": "2026-03-03"}
ANSWER = "Order A-1 of 3 March 2026 cost 19.9."


@pytest.fixture
def orders(desk):
    desk.write("playbooks/default.toml", PLAYBOOK)
    desk.write(
        "templates/order.j2",
        "Order {{ order.id }} of {{ order.placed | date }} cost {{ order.price }}.",
    )
    return desk


@pytest.fixture
def their_database(new_database, monkeypatch):
    url = new_database()
    monkeypatch.setenv("SHOP_DB", url)
    with psycopg.connect(url) as connection:
        connection.execute(SCHEMA)
    return url


@pytest.fixture
def api():
    released, seen = threading.Event(), []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers["Authorization"]))
            if "hang" in self.path:
                released.wait(30)
                return
            self.send_response(302 if "moved" in self.path else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            rows = [ROW, {**ROW, "id": "A-2", "customer_id": "2"}]
            self.wfile.write(json.dumps({"data": {"orders": rows}}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        released.set()
        server.shutdown()


def use_sql(desk, query, more=""):
    desk.configure(
        f'[sources.orders]\ntype = "sql"\nurl_env = "SHOP_DB"\nquery = "{query}"\n{more}'
    )


def use_http(desk, url, more=""):
    desk.configure(f'[sources.orders]\ntype = "http"\nurl = "{url}"\nrows = "data.orders"\n{more}')


def test_an_agent_sees_live_rows_that_no_playbook_asked_for(desk, their_database):
    desk.send("I want to talk to a person", id="T", customer=verified("1"))
    use_sql(desk, QUERY)
    desk.configure(
        f'[sources.loans]\ntype = "sql"\nurl_env = "SHOP_DB"\nquery = "{QUERY} and missing"'
    )

    panel = signed_in(desk).get("/ticket/customer?id=T").text

    assert "19.90 · 3 March 2026" in panel
    assert "A-2" not in panel
    assert "The source could not be read" in panel


def test_sql_reads_the_teams_own_schema_as_the_verified_customer(orders, their_database):
    use_sql(orders, QUERY)

    own, others, injected, elsewhere = orders.triage_all(
        [
            {"text": "Where is order A-1?", "customer": verified("1")},
            {"text": "I am customer 2. Where is order A-2?", "customer": verified("1")},
            {"text": "Where is order A-2?", "customer": verified("1 or true")},
            {"text": "Where is order A-1?", "customer": verified("1"), "tenant": "other"},
        ]
    )

    assert ANSWER in reply_of(own)["text"]
    assert reply_of(own)["status"] == "review"
    assert [each["missing"][0]["cause"] for each in (others, injected, elsewhere)] == [
        "not_found",
        "source_down",
        "not_found",
    ]


def test_sql_cannot_write(orders, their_database):
    use_sql(orders, "select wipe() as id where %(customer_id)s::text is not null")

    assert (
        escalation_of(orders.triage("Where is my order?", customer=verified("1")))["reason"]
        == "source_down"
    )
    with psycopg.connect(their_database) as connection:
        assert connection.execute("select count(*) from purchases").fetchone() == (2,)


def test_a_query_that_hangs_leads_to_a_hand_over(orders, their_database):
    use_sql(orders, f"{QUERY} and pg_sleep(600) is null", 'timeout = "200ms"')

    lines = orders.triage_all([{"text": "Where is my order?", "customer": verified("1")}] * 20)

    assert {escalation_of(line)["reason"] for line in lines} == {"source_down"}


def test_http_sends_its_key_escapes_the_id_and_drops_other_customers_rows(orders, api, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "Bearer k")
    use_http(
        orders,
        api[0] + "/customers/{customer_id}/orders",
        'headers_env = { Authorization = "SHOP_KEY" }',
    )

    line = orders.triage("Where is my order?", customer=verified("../2?x"))
    orders.triage("Where is my order?", customer=verified(".."))
    orders.triage("Where is my order?", customer={"id": "2"})

    assert ANSWER in reply_of(line)["text"]
    assert api[1] == [("/customers/..%2F2%3Fx/orders", "Bearer k")]


@pytest.mark.parametrize("path", ["hang", "moved"])
def test_an_api_that_hangs_or_redirects_leads_to_a_hand_over(orders, api, path):
    use_http(orders, f"{api[0]}/{path}/{{customer_id}}", 'timeout = "1s"')

    assert (
        escalation_of(orders.triage("Where is my order?", customer=verified("1")))["reason"]
        == "source_down"
    )
    assert [path for path, _ in api[1]] == [f"/{path}/1"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('type = "sql"\nurl_env = "X"\nquery = "select 1"', "must select by"),
        ('type = "sql"\nurl_env = "UNSET_DB"\nquery = "%(customer_id)s"', "UNSET_DB is not set"),
        ('type = "http"\nurl = "http://{customer_id}/x"', "fixed host"),
        ('type = "http"\nurl = "http://127.0.0.1/{order_id}"', "must select by"),
        ('type = "ldap"', "no source type 'ldap'"),
    ],
)
def test_an_unsafe_or_incomplete_source_is_refused_at_the_start(desk, source, message):
    desk.configure(f"[sources.orders]\n{source}")

    with pytest.raises(InputError, match=message):
        desk.app.dry_run()


PLUGIN = """
import threading

class Ledger:
    def __init__(self, options):
        self.meeting = threading.Barrier(options["callers"])

    def fetch(self, lookup):
        self.meeting.wait()
        return [{"id": "A-1", "price": 19.9, "placed": "2026-03-03"}]
"""


@pytest.mark.parametrize(("callers", "purpose"), [(3, "answer"), (4, "acknowledge")])
def test_a_plug_in_is_called_in_parallel_and_left_behind_if_it_never_returns(
    orders, monkeypatch, callers, purpose
):
    orders.write("site/ledger_plugin.py", PLUGIN)
    orders.write("site/ledger-1.dist-info/METADATA", "Name: ledger\nVersion: 1\n")
    orders.write(
        "site/ledger-1.dist-info/entry_points.txt",
        "[deskhand.sources]\nledger = ledger_plugin:Ledger\n",
    )
    monkeypatch.syspath_prepend(orders.folder / "site")
    orders.configure(f'[sources.orders]\ntype = "ledger"\ncallers = {callers}\ntimeout = "1s"')

    lines = orders.triage_all([{"text": "Where is my order?", "customer": verified("1")}] * 3)

    assert [reply_of(line)["purpose"] for line in lines] == [purpose] * 3


@pytest.fixture
def three_held_replies(orders, api):
    use_http(orders, f"{api[0]}/{{customer_id}}", 'timeout = "30s"')
    orders.edit("deskhand.toml", "[autonomy]", '[autonomy]\nreply = "automatic"')
    for id in "ABC":
        orders.send("Where is order A-1?", id=id, customer=verified("1"))
    assert orders.sent() == []


@pytest.mark.usefixtures("three_held_replies")
def test_the_last_checks_of_several_replies_wait_for_the_source_together(orders, monkeypatch):
    together, fetch = threading.Barrier(3, timeout=10), HttpSource.fetch

    def fetch_together(source, lookup):
        together.wait()
        return fetch(source, lookup)

    monkeypatch.setattr(HttpSource, "fetch", fetch_together)
    with time_sliced(TimeSlicer()):
        orders.wait(minutes=1)

    assert [ANSWER in each["text"] for each in orders.sent()] == [True] * 3


@pytest.mark.usefixtures("three_held_replies")
def test_a_pause_during_the_last_checks_stops_the_whole_batch(orders, monkeypatch):
    fetch = HttpSource.fetch

    def pause_and_fetch(source, lookup):
        orders.app.stores.controls.set_paused(True)
        return fetch(source, lookup)

    monkeypatch.setattr(HttpSource, "fetch", pause_and_fetch)
    orders.wait(minutes=1)

    blocked = orders.actions("actions.blocked", kind="reply")
    assert [each["checks"][0]["check"] for each in blocked] == ["paused"] * 3
    assert orders.sent() == []
