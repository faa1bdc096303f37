from datetime import UTC, datetime, timedelta

import pytest

from deskhand.domain.models import Example
from deskhand.workspace.business_hours import BusinessHours
from tests.support.desk import CHARGED_TWICE, escalation_of, of_type, reply_of, verified

GERMAN = "Guten Tag, wie viele Tage habe ich Zeit, um einen Artikel zurückzugeben?"


def route_of(line):
    [route] = of_type(line["actions"], "route")
    return route


@pytest.mark.parametrize(
    ("start", "hours", "due"),
    [
        ("2026-03-24T09:00", 2, "2026-03-24T11:00"),
        ("2026-03-24T03:00", 2, "2026-03-24T10:00"),
        ("2026-03-24T15:00", 2, "2026-03-26T09:00"),  # the next day is a holiday
        ("2026-03-27T15:00", 2, "2026-03-30T08:00"),  # a weekend in which the clocks change
        ("2026-03-28T12:00", 8, "2026-03-30T15:00"),
    ],
)
def test_deadlines_count_business_hours(start, hours, due):
    office = BusinessHours(timezone="Europe/Berlin", holidays=["2026-03-25"])

    result = office.after(datetime.fromisoformat(f"{start}Z"), timedelta(hours=hours))

    assert result == datetime.fromisoformat(f"{due}Z")


def test_priority_and_deadline_follow_the_plan(shop):
    shop.now = datetime(2030, 1, 8, 9, tzinfo=UTC)
    free, business = (
        route_of(shop.triage("How much does shipping cost?", customer=verified(id)))
        for id in ("C-102", "C-103")
    )

    assert (free["team"], free["priority"], free["deadline"]) == (
        "support",
        "normal",
        "2030-01-08T17:00:00Z",
    )
    assert (business["team"], business["priority"]) == ("orders", "high")
    assert business["deadline"] == "2030-01-08T11:00:00Z"


@pytest.mark.parametrize(
    ("words", "reason", "team"),
    [
        ("Let me talk to a human.", "wants_person", "support"),
        ("My lawyer will be in touch.", "legal", "trust"),
        ("I will file a chargeback.", "chargeback", "billing"),
        ("I think my account was hacked.", "security", "trust"),
        ("Delete all my personal data.", "data_protection", "trust"),
        ("Also the kettle caught fire and burned my hand.", "danger", "technical"),
    ],
)
def test_a_concern_reaches_a_person_whatever_the_intent(shop, words, reason, team):
    line = shop.triage(f"{CHARGED_TWICE} {words}", customer=verified("C-101"))

    assert (escalation_of(line)["reason"], escalation_of(line)["team"]) == (reason, team)
    assert reply_of(line)["purpose"] == "acknowledge"


def test_a_negated_concern_does_not(shop):
    line = shop.triage(f"{CHARGED_TWICE} No need for a human.", customer=verified("C-101"))

    assert reply_of(line)["purpose"] == "answer"


def test_a_language_that_is_not_covered_goes_to_a_person_by_rule(desk):
    desk.edit("deskhand.toml", 'teams = ["support"]', 'teams = ["support", "dach"]')
    desk.configure('[[routes]]\nlanguage = "de"\nteam = "dach"')

    line = desk.triage(GERMAN)

    assert (escalation_of(line)["reason"], escalation_of(line)["team"]) == ("language", "dach")
    assert of_type(line["actions"], "reply") == []


@pytest.mark.slow
def test_a_multilingual_encoder_is_one_setting(desk):
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days of delivery.")
    desk.add_doc("hours", "# Opening hours\n\nWe are open on weekdays.")
    desk.edit("deskhand.toml", 'languages = ["en"]', 'languages = ["en", "de"]')
    desk.configure(
        '[models]\nencoder = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"'
    )

    only_english = desk.triage(GERMAN)
    german = "# Rückgabe\n\nSie haben 30 Tage Zeit, um einen Artikel zurückzugeben."
    desk.add_doc("rueckgabe", german, language="de")
    answered = desk.triage(GERMAN)

    assert only_english["retrieved"][0] == "returns"
    assert "unserem Team" in reply_of(only_english)["text"]
    assert reply_of(answered)["text"].startswith("Hallo,\n\nSie haben 30 Tage Zeit")


def test_history_with_teams_routes_tickets(desk):
    things = {"laptop": "hardware", "monitor": "hardware", "vpn": "network", "wifi": "network"}
    forms = ["my {} is broken", "the {} does not work", "{} keeps failing", "trouble with the {}"]
    examples = [
        Example(f.format(t), f"{team}_fault", team) for t, team in things.items() for f in forms
    ]
    desk.app.models.train("default", examples)

    route = route_of(desk.triage("the wifi has stopped working"))

    assert (route["team"], route["status"], route["reason"]) == (
        "network",
        "review",
        "learned from history",
    )
