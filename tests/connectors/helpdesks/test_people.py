"""Agents who stay in their own helpdesk: what they see, what they decide, and what that earns."""

import pytest

from tests.support.automation import QUESTION, REVIEWS_TO_EARN
from tests.support.desk import CHARGED_TWICE
from tests.support.helpdesks.connected import MEMBERSHIP, SHIPPING, connecting, only
from tests.support.helpdesks.standin import ANN, LENA, MARTA
from tests.support.helpdesks.zammad import ZammadStandIn
from tests.support.suggestions import approvals

pytestmark = [pytest.mark.connectors, pytest.mark.slow]

WANTS_PERSON = "This is urgent. I want to speak to a real person."


def lines_of(text):
    """A helpdesk that renders Markdown spaces a list in its own way."""
    return "\n".join(filter(None, text.splitlines()))


def test_a_draft_arrives_as_a_note_and_goes_to_the_customer_once_approved(link):
    case = link.ask(MEMBERSHIP)

    draft, [note] = link.draft(case), case.notes
    assert case.received == []
    assert lines_of(draft["text"]) in lines_of(note)
    assert "https://help.example.com/membership" in note.partition("Sources:")[2]
    assert f"Approve it: http://127.0.0.1:8000/ticket?id=desk%3A{case.id}\n" in note

    assert link.shop.review(f"desk:{case.id}", "approve", action_id=draft["id"]).accepted
    link.work()
    assert (list(map(lines_of, case.received)), case.notes) == ([lines_of(draft["text"])], [note])


def test_a_hand_over_note_offers_passages_and_the_one_that_is_sent_is_learned(link, vendor):
    question = "How do I descale my Heron kettle? I want to speak to a real person."
    case = link.ask(question)

    escalation = link.shop.actions("actions.delivered", kind="escalate")[-1]
    first, [note] = escalation["brief"]["suggestions"][0], case.notes
    assert first["text"] in note.partition("[1] Caring for the Heron kettle https://")[2]
    assert case.received == []

    vendor.write(case, ANN, f"Of course. {first['text']}")
    link.work()
    doc, _, learned = approvals(link.shop)[-1]
    assert (doc, learned) == (first["source_id"], question)


def test_what_the_agent_really_sends_grades_the_draft(link, vendor):
    copied, rewritten = link.ask(MEMBERSHIP), link.ask(MEMBERSHIP)

    vendor.write(copied, ANN, link.draft(copied)["text"])
    vendor.write(rewritten, ANN, "Looking into it.", private=True)
    vendor.write(rewritten, ANN, "It is free this year.")
    link.work()

    assert (link.reviews(copied), link.grades(copied)) == (["sent"], [("reply", "right")])
    assert link.reviews(rewritten) == ["note", "sent"]
    assert link.grades(rewritten) == [("reply", "replaced")]
    assert (link.conversation(copied).drafts, copied.received) == ({}, [])


def test_moving_tagging_and_solving_come_back_as_reviews(link, vendor):
    moved, tagged, solved = [link.ask(MEMBERSHIP) for _ in range(3)]

    vendor.change(moved, group="Technical")
    vendor.change(tagged, tags=[*tagged.tags, "intent_invoice_question"])
    vendor.change(solved, is_solved=True)
    link.work()

    assert (link.grades(moved), link.conversation(moved).team) == (
        [("route", "corrected")],
        "technical",
    )
    assert ("classify", "corrected") in link.grades(tagged)
    assert ("route", "right") in link.grades(solved)
    assert link.conversation(solved).status == "resolved"


@only("chatwoot")
def test_moving_it_back_to_our_choice_is_a_review_too(link, vendor):
    case = link.charged_twice()

    for group in ("Technical", "Billing"):
        vendor.change(case, group=group)
        link.work()

    assert [each["team"] for each in link.events(case, "reviews")] == ["technical", "billing"]


def test_our_own_tag_is_never_taken_for_an_agents_review(link):
    case = link.ask(mishaps={"tags": ["drop after"]})
    link.work(60)

    assert case.tags == ["intent_shipping_question"]
    assert (link.reviews(case), link.grades(case)) == ([], [])


def test_an_agents_assignment_group_priority_and_tags_stay(link, vendor):
    assigned = link.charged_twice(assignee=ANN, priority="low", tags=["vip"])
    sorted_already = link.charged_twice(group="Technical")
    just_now = vendor.open(CHARGED_TWICE, MARTA)
    link.decide()
    vendor.loses_hooks = True
    vendor.change(just_now, group="Front", priority="low", tags=["mine"])
    link.work()

    assert (assigned.assignee, assigned.group, assigned.priority) == (ANN, "Inbox", "low")
    assert sorted(assigned.tags) == ["intent_duplicate_charge", "vip"]
    assert (sorted_already.group, sorted_already.priority) == ("Technical", "high")
    assert (just_now.group, just_now.priority, "mine" in just_now.tags) == ("Front", "low", True)


def test_labels_that_an_agent_undid_unseen_are_not_set_again(link, vendor):
    case = vendor.open(CHARGED_TWICE, MARTA, priority="normal")
    vendor.loses_hooks = True
    link.work()
    assert (case.group, case.priority) == ("Billing", "high")

    vendor.change(case, group="Inbox", priority="normal", tags=[])
    vendor.loses_hooks = False
    vendor.write(case, MARTA, CHARGED_TWICE)
    link.work(10)

    assert len(link.events(case, "contexts")) == 2
    assert (case.group, case.priority) == ("Inbox", "normal")
    assert "intent_duplicate_charge" not in case.tags


def test_once_an_agent_has_replied_we_say_nothing_until_handed_the_ticket_back(link, vendor):
    case = vendor.open(SHIPPING)
    link.decide()
    vendor.write(case, ANN, "Let me check.")
    link.work()
    vendor.change(case, is_solved=True)
    link.work()
    vendor.change(case, is_solved=False)
    vendor.write(case, LENA, SHIPPING)
    link.work(600)
    assert (case.received, case.notes) == ([], [])

    vendor.write(case, ANN, "/deskhand", private=True)
    link.work()

    assert link.reviews(case)[-1] == "hand_back"
    assert link.draft(case)["text"] in case.notes[-1]


def test_a_thread_that_an_agent_opened_is_theirs(link, vendor):
    case = link.ask("Did your parcel arrive?", ANN, customer=LENA)

    vendor.write(case, LENA, SHIPPING)
    link.work()

    assert (case.received, case.notes, link.conversation(case).with_agent) == ([], [], True)


@only("chatwoot")
def test_a_reply_in_the_outbox_gives_way_to_the_customers_next_message(link, vendor):
    case = vendor.open(SHIPPING)
    link.decide()

    vendor.write(case, LENA, WANTS_PERSON)
    link.work()

    assert link.undelivered(case) == ["withheld"]
    assert not any("USD" in each or "$" in each for each in case.received)


def test_automation_is_earned_without_leaving_the_other_helpdesk(desk):
    desk.edit("deskhand.toml", "[replies]", '[replies]\nsettle = "0s"')
    with connecting(desk, ZammadStandIn) as link:
        desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days of delivery.")
        desk.app.policy_service.tolerate("default", "ada", 0.2)
        cases = [link.vendor.open(QUESTION) for _ in range(REVIEWS_TO_EARN)]
        link.work()
        for case in cases:
            link.vendor.write(case, ANN, link.draft(case)["text"])
        link.work()
        desk.app.policy_service.refresh()

        later = [link.ask(QUESTION) for _ in range(4)]

    assert not any(each.received for each in cases)
    # Some still go to review, as samples.
    assert any("30 days" in "".join(each.received) for each in later)
