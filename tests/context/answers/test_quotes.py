"""Quotes and suggestions from model-written pages."""

import numpy as np
import pytest

from deskhand.context.answers.question_types import lacks_reason_or_price
from deskhand.context.answers.quotes import quote
from deskhand.context.answers.suggestions import suggested_quotes
from deskhand.context.search.chunking import split
from deskhand.context.search.hits import Hit, PassageScore
from deskhand.domain.documents import Document, IndexedDocument, Passage

TEAMS = (
    "Teams share one wallet.\n\n## Adding a member\n\nClick Invite.\n\n"
    "## Removing a member\n\nClick Remove.\n\n## Can I add a member for one day?\n\nNo."
)


def quoted(question, text, matched=0, runners_up=()):
    return quote(question, split(Document(id="doc", text=text)), matched, runners_up).text


def suggested(text, *positions, similarity=0.5):
    document = Document(id="doc", text=text)
    indexed = IndexedDocument(document, "1", split(document), (), np.zeros((0, 1)))
    matches = [Hit(indexed, (PassageScore(at, 0, similarity),)) for at in positions]
    return [found.text for _, found in suggested_quotes("How?", matches)]


def test_only_the_matching_section_is_quoted():
    assert quoted("Can I add someone for a day?", TEAMS, 3) == "No."


def test_a_section_that_matches_nearly_as_well_is_quoted_too_under_its_heading():
    assert quoted("How do I swap a member?", TEAMS, 2, [1]) == (
        "### Adding a member\n\nClick Invite.\n\n### Removing a member\n\nClick Remove."
    )


def test_a_quote_does_not_stop_just_before_the_fix():
    problem, fix = "The sync can get stuck. " * 30, "To solve this, sign out and in again. " * 5
    text = f"## Sync\n\n{problem.strip()}\n\n{fix.strip()}"

    assert len(split(Document(id="doc", text=text))) == 2
    assert quoted("My sync is stuck", text).endswith(fix.strip())


def test_a_contents_list_is_never_quoted():
    page = "Wallets are shared.\n\nOn this page:\n\n- [Add](#add)\n- [Remove](#remove)"
    assert quoted("Can teams share a wallet?", page) == "Wallets are shared."


def test_a_quote_does_not_start_at_the_last_step():
    steps = f"To pay:\nGo to Billing.\nEnter the sum{', and check it' * 70}."
    assert quoted("save", f"{steps}\n\nClick Save.", 1) == f"{steps}\n\nClick Save."


def test_suggestions_repeat_nothing_and_leave_out_what_is_unrelated():
    assert suggested(TEAMS, 2, 2, 1) == ["Click Remove.", "Click Invite."]
    assert suggested(TEAMS, 2, 1, similarity=0.1) == []


def test_a_long_suggestion_is_cut_between_steps_and_shows_it():
    [text] = suggested(
        "\n".join(f"{n}. Turn the dial by {'one more ' * 9}click." for n in range(1, 30)), 0
    )

    assert len(text) < 1_500
    assert text.endswith("click.\n…")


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
    assert lacks_reason_or_price(question, text, "Plans", [Passage(text, (), ())]) is misses
