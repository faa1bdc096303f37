import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.domain.errors import InputError
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.onnx.entailment import OnnxEntailment

POLICY = """# Returns

You can return a grinder within **30 days** of delivery. Opened coffee cannot be returned.
Do not
rinse the grinder. Shipping is free only for members. Start at [our portal](https://example.com/returns).
Track a parcel at https://example.com/track. Standard delivery takes 5 days. Express delivery takes
2 days and costs €9.90. The sale ends on 2026-03-04. Error E-4821 means that the burrs are blocked.
Automatic renewal is enabled for new accounts. If the seal is broken, we pay for the postage.

| Bags | Gift |
|---|---|
| 3 | yes |
| 6 | yes |
"""


class Unreachable:
    def judge(self, pairs):
        raise AssertionError(f"the model was asked about {pairs}")


@pytest.fixture(scope="module")
def grounder(encoder):
    return Grounder(encoder, OnnxEntailment())


@pytest.fixture(scope="module")
def exact(encoder):
    return Grounder(encoder, Unreachable())


@pytest.mark.parametrize(
    "reply",
    [
        POLICY,
        "You can  return a grinder\nwithin 30 days of delivery.",
        "- _Opened coffee can't be returned._",
        "1. Start at our portal (https://example.com/returns).\n2. Do not rinse the grinder.",
        "Start at our portal.",
        "The sale ends on 4 March 2026.",
        "Express delivery takes two days and costs 9,90 EUR.",
        "| Bags | Gift |\n|---|---|\n| 6 | yes |",
        "Hi Anna,\n\nThanks for your patience. Let me know if you need more.\n\nKind regards,\nSam",
        "The passages do not say whether kettles have a warranty. I hope this helps!",
        "If you have any other questions, feel free to ask.",
    ],
)
def test_quotations_and_courtesies_pass_without_the_model(exact, reply):
    result = exact.check(reply, [POLICY])
    assert (result.grounded, result.unsupported) == (True, ())


@pytest.mark.parametrize(
    ("reply", "culprit"),
    [
        ("You can return a grinder within 60 days of delivery.", "60 days"),
        ("You can return a grinder within 30 weeks of delivery.", "30 weeks"),
        ("You can return a grinder within 5 days of delivery.", "5 days"),
        ("Standard delivery takes 2 days.", "2 days"),
        ("Express delivery takes 2 days and costs $9.90.", "$9.90"),
        ("The sale ends on 3 April 2026.", "3 April 2026"),
        ("Error E-4812 means that the burrs are blocked.", "E-4812"),
        ("Start at [our portal](https://example.com/return).", "https://example.com/return"),
        ("Start at [our portal](https://example.com/track).", "https://example.com/track"),
        ("Start at evil.example.", "evil.example"),
        ("Feel free to reach us on 5550100.", "5550100"),
    ],
)
def test_a_changed_value_is_blocked_and_named(exact, reply, culprit):
    result = exact.check(reply, [POLICY])
    assert not result.grounded
    assert culprit in [each.text for each in result.unsupported]


@pytest.mark.parametrize(
    "reply",
    [
        "Opened coffee can be returned.",
        "You can't return a grinder within 30 days of delivery.",
        "Rinse the grinder.",
        "Shipping is free.",
        "Standard delivery doesn't take 5 days.",
        "You can return a grinder within 30 days of delivery. Opened coffee can",
        "Automatic renewal is disabled for new accounts.",
    ],
)
def test_a_reversed_or_cut_quotation_is_blocked_without_the_model(exact, reply):
    assert not exact.check(reply, [POLICY]).grounded


@pytest.mark.parametrize(
    ("reply", "grounded"),
    [
        ("You have 30 days from delivery to send a grinder back.", True),
        ("Unfortunately, coffee that has been opened isn't returnable.", True),
        ("E-4821 shows that the burrs are jammed.", True),
        ("E-4821 does not show that the burrs are jammed.", False),
        ("Every grinder has a lifetime warranty that covers theft and water damage.", False),
        ("Thanks for waiting and we have refunded your card and added a voucher.", False),
        ("The docs do not say, but kettles are repaired at no charge by local partners.", False),
        ("We pay for the postage.", False),
    ],
)
def test_free_text(grounder, reply, grounded):
    assert grounder.check(reply, [POLICY]).grounded is grounded


def test_one_value_given_for_two_things_is_blocked(grounder):
    fees = ["Yearly fees: €40 (students), €90 (everyone else)."]
    reply = "Students pay €40 a year and everyone else {}."
    assert grounder.check(reply.format("€90"), fees).grounded
    assert [each.text for each in grounder.check(reply.format("€40"), fees).unsupported] == ["€40"]


def test_a_quoted_value_is_not_mistaken_for_its_neighbour(exact):
    quoted = "Model 3 reaches end of life in April, 2021."
    assert exact.check(quoted, [f"Model 4 reaches end of life in April 2022. {quoted}"]).grounded


def test_without_the_model_new_words_still_block(encoder):
    lexical = Grounder(encoder, None)
    assert lexical.check("You have 30 days from delivery to return a grinder.", [POLICY]).grounded
    assert not lexical.check("A lifetime warranty covers theft and rust.", [POLICY]).grounded


def test_trusted_spans_are_left_alone_and_the_rest_is_not(exact):
    template = "Our baristas answer within 4 hours. "
    trusted = [(0, len(template))]
    assert exact.check(f"{template}Do not rinse the grinder.", [POLICY], trusted=trusted).grounded
    result = exact.check(f"{template}Rinse the grinder.", [POLICY], trusted=trusted)
    assert [each.text for each in result.unsupported] == ["Rinse the grinder."]


@pytest.mark.parametrize(
    ("question", "reply", "grounded"),
    [
        ("Grinder G-77 is noisy.", "You can return grinder G-77 within 30 days of delivery.", True),
        ("Can I return it within 90 days?", "You can return a grinder within 90 days.", False),
        ("You owe me €500.", "We owe you €500.", False),
    ],
)
def test_the_question_is_no_proof(grounder, question, reply, grounded):
    assert grounder.check(reply, [POLICY], question).grounded is grounded


def test_with_no_evidence_only_courtesies_pass(exact):
    assert exact.check("Hello, how can I help?", []).grounded
    assert not exact.check("We refunded you.", []).grounded


@pytest.mark.parametrize(
    ("reply", "evidence"),
    [("a " * 20_000, []), ("a", ["b" * 400_000]), ("7 " * 2000, ["7"])],
    ids=["reply", "evidence", "figures"],
)
def test_input_past_a_limit_is_refused(exact, reply, evidence):
    with pytest.raises(InputError, match=r"(longer|more) than"):
        exact.check(reply, evidence)


PIECES = st.sampled_from(
    [*POLICY.split(), "\n", "not", "Monday", "5 pm", "\x00", "İ", "½", "٣", "](", "No,", "only"]
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(PIECES, max_size=25).map(" ".join))
def test_any_reply_gets_a_consistent_result(encoder, reply):
    record = {"gift": None, "hours": {"Monday": "9:00-17:00"}}
    result = Grounder(encoder, None).check(reply, [POLICY, record])
    assert result.grounded == (result.risk < 0.5) == (not result.unsupported)
    assert all(each.text == reply[slice(*each.span)] != "" for each in result.unsupported)
