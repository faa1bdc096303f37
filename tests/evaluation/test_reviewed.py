import json

import pytest

from deskhand.app.settings import Environment
from deskhand.cli.commands.evaluate import evaluate_reviewed
from deskhand.domain.errors import InputError
from deskhand.replay.case import CaseSelection
from tests.support.desk import CHARGED_TWICE, verified

pytestmark = pytest.mark.replay

QUESTION = "How many days do I have to return an item?"
RETURNS = "You can return an item within 30 days of delivery, in its original box."
BY_POST = "Print the prepaid label from your account, and hand the parcel to any courier."


def evaluated(desk, **selection):
    environment = Environment(workspace=desk.folder, database_url=desk.url)
    return evaluate_reviewed(environment, CaseSelection(**selection))


def draft(desk, id):
    desk.send(QUESTION, id=id)
    return desk.drafts()[-1]


def test_each_review_scores_what_was_proposed_and_blames_by_the_docs_of_the_time(desk):
    desk.add_doc("returns", RETURNS, title="Returning an item")
    desk.review("fine", "approve", action_id=draft(desk, "fine")["id"])
    desk.review("false", "reject", action_id=draft(desk, "false")["id"])
    stiff = draft(desk, "stiff")
    desk.review("stiff", "approve", action_id=stiff["id"], text=f"Thank you! {RETURNS}")
    draft(desk, "unwritten")
    desk.review("unwritten", "sent", text=f"Hi,\n\n{BY_POST}\n\nKind regards,\nAnn")
    desk.add_doc("by-post", BY_POST, title="Prepaid labels", audience="internal")
    draft(desk, "closed")
    desk.review("closed", "sent", text=f"Hi,\n\n{BY_POST}\n\nKind regards,\nAnn")
    draft(desk, "unreviewed")

    report = evaluated(desk)

    assert {each.ticket_id: each.blame for each in report.wrong} == {
        "false": "passed_by_verifier",
        "stiff": "written_wrong",
        "unwritten": "never_indexed",
        "closed": "filtered_out",
    }
    assert (report.tickets, report.scores["answers_right"].value) == (5, 0.2)
    assert "answered" in report.omitted
    assert evaluated(desk, tickets=["fine"]).tickets == 1
    with pytest.raises(InputError, match="No reviewed ticket"):
        evaluated(desk, tickets=["unreviewed"])


def test_a_blocked_draft_that_a_person_then_sent_was_a_false_alarm(desk):
    desk.edit("deskhand.toml", "[replies]", "[replies]\nforbidden = ['original box']")
    desk.add_doc("returns", RETURNS, title="Returning an item")
    desk.send(QUESTION, id="T")
    desk.review("T", "sent", text=RETURNS)
    assert evaluated(desk).scores["verifier_false_alarms"].value == 1


def test_a_corrected_intent_was_misread(shop):
    shop.send(CHARGED_TWICE, id="T", customer=verified("C-101"))
    shop.review("T", "correct", intent="refund_status")
    report = json.loads(shop.command("eval", "--reviewed", "--since", "1d", "--json").stdout)
    assert report["scores"]["wrong_automatic_intents"]["value"] == 1
    assert report["wrong"][0]["detail"] == "refund_status taken for duplicate_charge"
