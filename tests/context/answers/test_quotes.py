"""Quotes from model-written pages, one of them exported as text by dropping its tags."""

import pytest

from deskhand.context.answers.question_types import misses_the_point
from deskhand.context.answers.quotes import quote
from deskhand.context.search.chunking import split
from deskhand.context.search.flattened import restored
from deskhand.domain.documents import Document, Passage

FLAT = (
    "Teams can share one PayPal wallet on an iPad.In this article, learn more about:\n"
    "Adding a member Removing a member FAQsAdding a memberYou can have ten members.\xa0"
    "To add a member:\nGo to Team. Click Invite. Choose a role:\n   \n"
    "Admin: Changes anything. Viewer: Only reads.   Click Send."
    "Removing a memberTo remove a member:\nGo to Team. Click Remove."
    "FAQsClick a question below to learn more.Can I add a member for one day?No, a month at least."
)
STEPS = (
    "You can have ten members.\n\nTo add a member:\nGo to Team.\nClick Invite.\nChoose a role:\n"
    "Admin: Changes anything.\nViewer: Only reads.\nClick Send."
)


def quoted(question, text, matched=0):
    return quote(question, split(Document(id="doc", text=text)), matched).text


def test_restoring_changes_only_white_space_and_spares_names():
    text = restored(FLAT)
    assert "".join(text.replace("## ", "").split()) == "".join(FLAT.split())
    assert "PayPal wallet on an iPad." in text


def test_headings_and_questions_are_found_again():
    headings = [each.headings for each in split(Document(id="doc", text=FLAT))]
    assert headings[1:3] == [("Adding a member",), ("Removing a member",)]
    assert headings[-1] == ("Can I add a member for one day?",)


@pytest.mark.parametrize(
    "text",
    [
        "Call System.Exit or set maxConnections. See java.lang.Error for more.",
        "It ends.The list stays.You see:\n\n1. One\n   - Nested",
        "Run `make it.Now go` first.Then stop.You are done.",
    ],
)
def test_text_that_kept_its_layout_is_left_alone(text):
    assert restored(text) == text


@pytest.mark.parametrize("matched", [0, 1, 4])
def test_asking_how_gets_the_steps_rather_than_the_opening_or_a_side_issue(matched):
    assert quoted("How do I add a member?", FLAT, matched) == STEPS


def test_a_question_that_an_faq_answers_gets_that_answer():
    assert quoted("Can I add someone for a day?", FLAT, 4) == "No, a month at least."


def test_a_contents_list_is_never_quoted():
    opening = "Teams can share one PayPal wallet on an iPad."
    assert quoted("Can teams share a wallet?", FLAT) == opening
    page = "Wallets are shared.\n\nOn this page:\n\n- [Add](#add)\n- [Remove](#remove)"
    assert quoted("Can teams share a wallet?", page) == "Wallets are shared."


def test_a_quote_does_not_start_at_the_last_step():
    steps = f"To pay:\nGo to Billing.\nEnter the sum{', and check it' * 70}."
    assert quoted("save", f"{steps}\n\nClick Save.", 1) == f"{steps}\n\nClick Save."


def test_glued_sentences_get_a_space():
    assert quoted("when", "It ships today.You get a link.") == "It ships today. You get a link."


@pytest.mark.parametrize(
    ("question", "text", "misses"),
    [
        ("Why was my plan paused?", "Click Pause to pause your plan.", True),
        ("Hi, how come my plan is paused?", "Click Pause to pause your plan.", True),
        ("Why was my plan paused?", "Plans pause because a payment failed.", False),
        ("Why is it paused, and how do I resume?", "Click Resume.", False),
        ("That is why I am pausing. Is it possible?", "Click Pause.", False),
        ("How much is a seat?", "Click Buy to get a seat.", True),
        ("How much is a seat?", "A seat is 9 EUR a month.", False),
        ("What is the price of a seat?", "Seats are free.", False),
    ],
)
def test_a_reason_or_a_price_must_be_there_when_asked_for(question, text, misses):
    assert misses_the_point(question, text, "Plans", [Passage(text, (), ())]) is misses
