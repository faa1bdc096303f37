"""Signed webhooks in and out. The signatures here are made by hand, from the convention."""

import base64
import hashlib
import hmac
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from deskhand.app.tasks import periodic_tasks
from deskhand.domain.errors import InputError, UnavailableError
from deskhand.store.event_store import EventStore
from tests.support.desk import CHARGED_TWICE, verified
from tests.support.forms import fields_of, page_text, soup_of
from tests.support.http_client import signed_in, visitor
from tests.support.periodic_tasks import turn

pytestmark = pytest.mark.connectors

KEY = b"a key of no less than 24 bytes"
SECRET = "whsec_" + base64.b64encode(KEY).decode()
TICKET = {"id": "7", "text": CHARGED_TWICE, "customer": verified("C-101")}


def signature(id, timestamp, body, key=KEY):
    mac = hmac.digest(key, f"{id}.{timestamp}.".encode() + body, hashlib.sha256)
    return "v1," + base64.b64encode(mac).decode()


def announce(shop, payload, id="msg_1", age=0, key=KEY):
    body, timestamp = json.dumps(payload).encode(), int(time.time()) - age
    headers = {
        "webhook-id": id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,b2xk {signature(id, timestamp, body, key)}",
    }
    return visitor(shop).post("/hooks/shop", content=body, headers=headers)


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        id, timestamp = self.headers["webhook-id"], self.headers["webhook-timestamp"]
        is_signed = self.headers["webhook-signature"] == signature(id, timestamp, body)
        data = json.loads(body)["data"]
        is_reply = data["action"]["type"] == "reply"
        status = self.server.statuses.pop(0) if is_reply and self.server.statuses else 200
        self.server.posts.append((id, data))
        if status:
            self.send_response(status if is_signed else 401)
            self.send_header("Retry-After", "120")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver(shop, monkeypatch, tmp_path):
    (tmp_path / "secret").write_text(SECRET + "\n")
    monkeypatch.setenv("SHOP_HOOK_FILE", str(tmp_path / "secret"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.posts, server.statuses = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/actions"
        shop.edit("deskhand.toml", 'reply = "review"', 'reply = "automatic"')
        shop.edit("deskhand.toml", "[replies]", '[replies]\nsettle = "0s"')
        shop.configure(
            f'[connections.shop]\ntype = "webhook"\nsecret_env = "SHOP_HOOK"\nurl = "{url}"'
        )
        yield server
        server.shutdown()


def work(shop, seconds=0):
    shop.wait(seconds=seconds)
    while turn(shop.app):
        shop.runner.drain()


def replies(receiver):
    return [(id, data) for id, data in receiver.posts if data["action"]["type"] == "reply"]


def test_one_message_announced_twice_is_answered_once_and_two_alike_twice(shop, receiver):
    wrapped = {"type": "ticket.created", "data": TICKET}
    answers = [announce(shop, wrapped), announce(shop, wrapped)]
    answers.append(announce(shop, {"text": CHARGED_TWICE, "customer": verified("C-101")}, "msg_2"))
    shop.send(CHARGED_TWICE, id="from elsewhere", customer=verified("C-101"))

    work(shop)

    assert [each.status_code for each in answers] == [204, 204, 204]
    assert sorted((d["tenant"], d["thread_id"]) for _, d in replies(receiver)) == [
        ("default", "7"),
        ("default", "msg_2"),
    ]
    types = [data["action"]["type"] for _, data in receiver.posts if data["thread_id"] == "7"]
    assert types == ["classify", "route", "reply"]
    assert SECRET not in json.dumps(shop.events("tickets", "actions.delivered"))


def test_another_tenants_ticket_is_refused_and_kept(shop, receiver):
    payloads = [TICKET | {"tenant_id": "eu"}, {"type": "new", "tenant": "eu", "data": TICKET}]

    answers = [announce(shop, each, f"msg_{n}") for n, each in enumerate(payloads)]

    assert [each.status_code for each in answers] == [422, 422]
    assert "another tenant" in answers[0].json()["error"]
    assert (len(shop.events("dead-letters")), shop.events("tickets")) == (2, [])


def test_a_ticket_is_read_as_a_files_row_is(shop, receiver):
    announce(shop, {"id": 7, "subject": "Help", "body": "It caught fire", "is_private": 1})

    [ticket] = [each["data"] for each in shop.events("tickets")]
    assert (ticket["id"], ticket["text"], ticket["private"]) == ("shop:7", "It caught fire", True)


def test_what_is_forged_stale_or_not_stored_is_not_acknowledged(shop, receiver, monkeypatch):
    refused = [
        announce(shop, TICKET, key=b"another key, also of 24 bytes"),
        announce(shop, TICKET, age=600),
        announce(shop, TICKET, age=-600),
        visitor(shop).post("/hooks/shop", json=TICKET),
        visitor(shop).post("/hooks/other", json=TICKET),
    ]

    def down(*_):
        raise UnavailableError("Postgres is away.")

    monkeypatch.setattr(EventStore, "append", down)
    refused.append(announce(shop, TICKET))

    assert [each.status_code for each in refused] == [401, 401, 401, 401, 404, 503]
    assert shop.events("tickets") == []


def test_a_signed_message_that_is_no_ticket_is_kept(shop, receiver):
    response = announce(shop, {"data": {"id": "7"}})

    assert (response.status_code, "needs a `text`" in response.text) == (422, True)
    [letter] = shop.events("dead-letters")
    assert letter["data"]["origin"] == "shop, webhook msg_1"


def test_a_lost_answer_is_repeated_under_the_same_id_and_a_rate_limit_is_kept(shop, receiver):
    receiver.statuses = [None, 429]
    announce(shop, TICKET)
    counts = []

    for seconds in (0, 10, 100, 30, 600):
        work(shop, seconds)
        counts.append(len(replies(receiver)))

    assert counts == [1, 2, 2, 3, 3]
    assert len({id for id, _ in replies(receiver)}) == 1


def test_a_refused_reply_goes_to_a_person_and_an_admin_can_send_it_again(shop, receiver):
    receiver.statuses = [400]
    announce(shop, TICKET)
    work(shop)
    admin = signed_in(shop, "admin")
    page = admin.get("/failures")

    assert "HTTP status 400" in page_text(page)
    assert "has not reached the customer" in page_text(admin.get("/ticket?id=shop:7"))
    assert "shop:7" in page_text(admin.get("/?status=escalated&reason=undelivered"))
    form = soup_of(page).select_one("form[action='/failures/dispatch']")
    admin.post(form["action"], data=fields_of(form) | {"decision": "retry"})
    work(shop)
    assert len(replies(receiver)) == 2
    assert "Nothing has failed" in page_text(admin.get("/failures"))


def test_the_switch_stops_a_reply_that_is_already_in_the_outbox(shop, receiver):
    announce(shop, TICKET)
    shop.runner.drain()
    shop.app.stores.controls.set_paused(True)

    work(shop)

    assert replies(receiver) == []
    assert [each["data"]["cause"] for each in shop.events("actions.undelivered")] == ["withheld"]


def test_catch_all_takes_other_tickets_from_its_start_and_not_before(shop, receiver):
    shop.send(CHARGED_TWICE, id="before", customer=verified("C-101"))
    shop.configure("catch_all = true")
    work(shop, 1)

    shop.send(CHARGED_TWICE, id="after", customer=verified("C-101"))
    work(shop)

    assert [data["ticket_id"] for _, data in replies(receiver)] == ["after"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('type = "webhook"\nsecret_env = "UNSET_HOOK"', "UNSET_HOOK is not set"),
        ('type = "webhook"\nsecret_env = "SHORT_HOOK"', "24 or more bytes"),
        ('type = "webhook"\nsecret = "hunter2"', "secret: not a known setting"),
        ('type = "telex"', "no connection type 'telex'; use one of chatwoot, email, webhook"),
        ('type = "webhook"\ngroups = { sales = "Sales" }', "there is no team 'sales'"),
    ],
)
def test_a_connection_that_cannot_work_is_refused_at_the_start(
    desk, monkeypatch, settings, message
):
    monkeypatch.setenv("SHORT_HOOK", "c2hvcnQ=")
    desk.configure(f"[connections.shop]\n{settings}")

    with pytest.raises(InputError, match=message) as refusal:
        periodic_tasks(desk.app)

    assert "hunter2" not in str(refusal.value)
