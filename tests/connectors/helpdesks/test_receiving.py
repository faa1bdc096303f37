"""How messages get in: webhooks, catching up, and who counts as whom."""

from datetime import datetime

import pytest

from deskhand.cli.commands.forget import erasure_service
from deskhand.domain.errors import UnavailableError
from deskhand.store.repositories.remote_threads import RemoteThreads
from tests.support.database import tables_with
from tests.support.desk import CHARGED_TWICE
from tests.support.helpdesks.connected import MEMBERSHIP, SHIPPING, only
from tests.support.helpdesks.standin import ANN, LENA, MARTA, OUR_USER

pytestmark = [pytest.mark.connectors, pytest.mark.slow]


def test_a_message_announced_twice_gives_one_decision_and_two_alike_give_two(link, vendor):
    case = link.ask(SHIPPING)
    vendor.deliver(*vendor.webhook(case))
    link.work(600)
    assert (len(link.events(case, "tickets")), len(case.received)) == (1, 1)

    vendor.write(case, LENA, SHIPPING)
    link.work()

    assert [each["text"] for each in link.events(case, "tickets")] == [SHIPPING, SHIPPING]
    assert len(link.events(case, "contexts")) == 2


def test_a_webhook_that_is_forged_stale_or_not_stored_is_not_acknowledged(
    link, vendor, monkeypatch
):
    vendor.loses_hooks = True
    case = vendor.open(SHIPPING)
    headers, body = vendor.webhook(case)
    refused = [
        vendor.webhook(case, secret="another"),
        (headers, body.replace(str(case.id), "1")),
        ({}, body),
    ]
    if vendor.name != "zammad":
        refused += [vendor.webhook(case, age=600), vendor.webhook(case, age=-600)]

    assert {vendor.deliver(*each).status_code for each in refused} == {401}
    assert link.connection.threads.find(f"desk:{case.id}") is None

    def down(*_):
        raise UnavailableError("Postgres is away.")

    with monkeypatch.context() as patch:
        patch.setattr(RemoteThreads, "touch", down)
        assert vendor.deliver(headers, body).status_code == 503
    assert vendor.deliver(headers, body).status_code == 204
    assert link.connection.threads.find(f"desk:{case.id}").remote_id == str(case.id)
    assert vendor.requests == []


def test_a_signed_webhook_without_a_plain_id_is_kept_and_leads_to_no_request(vendor):
    path = "../users"
    events = {
        "zendesk": f'{{"subject": "zen:ticket:{path}"}}',
        "chatwoot": f'{{"event": "conversation_updated", "id": "{path}"}}',
        "zammad": f'{{"ticket": {{"id": "{path}"}}}}',
    }

    answers = [vendor.deliver(*vendor.signed(each)) for each in (events[vendor.name], "{}", "<a>")]

    assert [(e.status_code, "dead letter" in e.text) for e in answers] == [(422, True)] * 3


@only("zammad")
def test_a_replayed_webhook_changes_nothing(link, vendor):
    case = vendor.open(MEMBERSHIP)
    captured = vendor.webhook(case)
    link.work()
    vendor.change(case, group="Technical", is_solved=True)
    link.work()
    before = (link.conversation(case), len(case.entries), case.changed_at)

    assert vendor.deliver(*captured).status_code == 204
    link.work()

    assert (link.conversation(case), len(case.entries), case.changed_at) == before


def test_catching_up_finds_what_was_lost_with_its_own_time_and_then_rests(link, vendor):
    vendor.loses_hooks = True
    cases = [
        vendor.open(f"Hello {number}", is_automatic=True, channel="email") for number in range(4)
    ]
    asked = vendor.open(SHIPPING)
    link.work(600)

    for case in (*cases, asked):
        [ticket] = link.events(case, "tickets")
        assert datetime.fromisoformat(ticket["created_at"]) == case.entries[0].at
    assert [len(each.received) for each in (*cases, asked)] == [0, 0, 0, 0, 1]

    link.work(60)
    link.work(60)
    vendor.requests.clear()
    link.work(60)
    assert len(vendor.requests) == 1


def test_a_second_change_within_the_second_of_a_poll_is_found(link, vendor):
    vendor.loses_hooks = True
    case = vendor.open("Hello", is_automatic=True, channel="email")
    link.work(60)
    polled = case.changed_at
    vendor.write(case, LENA, "Hello again", is_automatic=True, channel="email")
    case.changed_at = polled

    link.work(60)

    assert len(link.events(case, "tickets")) == 2


@only("zendesk")
def test_tagging_a_ticket_from_before_the_connection_brings_no_reply(link, vendor):
    case = vendor.open(SHIPPING)
    case.entries[0].at = datetime.fromisoformat("2025-01-01T00:00:00Z")
    vendor.change(case, tags=["audit"])

    link.work()

    assert (link.conversation(case), case.received) == (None, [])


def test_only_a_sender_who_was_signed_in_gets_account_data(link, vendor):
    cases = [link.charged_twice(channel=each) for each in ("portal", "email", "form")]
    if vendor.name != "chatwoot":
        cases.append(vendor.open(CHARGED_TWICE, MARTA))
        cases[-1].entries[0].raw["submitter"] = ANN.id
        link.work()

    signed_in, *others = [link.events(each, "tickets")[0]["customer"] for each in cases]

    assert signed_in["verified"]
    assert not any(each["verified"] for each in others)
    assert ["EUR" in "".join(each.received) for each in cases] == [True] + [False] * len(others)


def test_a_long_thread_is_read_whole_as_text_without_the_systems_lines(link, vendor):
    vendor.loses_hooks = True
    case = vendor.open("1 < 2 & <b>3</b>\nsecond line", subject="Sums")
    vendor.write(case, None, "We have received your request.")
    for number in range(104):
        vendor.write(case, ANN, f"*note* {number}", private=True)
    vendor.write(case, OUR_USER, "Typed by whoever owns the token.")
    forged = {"deskhand": "a mark"}
    raw = {"metadata": forged, "content_attributes": forged, "preferences": forged}
    vendor.write(case, LENA, "Thanks", raw=raw)

    thread = link.connection.connector.read_thread(str(case.id))

    first, *notes, typed, last = thread.messages
    assert (thread.subject, first.text) == ("Sums", "1 < 2 & <b>3</b>\nsecond line")
    assert [(e.author, e.private, e.text) for e in notes] == [
        ("agent", True, f"*note* {number}") for number in range(104)
    ]
    assert (typed.author, last.author, last.mark) == ("agent", "customer", None)


def test_two_auto_responders_cannot_loop(link, vendor):
    """This one sets no headers, and answers from a new address in a new ticket."""
    for number in range(30):
        case = link.ask(by=vendor.new_person(f"desk@{number}.example"), channel="email")
        if not case.received:
            break

    assert 0 < number < 10
    assert link.conversation(case).escalated


@only("zendesk")
def test_an_erased_thread_does_not_come_back(link, vendor):
    customer = vendor.new_person("odile.quenneville@example.com")
    case = link.ask(MEMBERSHIP, customer)
    vendor.write(case, ANN, "Dear Odile, it is on our site.")
    link.work()
    app = link.shop.app
    erasure_service(app).forget(
        "default", app.stores.erasures.find("default", customer.email), "a test"
    )

    for note in ("Odile rang.", "Odile rang again."):
        vendor.write(case, ANN, note, private=True)
        vendor.change(case, group="Technical")
        link.work()

    assert link.conversation(case) is None
    assert tables_with(link.shop.url, "odile") == set()

    vendor.write(case, customer, SHIPPING)
    link.work()
    assert link.events(case, "tickets")[-1]["text"] == SHIPPING
    assert (tables_with(link.shop.url, "Odile rang", "Dear Odile"), case.received) == (set(), [])
