from datetime import timedelta

import pytest

from deskhand.domain.records import Record
from tests.support.desk import escalation_of, reply_of, verified

QUESTION = "How many days do I have to return an item?"


def policy(days):
    return f"# Returns\n\nYou can return an item within {days} days of delivery."


def findings(desk, text=QUESTION, **ticket):
    desk.send(text, **ticket)
    return desk.events("contexts")[-1]["data"]["findings"][0]


def reasons(found):
    return {each["source_id"]: each["why"] for each in found["candidates"]}


def customer(desk, **values):
    desk.app.ingestor.add_records(
        "default", [Record(kind="customers", id="C", customer_id="C", values=values)]
    )
    return verified("C")


def test_a_running_worker_never_sees_replaced_or_deleted_text(desk):
    page = desk.write("docs/returns.md", policy(60))
    desk.write("docs/hours.md", "# Opening hours\n\nWe are open on weekdays.")
    desk.command("docs", "add", "docs", "--audience", "public")
    assert "60 days" in str(findings(desk))

    page.write_text(policy(14))
    assert "1 updated, 1 unchanged" in desk.command("docs", "sync", "docs").stdout
    assert "60 days" not in str(findings(desk))
    assert "14 days" in desk.drafts()[-1]["text"]

    page.unlink()
    assert "1 removed" in desk.command("docs", "sync", "docs").stdout
    assert findings(desk)["retrieved"] == ["hours"]
    assert desk.drafts()[-1]["purpose"] == "acknowledge"


def test_only_changed_text_is_embedded_again(desk, monkeypatch):
    sections = [f"## Part {n}\n\n" + f"Sentence number {n} about teapots. " * 28 for n in range(8)]
    embedded, encode_documents = [], desk.app.encoder.encode_documents
    monkeypatch.setattr(
        desk.app.encoder,
        "encode_documents",
        lambda t: embedded.append(len(t)) or encode_documents(t),
    )

    desk.add_doc("long", "\n\n".join(sections))
    desk.add_doc("long", "\n\n".join(sections))
    desk.add_doc("long", "\n\n".join(sections), audience="internal")
    desk.add_doc("long", "\n\n".join(sections) + "A last word.")

    first, second = embedded
    assert second <= 2 < first


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ({"valid_until": "2001-01-01"}, {}, "expired on 2001-01-01"),
        ({"valid_from": "2999-01-01"}, {}, "not valid before 2999-01-01"),
        ({}, {"supersedes": ["old"]}, "superseded by new"),
        ({"regions": ["US"]}, {}, "for another region"),
        ({"authority": 9}, {"regions": ["eu"]}, "contradicts new, which prevails by applicability"),
        (
            {"updated_at": "2026-02-01"},
            {"authority": 1, "updated_at": "2025-01-01"},
            "contradicts new, which prevails by authority",
        ),
        (
            {"updated_at": "2025-01-01"},
            {"updated_at": "2026-02-01"},
            "contradicts new, which prevails by recency",
        ),
    ],
)
def test_the_doc_that_holds_is_the_one_quoted(desk, old, new, why):
    desk.add_doc("old", policy(60), **old)
    desk.add_doc(
        "new", "# Returning an item\n\nItems can be returned up to 14 days after delivery.", **new
    )

    found = findings(desk, customer=customer(desk, region="EU"))

    assert reasons(found)["old"] == why
    assert desk.drafts()[-1]["citations"] == ["new"]
    assert "14 days" in desk.drafts()[-1]["text"]


@pytest.mark.parametrize(
    "other", [{}, {"updated_at": "2026-01-01"}, {"regions": ["US"], "authority": 5}]
)
def test_a_conflict_that_nothing_settles_goes_to_a_person(desk, other):
    desk.add_doc("one", "Returns: 60 days", title="Returns")
    desk.add_doc("two", "Returns: 14 days", title="Returns", **other)

    line = desk.triage("How many days do I have for returns?")

    assert escalation_of(line)["reason"] == "conflict"
    assert line["evidence"] == []


def test_different_things_and_equal_spans_are_no_conflict(desk):
    desk.add_doc("express", "# Express shipping\n\nExpress shipping takes 2 days.")
    desk.add_doc("standard", "# Standard shipping\n\nStandard shipping takes 5 days.", authority=9)
    desk.add_doc("years", "# Warranty\n\nThe warranty lasts 2 years.")
    desk.add_doc("months", "# Guarantee\n\nOur warranty is valid for 24 months from purchase.")

    assert findings(desk, "How long does express shipping take?")["conflicts"] == []
    assert "2 days" in desk.drafts()[-1]["text"]
    assert findings(desk, "How long is the warranty?")["conflicts"] == []


def test_near_duplicates_are_merged_and_do_not_cast_doubt_on_each_other(desk):
    desk.add_doc("a", policy(30))
    desk.add_doc("b", policy(30))

    assert reasons(findings(desk))["b"] == "repeats a"
    assert desk.drafts()[-1]["purpose"] == "answer"


def test_a_link_is_followed_one_step_and_a_file_link_is_not_sent(desk):
    desk.add_doc("returns", policy(30) + " Use the [label](label.md).")
    desk.add_doc("label", "# Printing\n\nPrint it at home. See [inks](inks.md).")
    desk.add_doc("inks", "# Inks\n\nBlack is best.")

    assert [each["source_id"] for each in findings(desk)["evidence"]] == ["returns", "label"]
    assert "label.md" not in desk.drafts()[-1]["text"]


def test_a_plans_doc_answers_only_that_plan(desk):
    desk.add_doc("pro", policy(90), audience="plan:Pro")
    sender = customer(desk, plan="pro")

    assert "90 days" in reply_of(desk.triage(QUESTION, customer=sender))["text"]
    assert desk.triage(QUESTION, customer={"id": "C"})["retrieved"] == []
    assert desk.triage(QUESTION, customer=verified("D"))["retrieved"] == []


def test_a_doc_older_than_the_playbook_allows_is_missing_as_stale(desk):
    desk.add_doc("returns", policy(30), updated_at=desk.now - timedelta(days=40))
    desk.write("playbooks/default.toml", '[needs.answer]\nsource = "docs"\nmax_age = "30d"')

    assert [each["cause"] for each in desk.triage(QUESTION)["missing"]] == ["stale"]


def test_a_related_doc_that_does_not_answer_leads_to_a_person(desk):
    desk.add_doc("returns", policy(30))

    line = desk.triage("Can I pay in instalments with a gift card?")

    assert (line["retrieved"], line["evidence"]) == (["returns"], [])
    assert escalation_of(line)["reason"] == "no_answer"


def test_a_conflict_in_other_words_and_units_is_found(desk):
    desk.add_doc("one", "# Returns\n\nYou can return a bike within 30 days of delivery.")
    desk.add_doc(
        "two", "# Sending back\n\nOur return window is two weeks from the day your bike arrives."
    )

    assert (
        escalation_of(desk.triage("How long do I have to return a bike?"))["reason"] == "conflict"
    )


@pytest.mark.parametrize("condition", [{"regions": ["US"]}, {"plans": ["pro"]}])
def test_a_doc_for_some_customers_does_not_answer_one_who_may_be_another(desk, condition):
    desk.add_doc("returns", policy(90), **condition)

    assert "is not known" in escalation_of(desk.triage(QUESTION))["brief"]["why"]
    sender = customer(desk, region="us", plan="Pro")
    assert "90 days" in reply_of(desk.triage(QUESTION, customer=sender))["text"]


def test_a_table_row_and_bare_steps_read_as_a_reply(shop):
    row = reply_of(shop.triage("Which setting on the Lark grinder is right for a moka pot?"))
    steps = reply_of(shop.triage("I can't remember my password. How can I set a new one?"))

    assert "- Brew method: Moka pot\n- Setting: 10 to 14" in row["text"]
    assert "Here is what to do:\n\n1. Choose Forgot password" in steps["text"]
    assert row["status"] == steps["status"] == "review"
