"""Whole tickets against small model-written help centres."""

from datetime import timedelta

import pytest

from tests.support.desk import escalation_of, reply_of

RESET = "# Resetting the Tern {0} roaster\n\nTo reset the Tern {0} roaster, hold the {1} key."
EXPORT = "# Exporting your log (app version {0})\n\nTo export your log, open {1} and tap Share."
FIRMWARE = (
    "# Updating the firmware\n\n## macOS\n\nTo update the firmware, open the updater from "
    "Applications and click Install.\n\n## Windows\n\nTo update the firmware, open the updater "
    "from the Start menu and click Install."
)


@pytest.fixture
def variants(desk):
    desk.add_doc("max", RESET.format("Max", "Power"))
    desk.add_doc("mini", RESET.format("Mini", "Mode"))
    desk.add_doc("v1", EXPORT.format(1, "Menu"))
    desk.add_doc("v2", EXPORT.format(2, "Profile"))
    desk.add_doc("firmware", FIRMWARE)
    return desk


def conversation(desk, *texts):
    start = desk.now - timedelta(days=1)
    tickets = [
        {"id": f"m{n}", "thread_id": "T", "text": text}
        | {"created_at": (start + timedelta(minutes=20 * n)).isoformat()}
        for n, text in enumerate(texts)
    ]
    return desk.triage_all(tickets)


def test_the_named_model_version_or_platform_gets_its_own_steps(variants):
    for question, right, wrong in [
        ("How do I reset the Tern Max roaster?", "Power", "Mode"),
        ("how do i reset my tern mini roaster", "Mode", "Power"),
        ("How do I export my log in v2?", "Profile", "Menu"),
        ("How do I export my log in app version 1?", "Menu", "Profile"),
        ("How do I update the firmware on my Mac?", "Applications", "Start menu"),
    ]:
        text = reply_of(variants.triage(question))["text"]
        assert (right in text, wrong in text) == (True, False), question


def test_a_customer_who_names_none_is_asked_which_and_then_answered(variants):
    asked, answered = conversation(variants, "How do I reset the Tern roaster?", "The Mini")

    assert (reply_of(asked)["purpose"], reply_of(asked)["asks"]) == ("clarify", [])
    assert "about Max, or about Mini?" in reply_of(asked)["text"]
    assert reply_of(answered)["citations"] == ["mini"]


def test_a_word_that_only_resembles_a_platform_or_denies_it_does_not_pick_it(variants):
    resembling = reply_of(variants.triage("How do I update the firmware? Did I win a prize?"))
    denying = reply_of(variants.triage("How do I update the firmware? I'm not on Windows."))

    assert resembling["purpose"] == "clarify"
    assert ("Applications" in denying["text"], "Start menu" in denying["text"]) == (True, False)


def test_a_follow_up_is_answered_for_the_other_platform(variants):
    first = "How do I update the firmware on macOS?"
    text = reply_of(conversation(variants, first, "what about on Windows?")[1])["text"]

    assert ("Start menu" in text, "Applications" in text) == (True, False)


def test_a_follow_up_that_nothing_answers_does_not_get_the_old_passage(variants):
    first = "How do I reset the Tern Max roaster?"
    result = conversation(variants, first, "Do you have a shop in Lisbon?")[1]

    assert escalation_of(result)["reason"] == "no_answer"


def test_a_follow_up_that_names_another_article_moves_on_to_it(shop):
    result = conversation(shop, "How do I clean the Lark grinder?", "And the kettle?")[1]

    assert result["suggestions"][0]["source_id"] == "heron-kettle"
    assert "lark-grinder" not in reply_of(result)["citations"]


def test_opposite_tasks_are_not_taken_for_variants(desk):
    desk.add_doc("add", "# How to Add a Member\n\nTo add a member, open Team and click Invite.")
    desk.add_doc("drop", "# How to Remove a Member\n\nTo remove a member, open Team and click X.")

    result = desk.triage("How do I manage a member of my team?")

    assert [each for each in result["missing"] if each["options"]] == []


def test_a_question_with_typos_is_answered(desk):
    desk.add_doc("warranty", "# Warranty\n\nThe warranty on every grinder lasts two years.")

    result = desk.triage("how long is the waranty on the grindr")

    assert reply_of(result)["citations"] == ["warranty"]


def test_a_typo_does_not_hide_the_intent(shop):
    assert shop.triage("how do i cancle my membrship")["intent"] == "membership_question"


@pytest.mark.parametrize("is_dated", [True, False])
def test_docs_that_affirm_and_deny_one_thing_are_a_conflict(desk, is_dated):
    dates = [{"updated_at": day} if is_dated else {} for day in ("2024-01-01", "2026-01-01")]
    desk.add_doc("old", "# Shipping\n\nWe ship to Norway.", **dates[0])
    desk.add_doc("new", "# Where we deliver\n\nWe do not ship to Norway.", **dates[1])

    result = desk.triage("Do you ship to Norway?")

    if is_dated:
        assert reply_of(result)["citations"] == ["new"]
        assert [each["source_id"] for each in result["suggestions"]] == ["new"]
    else:
        assert escalation_of(result)["reason"] == "conflict"


def test_a_denial_about_something_else_is_no_conflict(desk):
    desk.add_doc("yes", "# Shipping to Norway\n\nWe ship to Norway.")
    desk.add_doc("no", "# Restricted countries\n\nWe do not ship to Russia.")

    assert reply_of(desk.triage("Do you ship to Norway?"))["citations"] == ["yes"]


def test_a_hand_over_comes_with_suggestions_from_what_the_sender_may_see(desk):
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days.")
    desk.add_doc("staff", "# Returns in stores\n\nStores take any return.", audience="internal")

    result = desk.triage("Why was the courier who collected my return so rude to me?")

    assert [each["source_id"] for each in result["suggestions"]] == ["returns"]
    assert escalation_of(result)["brief"]["suggestions"] == result["suggestions"]
