"""What Zammad does and the other helpdesks do not."""

import pytest

from deskhand.connectors.contract import Labels, RefusedError
from tests.support.helpdesks.connected import SHIPPING, only, reconfigured
from tests.support.helpdesks.standin import LENA
from tests.support.helpdesks.zammad import MAILBOX

pytestmark = [pytest.mark.connectors, pytest.mark.slow, only("zammad")]

GOOGLE_GROUP = {
    "Precedence": "list",
    "List-ID": "<help.shop.example>",
    "List-Unsubscribe": "<mailto:leave@shop.example>",
    "X-Google-Group-Id": "1042",
}


def test_an_empty_required_field_stops_only_the_move_and_is_named(link, vendor):
    vendor.requires_topic = True

    case = link.ask("I was charged twice. This is urgent, I want to speak to a real person.")

    assert (case.group, "deskhand_needs_person" in case.tags) == ("Inbox", True)
    assert "handed this to a person" in case.notes[-1]
    assert "the required field 'topic' is empty; give it a value in" in link.failures()


def test_a_resolved_ticket_is_closed_with_its_intent_in_the_required_field(closing, vendor):
    vendor.requires_topic = True
    case = closing.ask(channel="email")

    closing.work(300)
    vendor.write(case, LENA, "Great, thanks!", channel="email")
    closing.work()

    assert (case.closings, case.intent, closing.reviews(case)) == (1, "shipping_question", [])


@pytest.mark.parametrize("version", [(6, 5), (7, 0)])
def test_a_default_fills_only_an_empty_required_field_and_is_no_label(link, vendor, version):
    vendor.version, vendor.loses_hooks = version, True
    cases = optional, empty, filled = [
        vendor.open("Hi", intent=each, tags=["intent_refund"]) for each in (None, "", "Parcel")
    ]

    with reconfigured(link, field_defaults={"topic": "other"}) as connector:
        for case in cases:
            vendor.requires_topic = case is not optional
            thread = connector.read_thread(str(case.id))
            connector.apply(Labels(group="Billing"), thread)
            connector.close_thread(thread)
        imported = [each.intent for page in connector.solved(None) for each in page.items]

    assert {(each.group, each.closings) for each in cases} == {("Billing", 1)}
    assert (optional.intent, empty.intent, filled.intent) == (None, "other", "Parcel")
    assert imported == [None, None, "Parcel"]


def test_a_default_that_cannot_work_is_refused_by_name(link, vendor):
    vendor.requires_topic, case = True, vendor.open("Hi")

    with reconfigured(link, field_defaults={"topic": "misc", "tpoic": "other"}) as connector:
        with pytest.raises(RefusedError, match="'tpoic', which is no ticket field"):
            list(connector.check())
        with pytest.raises(RefusedError, match="not allow that value in the field 'topic'"):
            connector.close_thread(connector.read_thread(str(case.id)))


def test_a_reply_goes_to_reply_to_and_never_to_a_no_reply_address(link, vendor):
    site = vendor.new_person("no-reply@forms.example")
    named = link.ask(by=site, channel="email", headers={"Reply-To": f"Lena <{LENA.email}>"})
    listed = link.ask(channel="email", headers={"Reply-To": MAILBOX})
    unnamed = link.ask(by=site, channel="email")

    recipients = [
        [each.raw["to"] for each in case.entries if "to" in each.raw]
        for case in (named, listed, unnamed)
    ]
    assert recipients == [[LENA.email], [LENA.email], []]
    assert link.undelivered(unnamed)[0] == "refused"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (GOOGLE_GROUP, None),
        (GOOGLE_GROUP | {"Auto-Submitted": "auto-replied"}, "auto_reply"),
        ({"List-Unsubscribe": "<https://news.example/leave>"}, "list"),
    ],
)
def test_a_customer_behind_a_group_address_is_no_machine(link, vendor, headers, expected):
    case = vendor.open(SHIPPING, channel="email", headers=headers)

    for _ in range(2):
        [message] = link.connection.connector.read_thread(str(case.id)).messages
        assert (message.automated, message.sender.email) == (expected, LENA.email)
    assert sum("ticket_article_plain" in each for each in vendor.requests) == 1


def test_a_group_that_sends_in_its_own_name_hides_no_customer(link, vendor):
    rewritten = {"From": f"'Lena' via Help <{MAILBOX}>", "X-Original-Sender": LENA.email}
    group = vendor.new_person(MAILBOX)

    case = link.ask(by=group, channel="email", headers=GOOGLE_GROUP | rewritten)

    assert case.entries[-1].raw["to"] == LENA.email


def test_a_release_whose_search_finds_nothing_is_refused(link, vendor):
    vendor.version, vendor.loses_hooks = (6, 4), True
    vendor.open(SHIPPING)

    link.work(60)

    assert "Zammad 6.5 or later" in link.failures()
    with pytest.raises(RefusedError, match=r"Zammad 6\.5 or later"):
        list(link.connection.connector.check())


def test_access_through_a_role_is_enough_to_move_a_ticket(link, vendor):
    vendor.access_through = "Role"

    assert link.charged_twice().group == "Billing"
    with reconfigured(link, groups={"billing": "Billing"}) as connector:
        assert "the group Billing is there" in list(connector.check())


def test_an_urgent_ticket_is_set_high_and_that_is_not_taken_for_a_persons_change(link, vendor):
    case = link.ask("The charger caught fire and burned my hand.")
    vendor.change(case)
    link.work()

    remote = link.shop.app.connections.by_name["desk"].threads.find(f"desk:{case.id}")
    assert (case.priority, remote.given.priorities) == ("high", ("high",))
    assert not remote.known.is_ranked
