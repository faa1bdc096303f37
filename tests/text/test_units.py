"""Equal quantities are equal in any unit, wherever figures are compared."""

import pytest

from deskhand.evaluation.references import contradiction
from deskhand.handlers.verify.checks.grounding import KnownFigures
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.text.quantities import find_quantities
from tests.context.test_docs import findings

EQUAL = [
    ("1 year", "365 days"),
    ("12 months", "365 days"),
    ("two years", "730 days"),
    ("1.5 years", "18 months"),
    ("2 weeks", "14 days"),
    ("48 hours", "2 days"),
    ("90 minutes", "1.5 hours"),
    ("0.25 kg", "250 grams"),
    ("1.7 litres", "1,700 ml"),
    ("2 metres", "200 cm"),
    ("2 GB", "2048 MB"),
]
UNEQUAL = [
    ("1 year", "360 days"),
    ("1 year", "366 days"),
    ("1 year", "11 months"),
    ("1 month", "4 weeks"),
    ("2 weeks", "14 business days"),
    ("2 working days", "48 hours"),
    ("2 weeks", "2 days"),
    ("1 kg", "100 g"),
    ("2 GB", "200 MB"),
]
CASES = [(*pair, True) for pair in EQUAL] + [(*pair, False) for pair in UNEQUAL]


@pytest.fixture(scope="module")
def grounder(encoder):
    return Grounder(encoder, OnnxEntailment())


@pytest.mark.parametrize(("one", "other", "is_equal"), CASES)
def test_a_reply_may_give_a_quantity_in_another_unit(grounder, one, other, is_equal):
    for stated, said in ((one, other), (other, one)):
        evidence, reply = f"The limit is {stated}.", f"The limit is {said}."

        assert grounder.check(reply, [evidence]).grounded == is_equal
        assert (find_quantities(reply)[0] in KnownFigures([evidence])) == is_equal
        assert (contradiction(evidence, reply) is None) == is_equal


@pytest.mark.parametrize(
    ("reply", "culprits"),
    [
        ("Express delivery takes 48 hours.", []),
        ("With express delivery, it takes 48 hours.", []),
        ("Standard delivery takes 48 hours.", ["48 hours"]),
        ("The trial lasts 30 days.", ["30 days"]),
        ("Keep the cones at -18 °C.", []),
        ("Keep the cones at 18 °C.", ["18"]),
        ("Serve the coffee at -60 °C.", ["60"]),
        ("The app needs version 1.10 of the firmware.", []),
        ("The app needs version 1.1 of the firmware.", ["1.1"]),
    ],
)
def test_a_figure_must_still_be_the_right_one(grounder, reply, culprits):
    evidence = (
        "Standard delivery takes 5 days. Express delivery takes 2 days. The trial lasts 1 month. "
        "Keep the cones at −18 °C. Serve the coffee at 60 °C. "
        "The app needs version 1.10 of the firmware."
    )
    assert [each.text for each in grounder.check(reply, [evidence]).unsupported] == culprits


def test_a_sum_owed_may_be_told_without_its_sign(grounder):
    record = {"balance": -20.5, "currency": "EUR"}

    assert grounder.check("Your balance is 20.50 EUR.", [record]).grounded
    assert grounder.check("Your balance is -20.50 EUR.", [record]).grounded
    assert not grounder.check("Your balance is -20.50 EUR.", [record | {"balance": 20.5}]).grounded


def test_docs_conflict_only_over_unequal_quantities(desk):
    question = "How long is the warranty?"
    for one, other, is_equal in [
        ("1 year", "365 days", True),
        ("12 months", "365 days", True),
        ("1 month", "30 days", True),
        ("1 year", "360 days", False),
        ("2 weeks", "14 business days", False),
    ]:
        desk.add_doc("a", f"# Warranty\n\nThe warranty lasts {one}.")
        desk.add_doc("b", f"# Guarantee\n\nOur warranty lasts {other} in all.")

        found = findings(desk, question)

        assert (found["conflicts"] == [], found["evidence"] != []) == (is_equal,) * 2, (one, other)
