"""How conversations end, as `tickets.ended` tells it."""

import json

import pytest

from tests.support.automation import QUESTION
from tests.support.database import query
from tests.support.desk import verified
from tests.support.insights import waiting_reply
from tests.support.replay import is_exact, replays

THANKS = "Great, thanks!"
PERSON = "I want to speak to a real person."


@pytest.fixture
def desk(desk):
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days of delivery.")
    return desk


def endings(desk):
    return [each["data"] for each in desk.events("tickets.ended")]


def outcomes(desk):
    return [each["outcome"] for each in endings(desk)]


def say(desk, text, **fields):
    desk.send(text, thread_id="T", **fields)
    desk.wait(minutes=5)


def answered(desk, text=QUESTION, **fields):
    say(desk, text, **fields)
    assert desk.review("T", "approve", action_id=waiting_reply(desk, "T")).accepted
    desk.wait(minutes=5)


def test_thanks_confirm_once_and_a_new_request_reopens(desk):
    answered(desk)
    say(desk, THANKS)
    say(desk, "Thank you very much")
    desk.wait(days=2)
    say(desk, "Do you sell spare parts for tractors?")
    say(desk, PERSON)

    assert outcomes(desk) == ["confirmed", "reopened", "handed_over"]
    first, _, last = endings(desk)
    [request] = first["requests"]
    assert (request["team"], request["answered"], first["reviewed"]) == ("support", True, True)
    assert request["id"] not in [each["id"] for each in last["requests"]]
    assert (last["number"], last["reviewed"]) == (3, False)
    assert all(map(is_exact, replays(desk)))


def test_silence_is_counted_from_the_last_reply_with_one_timer(desk):
    desk.edit("deskhand.toml", "[autonomy]", '[autonomy]\nreply = "automatic"')
    desk.add_doc("warranty", "# Warranty\n\nThe warranty lasts two years from delivery.")
    say(desk, QUESTION)
    desk.wait(hours=20)
    say(desk, "How long does the warranty last?")
    timers = "select count(*) from pending_events where topic = 'timers.quiet'"
    assert query(desk.url, timers) == [(1,)]
    desk.wait(hours=20)
    assert outcomes(desk) == []
    desk.wait(hours=5)
    assert query(desk.url, timers) == [(0,)]
    say(desk, THANKS)

    assert outcomes(desk) == ["assumed", "confirmed"]
    assert [(len(each["requests"]), each["reviewed"]) for each in endings(desk)] == [(2, False)] * 2


def test_thanks_before_any_answer_confirm_nothing_and_never_mind_withdraws(desk):
    say(desk, QUESTION)
    say(desk, "Thanks!")
    assert outcomes(desk) == []
    say(desk, "Never mind, I found it")
    desk.wait(days=2)

    assert outcomes(desk) == ["withdrawn"]


def test_a_question_that_gets_no_answer_is_abandoned(shop):
    shop.edit("deskhand.toml", "[replies]", '[replies]\nquiet = "1h"')
    answered(shop, "I would like to return the surfboard I bought", customer=verified("C-101"))
    assert shop.sent()[-1]["purpose"] == "clarify"
    shop.wait(hours=1)

    assert outcomes(shop) == ["abandoned"]


@pytest.mark.parametrize("decision", ["take_over", "reply", "sent", "resolve"])
def test_what_a_person_has_had_is_never_resolved_without_one(desk, decision):
    say(desk, QUESTION)
    assert desk.review("T", decision, text="Thirty days.").accepted
    say(desk, THANKS)
    desk.wait(days=2)

    assert outcomes(desk) == ["handed_over"]


def test_a_request_that_was_handed_back_is_not_confirmed(desk):
    say(desk, QUESTION)
    desk.review("T", "take_over")
    desk.review("T", "hand_back")
    assert desk.review("T", "approve", action_id=waiting_reply(desk, "T")).accepted
    say(desk, THANKS)
    desk.wait(days=2)

    assert outcomes(desk) == ["handed_over"]


def test_a_conversation_stored_without_an_episode_is_still_handed_over(desk):
    answered(desk)
    stored = desk.app.stores.event_store.conversation("default", "T")
    earlier = stored.model_dump_json(exclude={"episode"})
    query(desk.url, "update conversations set state = %s, packed = null", earlier)
    desk.wait(days=2)
    desk.review("T", "take_over")

    [ending] = endings(desk)
    assert (ending["outcome"], ending["requests"][0]["team"]) == ("handed_over", "support")


def test_erasure_takes_the_endings_and_the_timer(desk):
    answered(desk, customer=verified("C-1"))
    say(desk, THANKS, customer=verified("C-1"))
    assert "30 days" not in json.dumps(endings(desk))
    assert outcomes(desk) == ["confirmed"]
    desk.command("forget", "C-1", "--yes")
    desk.wait(days=2)

    assert query(desk.url, "select topic from events") == []
