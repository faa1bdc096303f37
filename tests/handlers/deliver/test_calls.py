import calendar
import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from deskhand.domain.actions import Reply
from deskhand.domain.errors import InputError
from deskhand.domain.events import caused_by, parse_event
from deskhand.domain.records import Record
from deskhand.domain.reviews import Review
from deskhand.streams.embedded import EmbeddedRunner
from tests.support.database import query, tables_with
from tests.support.desk import CHARGED_TWICE, of_type, verified

WORKFLOW = """
[workflows.refund]
url = "{url}"
arguments = {{ charge = "string", amount = "number" }}
limits = {{ amount = 60 }}
does = ["refunded"]
timeout = "20s"
"""
RULE = """call = "refund"
arguments = { charge = "pair[-1].id", amount = "pair[-1].amount" }
answer = "refunded.j2"
"""
DONE = "We have refunded {{ pair[-1].amount | money(pair[-1].currency) }} to your card."
RESPONSE = {"refund": {"id": "RF-quokka", "days": [3, 5]}}


class Bank(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Idempotency-Key"], body))
        self.server.meanwhile()
        if self.server.status:
            self.send_response(self.server.status)
            self.end_headers()
            self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture
def bank(shop):
    with ThreadingHTTPServer(("127.0.0.1", 0), Bank) as server:
        server.requests, server.status, server.meanwhile = [], 200, lambda: None
        server.body = json.dumps(RESPONSE).encode()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        shop.configure(WORKFLOW.format(url=f"http://127.0.0.1:{server.server_port}/refunds"))
        shop.edit("playbooks/duplicate_charge.toml", 'answer = "duplicate_charge.j2"\n', RULE)
        shop.write("templates/refunded.j2", DONE)
        yield server
        server.shutdown()


def ask(shop, id="T"):
    shop.send(CHARGED_TWICE, id=id, customer=verified("C-101"))
    return shop.actions("actions.review", "actions.blocked", "actions.verified", kind="call")[-1]


def approve(shop, id="T"):
    shop.review(id, "approve", action_id=ask(shop, id)["id"])


def approve_without_delivering(shop):
    review = Review(ticket_id="T", reviewer="ann", decision="approve", action_id=ask(shop)["id"])
    assert shop.app.publisher.review(review).accepted


def responses(shop):
    delivered = [each["data"] for each in shop.events("actions.delivered")]
    return [each["response"] for each in delivered if each["action"]["type"] == "call"]


def why_escalated(shop):
    return shop.actions("actions.delivered", kind="escalate")[-1]["brief"]["why"]


def test_a_call_waits_for_approval_and_its_reply_waits_for_the_call(shop, bank):
    call = ask(shop)
    shop.wait(minutes=30)
    assert (call["status"], bank.requests, shop.sent()) == ("review", [], [])

    shop.review("T", "approve", action_id=call["id"])

    [(key, body)] = bank.requests
    arguments = {"charge": "TX-88124", "amount": 49.9}
    assert key
    assert body == {"tenant": "default", "customer_id": "C-101", "arguments": arguments}
    assert "We have refunded 49.90 EUR" in shop.sent()[0]["text"]
    assert responses(shop) == [RESPONSE]


def test_a_body_that_is_not_json_does_not_undo_the_call(shop, bank):
    bank.body = b"<p>Done</p>"
    approve(shop)

    assert (responses(shop), len(shop.sent())) == ([None], 1)


def test_a_response_is_erased_with_its_customer(shop, bank):
    approve(shop)
    assert tables_with(shop.url, "RF-quokka") >= {"calls", "events"}

    found = shop.app.stores.erasures.find("default", "C-101")
    shop.app.stores.erasures.erase("default", found, "a test", shop.now)

    assert tables_with(shop.url, "RF-quokka") == set()


def test_a_response_expires_with_its_conversation_and_the_claim_stays(shop, bank):
    approve(shop)
    shop.review("T", "resolve")
    shop.wait(days=3)

    shop.app.stores.erasures.expire(shop.now - timedelta(days=1))

    assert tables_with(shop.url, "RF-quokka") == set()
    assert query(shop.url, "select state from calls") == [("done",)]


def test_a_deadline_that_a_weekend_put_off_does_not_put_off_retention(shop):
    shop.wait(days=(calendar.SATURDAY - shop.now.weekday()) % 7)
    shop.send("My quokka was charged twice.", id="T", customer=verified("C-101"))
    shop.review("T", "resolve")
    shop.wait(days=7)
    before = shop.now - timedelta(days=6, hours=23)
    assert (
        query(shop.url, "select max(due_at) from events where topic = 'timers.deadlines'")[0][0]
        > before
    )

    shop.app.stores.erasures.expire(before)

    assert query(shop.url, "select topic from events where thread_id = 'T'") == []


def test_a_second_ticket_does_not_refund_again(shop, bank):
    approve(shop)
    approve(shop, "again")

    assert len(bank.requests) == len(shop.sent()) == 1
    assert "already been made" in why_escalated(shop)


@pytest.mark.parametrize(
    ("status", "ending", "requests"),
    [(422, "nothing was done", 2), (500, "may have gone through", 1), (None, "may have gone", 1)],
)
def test_a_call_that_did_not_succeed_is_never_confirmed(shop, bank, status, ending, requests):
    bank.status = status
    approve(shop)
    assert ending in why_escalated(shop)

    approve(shop, "again")

    assert shop.sent() == []
    assert len(bank.requests) == requests


def test_a_crash_after_the_request_does_not_repeat_it(shop, bank, monkeypatch):
    call, commit = ask(shop), shop.app.stores.event_store.commit

    def crash(*arguments):
        if bank.requests:
            raise KeyboardInterrupt
        commit(*arguments)

    monkeypatch.setattr(shop.app.stores.event_store, "commit", crash)
    with pytest.raises(KeyboardInterrupt):
        shop.review("T", "approve", action_id=call["id"])
    shop.restart()
    shop.wait(minutes=1)

    assert len(bank.requests) == len(shop.sent()) == 1
    assert responses(shop) == [RESPONSE]


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("amount = 60", "amount = 40", "outside its limit"),
        ('charge = "string"', 'charge = "integer"', "must be"),
    ],
)
def test_arguments_are_typed_and_limited(shop, bank, old, new, reason):
    shop.edit("deskhand.toml", old, new)

    assert ask(shop)["status"] == "blocked"
    assert reason in why_escalated(shop)


def test_forged_arguments_and_an_early_confirmation_are_blocked(shop, bank):
    ask(shop)
    event = parse_event(shop.events("actions.proposed")[0])
    call = event.data.actions[-1]
    greedy = call.model_copy(update={"arguments": {"charge": "TX-88123", "amount": 59}})
    assert isinstance(call.then, Reply)
    forged = event.data.model_copy(update={"actions": (greedy, call.then)})
    shop.app.stores.event_store.append(caused_by(event, "forger", [forged], shop.now))
    shop.wait(minutes=1)

    checks = [
        {each["check"] for each in action["checks"]} for action in shop.actions("actions.blocked")
    ]
    assert checks == [{"preconditions"}, {"consistent"}]


def test_an_automatic_call_is_made_once_and_triage_makes_none(shop, bank):
    shop.configure('autonomy = "automatic"')
    shop.edit("deskhand.toml", 'reply = "review"', 'reply = "automatic"')
    [tried] = of_type(shop.triage(CHARGED_TWICE, customer=verified("C-101"))["actions"], "call")
    shop.wait(minutes=1)
    assert (tried["status"], bank.requests) == ("automatic", [])

    ask(shop)
    shop.wait(minutes=1)

    assert len(bank.requests) == len(shop.sent()) == 1


def test_the_kill_switch_stops_an_approved_call(shop, bank):
    approve_without_delivering(shop)
    shop.app.stores.controls.set_paused(True)
    shop.runner.drain()

    assert bank.requests == []
    assert "paused" in why_escalated(shop)


def test_an_argument_cannot_come_from_the_customers_words(shop, bank):
    shop.edit(
        "playbooks/duplicate_charge.toml", "[facts]", '[facts]\ntyped = "fields.transaction_id"'
    )
    shop.edit("playbooks/duplicate_charge.toml", '"pair[-1].id"', '"typed"')

    with pytest.raises(InputError, match="must come from evidence"):
        shop.app.dry_run()


def test_a_row_that_appears_while_a_call_waits_stops_it(shop, bank):
    need = '[needs.refunds]\nsource = "records"\nrequired = false\n[facts]'
    shop.edit("playbooks/duplicate_charge.toml", "[facts]", need)
    call = ask(shop)
    shop.app.ingestor.add_records(
        "default", [Record(kind="refunds", id="R-9", customer_id="C-101")]
    )

    shop.review("T", "approve", action_id=call["id"])

    assert bank.requests == []
    assert "new refunds" in why_escalated(shop)


def test_handing_back_withdraws_the_call_that_it_drafts_again(shop, bank):
    first = ask(shop)["id"]
    shop.review("T", "take_over")
    shop.review("T", "hand_back")

    drafts = shop.app.stores.event_store.conversation("default", "T").drafts
    [waiting] = [id for id, each in drafts.items() if each.action.type == "call"]
    assert waiting != first


def write_during_the_call(shop, bank):
    def write():
        event = shop._event("Hello? Is anyone there?", {"id": "T", "customer": verified("C-101")})
        shop.app.publisher.add([event])
        EmbeddedRunner(shop.app.processor(), ["interpret"]).drain()

    bank.meanwhile = write


def test_a_call_is_recorded_and_announced_though_the_customer_writes_while_it_runs(shop, bank):
    write_during_the_call(shop, bank)

    approve(shop)

    assert len(bank.requests) == len(shop.actions("actions.delivered", kind="call")) == 1
    [delivered] = shop.actions("actions.delivered", kind="call")
    assert delivered["id"] not in [each["id"] for each in shop.actions("actions.blocked")]
    assert ["We have refunded 49.90 EUR" in each["text"] for each in shop.sent()] == [True]
    assert shop.app.stores.event_store.conversation("default", "T").status == "open"


def test_a_second_worker_waits_for_the_call_that_the_first_is_making(shop, bank):
    bank.meanwhile = EmbeddedRunner(shop.app.processor(), ["deliver"]).drain

    approve(shop)
    shop.wait(seconds=2)

    assert len(bank.requests) == len(shop.sent()) == 1
    assert shop.actions("actions.blocked") == []


def test_a_call_in_doubt_is_escalated_though_the_customer_writes_while_it_runs(shop, bank):
    write_during_the_call(shop, bank)
    bank.status = 500

    approve(shop)
    shop.wait(minutes=1)

    whys = [each["brief"]["why"] for each in shop.actions("actions.delivered", kind="escalate")]
    assert any("may have gone through" in why for why in whys)


def test_no_call_is_made_if_the_reply_that_announces_it_would_be_blocked(shop, bank):
    shop.configure('autonomy = "automatic"')
    shop.edit("deskhand.toml", "[replies]", '[replies]\nforbidden = ["to your card"]')

    call = ask(shop)
    shop.wait(minutes=1)

    assert [each["check"] for each in call["checks"]] == ["announcement"]
    assert bank.requests == []
    assert "the workspace forbids saying this" in why_escalated(shop)


def test_an_approved_call_and_its_reply_go_though_the_ticket_is_resolved_at_once(shop, bank):
    approve_without_delivering(shop)

    shop.review("T", "resolve")

    assert len(bank.requests) == len(shop.sent()) == 1


def test_a_person_is_told_when_the_draft_that_announces_a_call_is_withdrawn(shop, bank):
    shop.configure('autonomy = "automatic"')
    ask(shop)
    shop.wait(minutes=10)
    assert (len(bank.requests), shop.sent()) == (1, [])

    shop.send("How do I descale the kettle?", id="T", customer=verified("C-101"))

    escalation = shop.actions("actions.delivered", kind="escalate")[0]
    assert escalation["reason"] == "undelivered"
    assert escalation["brief"]["found"] == ["already done: refund"]
