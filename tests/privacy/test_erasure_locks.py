"""What goes on while one tenant's erasure holds its lock."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager

import pytest

from deskhand.app.tasks import periodic_tasks
from deskhand.domain.errors import DeskhandError
from deskhand.domain.models import Example
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import TICKETS
from deskhand.helpdesk import middleware
from deskhand.insights import incident_detector
from deskhand.privacy.erasure import _Deletion
from deskhand.store import projection
from deskhand.store.auth.tokens import TokenScope
from deskhand.store.projection import Projection
from tests.helpdesk.test_sign_in import sign_in, with_password
from tests.privacy.test_erasure import MARTA, forget
from tests.streams.kafka.test_runner import Cluster
from tests.support.database import query, tables_with
from tests.support.desk import eventually
from tests.support.http_client import is_signed_in, program, signed_in, visitor
from tests.support.insights import run_tasks


@contextmanager
def erasing(desk, name="C-101"):
    """The customer's rows are deleted but not yet committed. Work goes to the threads given."""
    subject_data = desk.app.stores.erasures.find("default", name)
    with (
        ThreadPoolExecutor() as pool,
        desk.app.database.as_tenant("default", writes=False) as connection,
    ):
        deletion = _Deletion(connection, "default")
        deletion.lock_out_writers()
        deletion.remove_person(subject_data, desk.now)
        yield pool


def summed_up(desk):
    return {thread for (thread,) in query(desk.url, "select thread_id from ticket_facts")}


def test_another_tenants_sign_ins_pages_tasks_and_erasures_go_on(desk):
    with_password(desk, tenant="other")
    for tenant in ("default", "other"):
        desk.add_doc("hours", "We are open on Mondays.", tenant)
        desk.app.policy_service.tolerate(tenant, "ann", 0.05)
    desk.send("Where is my quokka?", id="her first", customer=MARTA)
    run_tasks(desk)
    query(desk.url, "update questions set vector = null, asked_at = '2000-01-01'")
    query(desk.url, "insert into log_lines values ('default', 'a', 'C-101', '2000-01-01', '{}')")
    desk.send("Is my quokka late?", id="her second", customer=MARTA)
    desk.send("Do you sell tents?", id="his")

    def work_elsewhere():
        client = visitor(desk)
        sign_in(client, tenant="other")
        assert is_signed_in(client)
        ticket = {"id": "theirs", "text": "Do you sell boots?"}
        crm = program(desk, TokenScope.SUBMIT, tenant="other")
        assert crm.post("/api/v1/tickets", json=ticket).status_code == 202
        desk.runner.drain()
        desk.triage("Do you sell lamps?", tenant="other")
        run_tasks(desk, *{e.name for e in periodic_tasks(desk.app)} - {"retrain on corrections"})
        admin = signed_in(desk, "admin", tenant="other")
        assert [admin.get(e).status_code for e in ("/ticket?id=theirs", "/insights")] == [200, 200]
        assert not forget(desk, "C-7", "other").erased.rows

    with erasing(desk) as pool:
        pool.submit(work_elsewhere).result(60)
        assert summed_up(desk) == {"her first", "theirs"}
        assert query(desk.url, "select tenant from questions where vector > ''") == [("other",)]
        assert query(desk.url, incident_detector._SQL["tenants_to_examine"]) == []
    run_tasks(desk)

    assert summed_up(desk) == {"his", "theirs"}
    assert tables_with(desk.url, "quokka", "C-101", "her first", "her second") == set()


def submit(desk, id, **fields):
    desk.app.publisher.submit([Ticket(id=id, text="Hello", **fields)])


def news(desk):
    ids = []
    reader = Projection(desk.app.database, "test", [TICKETS])
    reader.catch_up(lambda _, events: ids.extend(each.data.id for each in events))
    return ids


def test_a_projection_applies_postponed_events_once_and_in_order_and_no_erased_one(
    desk, monkeypatch
):
    submit(desk, "A")
    submit(desk, "hers", customer=MARTA)
    submit(desk, "theirs", tenant="other")
    submit(desk, "B")
    with erasing(desk) as pool:
        assert pool.submit(news, desk).result(60) == ["theirs"]
    submit(desk, "C")
    assert news(desk) == ["A", "B", "C"]

    def read_and_then_erase(*arguments, **options):
        page = read(*arguments, **options)
        monkeypatch.undo()
        forget(desk, "C-102")
        return page

    submit(desk, "his", customer={"id": "C-102"})
    submit(desk, "D")
    read = projection.events_after
    monkeypatch.setattr(projection, "events_after", read_and_then_erase)
    assert news(desk) == ["D"]


def test_only_so_many_requests_wait_so_that_other_tenants_have_threads(desk, monkeypatch):
    monkeypatch.setattr(middleware, "_MAX_WAITING_FOR_ERASURE", 1)
    client = program(desk, TokenScope.SUBMIT)
    for text in ("Hello", "Hello again"):
        with erasing(desk) as pool:
            posts = [pool.submit(client.post, "/api/v1/tickets", json={"text": text}) for _ in "AB"]
            refused = next(as_completed(posts, 30)).result()

        assert refused.headers["retry-after"]
        assert sorted(each.result().status_code for each in posts) == [202, 503]


@pytest.mark.kafka
def test_on_kafka_another_tenants_ticket_overtakes_those_that_wait_for_the_erasure(desk, kafka):
    def read():
        return [each["data"]["ticket_id"] for each in desk.events("intents")]

    desk.send("Where is my quokka?", id="hers", customer=MARTA)
    held = [{"id": f"A{n}", "thread_id": "A", "text": f"Is parcel {n} late?"} for n in range(3)]
    other = {"id": "B", "tenant": "other", "text": "Do you sell boots?"}
    with closing(Cluster(kafka, desk)) as cluster:
        desk.start("run")
        cluster.produce([other | {"id": "first"}])
        eventually(lambda: "first" in read())
        with erasing(desk):
            cluster.produce([*held, other], key=b"one partition")
            eventually(lambda: "B" in read())
        eventually(lambda: read() == ["first", "B", "A0", "A1", "A2"])


def test_an_erasure_is_refused_while_a_model_is_trained_on_rows_that_it_cannot_reach(desk):
    refusals = []

    def progress(label, total):
        with pytest.raises(DeskhandError, match="Try again") as refusal:
            forget(desk, "C-101")
        refusals.append(refusal)
        return lambda done: None

    wishes = {"refund": "I want my money back for", "track": "Where is"}
    rows = [Example(f"{e} order {n}", intent) for intent, e in wishes.items() for n in range(8)]
    desk.app.models.train("default", rows, progress=progress)
    assert refusals
    forget(desk, "C-101")
