"""A fault planted in each stage is blamed on that stage."""

import json
from datetime import date

import pytest

from deskhand.cli.commands.evaluate import evaluate_tickets, read_labelled_tickets
from deskhand.cli.output import Problems
from deskhand.ingestion.readers.options import ReadOptions

pytestmark = pytest.mark.replay

QUESTION = "How many days do I have to return an item?"
RETURNS = "You can return an item within 30 days of delivery, in its original box."
SHIPPING = "Parcels to Canada take 5 working days to arrive, and are sent by tracked airmail."
RETURNING = {"id": "returning", "text": QUESTION, "docs": ["returns"], "answer": RETURNS}
WAITING = {"id": "waiting", "text": "How long do parcels to Canada take?", "docs": ["shipping"]}
ABOUT_RETURNS = ["Can I send this back?", "How do I return an item?", "Days left for a return"]
ABOUT_SHIPPING = ["When do parcels arrive?", "How long is shipping to Canada?", "Parcel is slow"]


@pytest.fixture
def help_centre(desk):
    returns_doc(desk)
    desk.add_doc("shipping", SHIPPING, title="Shipping to Canada")
    desk.add_doc("password", "Choose Forgot password on the sign-in page.", title="Passwords")
    return desk


def returns_doc(desk, text=RETURNS, **metadata):
    desk.add_doc("returns", text, title="Returning an item", **metadata)


def playbook(desk, name, examples):
    desk.write(f"playbooks/{name}.toml", f"examples = {json.dumps(examples)}")


def evaluated(desk, *rows):
    file = desk.write("labelled.jsonl", "\n".join(map(json.dumps, rows)))
    return evaluate_tickets(
        desk.app, read_labelled_tickets(file, ReadOptions(), Problems()), Problems()
    )


def quote_returns_as(desk, words):
    quoted = "{% if doc.id == 'returns' %}" + words + "{% else %}{{ doc.text }}{% endif %}"
    desk.write("templates/passage.j2", quoted)


def removed(desk):
    desk.app.stores.document_store.remove("default", ["returns"])


def out_of_date(desk):
    returns_doc(desk, RETURNS.replace("30", "14"))


def internal(desk):
    returns_doc(desk, audience="internal")


def expired(desk):
    returns_doc(desk, valid_until=date(2020, 1, 1))


def overruled(desk):
    text = RETURNS.replace("30", "14")
    desk.add_doc("terms", text, title="Returning an item", authority=5)


def outranked(desk):
    desk.add_doc("faq", f"# {QUESTION}\n\nAsk in the shop how many days you have to return it.")


def over_budget(desk):
    steps = "\n".join(f"{n}. Wrap the item to return in layer {n} of paper." for n in range(1, 30))
    returns_doc(desk, f"{RETURNS} To return it:\n\n{steps}")
    desk.configure("[context]\nbudget = 1000")


def left_out_by_the_template(desk):
    quote_returns_as(desk, "Our help centre has more on this.")


def forbidden(desk):
    desk.edit("deskhand.toml", "[replies]", "[replies]\nforbidden = ['original box']")


def misstated_by_the_template(desk):
    quote_returns_as(desk, RETURNS.replace("30", "60"))


def misstated_with_a_figure_from_the_doc(desk):
    """The verifier finds 5 days in the evidence, and trusts the rest of a template."""
    returns_doc(desk, f"{RETURNS} The refund for a return takes 5 days.")
    quote_returns_as(desk, RETURNS.replace("30", "5"))


def test_nothing_is_blamed_without_a_fault(help_centre):
    report = evaluated(help_centre, RETURNING, WAITING)
    assert (report.wrong, report.fixes) == ([], [])
    assert report.scores["answers_right"].n == 2
    assert report.curves["answers"][-1].coverage == 1


@pytest.mark.parametrize(
    ("plant", "blame", "detail"),
    [
        (removed, "never_indexed", "no doc is called returns"),
        (out_of_date, "never_indexed", "returns says 14 days where the reference has 30 days"),
        (internal, "filtered_out", "returns is for internal"),
        (expired, "filtered_out", "expired on 2020-01-01"),
        (overruled, "filtered_out", "contradicts terms"),
        (outranked, "ranked_too_low", "number 2, behind faq"),
        (over_budget, "dropped_in_packing", "past the size budget"),
        (left_out_by_the_template, "written_wrong", "of the reference's words"),
        (forbidden, "written_wrong", "a false alarm (forbidden"),
        (misstated_by_the_template, "written_wrong", "blocked (figures: 60 days"),
        (misstated_with_a_figure_from_the_doc, "passed_by_verifier", "it says 5 days where"),
    ],
)
def test_a_fault_is_blamed_on_the_stage_it_was_planted_in(help_centre, plant, blame, detail):
    plant(help_centre)
    [wrong] = evaluated(help_centre, RETURNING, WAITING).wrong
    assert (wrong.ticket_id, wrong.blame) == ("returning", blame), wrong.detail
    assert detail in wrong.detail


def test_examples_under_the_wrong_intent_are_blamed_on_reading(help_centre):
    help_centre.edit("deskhand.toml", "[autonomy]", "[autonomy]\nclassify = 'review'")
    playbook(help_centre, "first", ABOUT_RETURNS)
    playbook(help_centre, "second", ABOUT_SHIPPING)
    row = RETURNING | {"intent": "First"}
    assert evaluated(help_centre, row).wrong == []
    playbook(help_centre, "first", ABOUT_SHIPPING)
    playbook(help_centre, "second", ABOUT_RETURNS)
    # Of two faults, the earlier is blamed.
    removed(help_centre)
    wrong, unknown = evaluated(help_centre, row, WAITING | {"intent": "third"}).wrong
    assert (wrong.blame, wrong.detail) == ("misread", "First taken for second")
    assert "no intent of this workspace" in unknown.cure


@pytest.mark.parametrize(
    ("plant", "blame"),
    [(removed, "never_indexed"), (internal, "filtered_out"), (outranked, "ranked_too_low")],
)
def test_with_no_doc_labelled_the_reference_answer_finds_it(help_centre, plant, blame):
    plant(help_centre)
    [wrong] = evaluated(help_centre, {"text": QUESTION, "answer": RETURNS}).wrong
    assert wrong.blame == blame, wrong.detail


def test_an_answer_that_should_not_exist_is_the_verifiers_and_is_fixed_first(help_centre):
    help_centre.edit("deskhand.toml", "[autonomy]", "[autonomy]\nreply = 'automatic'")
    lacking = [{"text": f"Do you sell {what}?", "docs": ["range"]} for what in ("tea", "cups")]
    report = evaluated(help_centre, {"text": QUESTION, "answerable": False}, WAITING, *lacking)
    ranked = [(fix.blame, fix.tickets, fix.harmful) for fix in report.fixes]
    assert ranked == [("passed_by_verifier", 1, 1), ("never_indexed", 2, 0)]
    automatic = report.scores["wrong_automatic_answers"]
    assert (automatic.value, automatic.n) == (0.5, 2)


def test_the_verifiers_catches_and_false_alarms_are_counted(help_centre):
    forbidden(help_centre)
    caught = {"text": QUESTION, "answerable": False}
    report = evaluated(help_centre, caught, RETURNING, WAITING)
    catches, alarms = (report.scores[f"verifier_{name}"] for name in ("catches", "false_alarms"))
    assert (catches.value, catches.n, alarms.value, alarms.n) == (1, 1, 0.5, 2)
    assert [each.ticket_id for each in report.wrong] == ["returning"]


def test_a_wrong_automatic_route_is_harmful_and_is_not_put_down_to_the_docs(help_centre):
    help_centre.edit("deskhand.toml", "[autonomy]", "[autonomy]\nroute = 'automatic'")
    playbook(help_centre, "first", [*ABOUT_RETURNS, QUESTION, "Return an item", "Returning it"])
    playbook(help_centre, "second", ABOUT_SHIPPING)
    removed(help_centre)
    right, wrong = evaluated(
        help_centre, *({"text": QUESTION, "doc": "returns", "team": t} for t in ("Support.", "tax"))
    ).wrong
    assert (right.blame, right.harmful) == ("never_indexed", False)
    assert (wrong.blame, wrong.harmful) == ("misread", True)


def test_a_doc_may_be_named_by_its_title_or_address(help_centre):
    returns_doc(help_centre, url="https://help.example/returns/")
    names = ("returning an ITEM", "https://help.example/returns")
    report = evaluated(help_centre, *({"text": QUESTION, "doc": name} for name in names))
    assert (report.wrong, report.scores["hit_at_1"].value) == ([], 1)


def test_the_command_reports_bad_rows_and_keeps_text_as_text(help_centre):
    rows = [
        "Question;Right article;Answerable",
        f"{QUESTION};returns;yes",
        "<script>alert(1)</script> \x1b[2J;<img src=x>;",
        "Is it waterproof?;;perhaps",
    ]
    help_centre.write("labelled.csv", "\n".join(rows))
    arguments = ("--column", "docs=Right article", "--json", "--html", "report.html")
    done = help_centre.command("eval", "labelled.csv", *arguments, expect=1)
    assert "line 4: `answerable` is 'perhaps'" in done.stderr
    report = json.loads(done.stdout)
    assert (report["tickets"], report["scores"]["hit_at_1"]["value"]) == (2, 0.5)
    assert report["omitted"]["intent_accuracy"] == "no `intent` label"
    page = (help_centre.folder / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page
    assert "<polyline" in page
    assert not any(each in page for each in ("<script", "<img", "<link", "href="))
