"""Reviews correct the moves."""

from datetime import UTC, datetime

import pytest

from deskhand.domain.ports import MoveCorrection
from deskhand.handlers.interpret.corrected_moves import CorrectionIndex
from deskhand.store.stored_events import unpack_with_cause_witness
from tests.support.desk import verified
from tests.support.forms import Ticket, page_text, soup_of
from tests.support.http_client import run_sql, signed_in
from tests.support.replay import is_exact, replays

THANKS = "Great, thanks a lot for all that!"


def answered_and_then(retail, text, thread="T", customer="ada"):
    retail.send("How long does a refund take?", thread_id=thread, customer=verified(customer))
    retail.review(thread, "reply", text="About a week.")
    retail.review(thread, "hand_back")
    retail.wait(minutes=1)
    return retail.send(text, thread_id=thread, customer=verified(customer))


def state(retail, thread="T"):
    return retail.app.stores.event_store.conversation("default", thread)


def last_move(retail):
    return retail.events("intents")[-1]["data"]["move"]


def test_a_corrected_closing_is_decided_and_teaches_until_its_customer_is_erased(retail):
    answered_and_then(retail, THANKS)
    client = signed_in(retail)
    form = soup_of(Ticket(client).response).select(".move")[-1]
    assert form.summary.text == "Read as thanks: nothing more is wanted"

    message = form.select_one("[name=message]")["value"]
    client.submit("/ticket?id=T", decision="move", message=message, move="not_helped")
    retail.runner.drain()

    assert (state(retail).status, state(retail).reason) == ("open", "not_helped")
    shown = page_text(Ticket(client).response)
    assert "Corrected to “that did not help”" in shown
    assert "our answer did not help" in shown

    answered_and_then(retail, "great, thanks a lot for all of that", "B", "ben")
    assert last_move(retail) == "not_helped"
    rows = run_sql(retail, "select stored_event(events) from events")
    witness = str([unpack_with_cause_witness(stored)[1] for (stored,) in rows])
    assert "not_helped" in witness
    assert THANKS not in witness

    erasures = retail.app.stores.erasures
    erasures.erase("default", erasures.find("default", "ada"), "a test", retail.now)
    answered_and_then(retail, THANKS, "C", "ben")
    assert last_move(retail) == "thanks"
    assert [is_exact(each) for each in replays(retail)] == [True] * 4
    assert retail.app.stores.move_corrections.latest("default") == []


def test_an_earlier_closing_or_one_corrected_to_a_yes_goes_to_a_person(retail):
    first = answered_and_then(retail, THANKS)
    retail.send("Thanks again, bye", thread_id="T", customer=verified("ada"))
    answered_and_then(retail, THANKS, "B")

    assert retail.review("T", "correct", move="request", message=first.id).accepted
    assert retail.review("B", "correct", move="agree").accepted

    for each in (state(retail), state(retail, "B")):
        assert (each.escalated, each.reason, each.dialogue.consent) == (True, "misread", None)
    assert "no message" in retail.review("B", "correct", move="thanks", message=first.id).refusal
    assert retail.app.stores.move_corrections.latest("other") == []


@pytest.mark.parametrize(
    ("stored", "move", "after_summary", "text", "situation", "expected"),
    [
        ("Make it so, captain", "agree", True, "make it so,  captain!", "confirming", "agree"),
        ("Make it so, captain", "agree", True, "Make it so captain", "confirming", None),
        ("Make it so, captain", "agree", False, "Make it so, captain", "confirming", None),
        ("Still nothing here", "not_helped", False, "Still nothing here", "opening", None),
        ("The parcel is here now", "helped", False, "the parcel is now here", "answered", "helped"),
        ("The parcel is here now", "helped", False, "The parcel is not here now", "answered", None),
        ("The parcel is here now", "helped", False, "The parcel is here now?", "answered", None),
    ],
)
def test_a_correction_reaches_only_what_is_nearly_the_same(
    encoder, stored, move, after_summary, text, situation, expected
):
    correction = MoveCorrection("m", "T", None, stored, move, after_summary, datetime.now(UTC))

    assert CorrectionIndex([correction], encoder).move_of(text, situation) == expected
