"""The scheduler, on the real stages. Tests assert what overtakes what, and never a time."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import STAGES
from deskhand.store.auth.tokens import TokenScope
from deskhand.store.notifications import listening
from deskhand.streams.embedded import run_embedded
from deskhand.training.model_store import SHARED
from deskhand.training.registry import IntentRegistry
from tests.handlers.deliver.test_calls import ask, bank  # noqa: F401
from tests.handlers.test_llm_roles import use
from tests.streams.kafka.test_runner import Cluster
from tests.support.database import query
from tests.support.desk import eventually
from tests.support.http_client import program
from tests.support.llm_servers import stand_in


@contextmanager
def running(desk):
    stop, app = threading.Event(), desk.app
    app.processor()
    with ThreadPoolExecutor() as pool:
        worker = pool.submit(run_embedded, STAGES, app.database, lambda _: app.processor(), stop)
        try:
            yield
        finally:
            stop.set()
        worker.result()


@contextmanager
def gate():
    opened = threading.Event()
    try:
        yield opened
    finally:
        opened.set()


def submit(desk, tenant, *ids, **fields):
    """Each asks for a person, so its escalation is delivered with no review."""
    text = "I want to speak to a human about parcel {}."
    tickets = [Ticket(id=id, tenant=tenant, text=text.format(id), **fields) for id in ids]
    desk.app.publisher.submit(tickets)


def reached(desk, topic, tenant):
    return [each["data"]["ticket_id"] for each in desk.events(topic) if each["tenant"] == tenant]


def test_a_tenant_whose_model_is_being_trained_holds_up_nobody_else(shop, monkeypatch):
    store, is_training = shop.app.stores.model_store, threading.Event()
    active, load = store.active, IntentRegistry._load

    def slow_for_one(registry, tenant, chosen):
        if tenant == "slow":
            is_training.set()
            trained.wait()
        return load(registry, SHARED, chosen)

    monkeypatch.setattr(IntentRegistry, "_load", slow_for_one)
    monkeypatch.setattr(store, "active", lambda tenant: active(SHARED))
    with running(shop), gate() as trained:
        submit(shop, "slow", *"ABC")
        assert is_training.wait(60)
        submit(shop, "quiet", "Q")

        eventually(lambda: reached(shop, "actions.delivered", "quiet"))
        assert reached(shop, "intents", "slow") == []


def test_storing_a_ticket_notifies_a_listener(desk):
    heard = threading.Event()
    listener = """
        select 1 from pg_stat_activity
        where datname = current_database() and state = 'idle' and query ~ '^listen'
    """
    with listening(desk.app.database, heard.set):
        eventually(lambda: query(desk.url, listener))
        assert not heard.is_set()
        submit(desk, "acme", "T")
        assert heard.wait(60)


def test_a_hanging_call_holds_up_only_its_own_conversation(shop, bank):  # noqa: F811
    call = ask(shop)
    with running(shop), gate() as answered:
        bank.meanwhile = answered.wait
        review = Review(ticket_id="T", reviewer="ann", decision="approve", action_id=call["id"])
        shop.app.publisher.review(review)
        eventually(lambda: bank.requests)
        reply = Review(ticket_id="T", reviewer="ann", decision="reply", text="We are on it.")
        assert shop.app.publisher.review(reply).accepted
        submit(shop, "default", "other")

        eventually(lambda: "other" in reached(shop, "actions.delivered", "default"))
        assert shop.sent() == []
        answered.set()
        eventually(shop.sent)

    types = [each["type"] for each in shop.actions("actions.delivered")]
    assert types.index("call") < types.index("reply")
    assert len(bank.requests) == 1


def test_language_model_calls_overlap_up_to_the_limit_and_keep_a_conversations_order(desk):
    answered = threading.Event()
    with stand_in(lambda body: answered.wait() and {"summary": "A parcel."}) as server:
        use(desk, server.url, ["brief"], more='timeout = "100s"')
        desk.configure("[limits]\nconcurrent_calls = 3")
        submit(desk, "acme", *"ABCDE")
        with running(desk):
            try:
                eventually(lambda: len(server.requests) == 3)
                submit(desk, "acme", "A2", thread_id="A")
                submit(desk, "quiet", "Q")
                eventually(lambda: len(desk.events("contexts")) == 7)
                eventually(lambda: len(server.requests) == 4)
                assert "parcel Q" in json.dumps(server.requests[3])
            finally:
                answered.set()
            eventually(lambda: len(reached(desk, "actions.proposed", "acme")) == 6)

    proposed = reached(desk, "actions.proposed", "acme")
    assert proposed.index("A") < proposed.index("A2")


def _a_minute_passes(desk):
    query(
        desk.url, "update rate_buckets set counted_at = counted_at - interval '1 min' returning 1"
    )


def _check_rate(desk, send):
    send()
    eventually(lambda: reached(desk, "actions.delivered", "quiet"))
    eventually(lambda: len(reached(desk, "intents", "flood")) >= 2)
    assert reached(desk, "intents", "flood") == ["A", "B"]
    _a_minute_passes(desk)
    eventually(lambda: reached(desk, "intents", "flood") == list("ABCD"))


def test_tickets_past_a_tenants_rate_wait_and_none_is_dropped(desk):
    desk.configure("[limits]\ntenants = { flood = 2 }")
    submit(desk, "flood", *"ABCD")
    with running(desk):
        _check_rate(desk, lambda: submit(desk, "quiet", "Q"))


@pytest.mark.kafka
def test_on_kafka_a_ticket_overtakes_those_that_wait_in_its_partition(desk, kafka):
    desk.configure("[limits]\ntenants = { flood = 2 }")
    tickets = [{"id": id, "tenant": "flood", "text": f"Where is parcel {id}?"} for id in "ABCD"]
    quiet = {"id": "Q", "tenant": "quiet", "text": "Where is my parcel?"}
    with closing(Cluster(kafka, desk)) as cluster:
        desk.start("run")
        _check_rate(desk, lambda: cluster.produce([*tickets, quiet], key=b"one partition"))
        eventually(lambda: query(desk.url, "select deskhand.inbox_size()") == [(0,)])


def test_the_api_answers_429_past_a_tenants_rate_and_stores_nothing(desk):
    desk.configure("[limits]\ntickets_per_minute = 2")
    client, other = (program(desk, TokenScope.SUBMIT, tenant=each) for each in ("acme", "other"))

    def post(by, id):
        return by.post("/api/v1/tickets", json={"id": id, "text": "Hello"})

    *accepted, refused = [post(client, id) for id in "ABC"]

    assert [each.status_code for each in (*accepted, refused)] == [202, 202, 429]
    assert 0 < int(refused.headers["Retry-After"]) <= 30
    assert "2 tickets a minute" in refused.json()["error"]
    assert len(desk.events("tickets")) == 2
    assert post(other, "A").status_code == 202
    _a_minute_passes(desk)
    assert post(client, "C").json()["duplicate"] is False
