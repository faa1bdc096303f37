import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import ndcg_score

from deskhand.cli.commands.evaluate import read_labelled_tickets, show_report
from deskhand.cli.output import Problems
from deskhand.domain.errors import InputError
from deskhand.evaluation.curves import curve
from deskhand.evaluation.estimates import calibration_error, wilson
from deskhand.evaluation.metrics import METRICS
from deskhand.evaluation.observed import Observed
from deskhand.evaluation.references import contradiction
from deskhand.evaluation.report import scored
from deskhand.evaluation.scoring import ScoredTicket
from deskhand.ingestion.readers.labelled import ALIASES, ExpectedLabels, read_labelled
from deskhand.ingestion.readers.options import ReadOptions

pytestmark = pytest.mark.replay


def read(tmp_path, name, text, **columns):
    (tmp_path / name).write_text(text)
    return list(read_labelled(tmp_path / name, ReadOptions(columns)))


@pytest.mark.parametrize(("right", "n"), [(0, 1), (7, 10), (50, 50), (943, 1_000)])
def test_the_interval_is_wilsons(right, n):
    ours, theirs = wilson(right, n), binomtest(right, n).proportion_ci(method="wilson")
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("overconfidence", [0.0, 0.2])
def test_the_calibration_interval_holds_the_true_error(overconfidence):
    chance, held = np.random.default_rng(1), 0
    for _ in range(20):
        confidences = chance.uniform(0.3, 1, 300)
        right = chance.random(300) < confidences - overconfidence
        found = calibration_error(list(zip(confidences, right, strict=True)))
        held += found.low <= overconfidence <= found.high
        assert found.high - found.low < 0.25
    assert held >= 18


def test_ranking_scores_count_only_tickets_with_a_right_doc():
    observed = Observed(retrieved=tuple("abcdefghij"))
    docs = [("b", "g"), ("a",), ("z",), (), None]
    scores = scored([ScoredTicket(ExpectedLabels(docs=each), observed) for each in docs]).scores
    second_and_seventh = ndcg_score([[0, 1, 0, 0, 0, 0, 1, 0, 0, 0]], [list(range(10, 0, -1))])
    values = [scores[name].value for name in ("hit_at_1", "hit_at_5", "mrr", "ndcg")]
    assert values == pytest.approx([1 / 3, 2 / 3, 0.5, (1 + second_and_seventh) / 3], abs=1e-5)
    assert scores["mrr"].n == 3


def test_each_measure_has_a_score_or_a_reason(capsys):
    automatic = frozenset({"classify"})
    guesses = [("a", "A", True), ("a", "b", True), ("out_of_scope", "a", False)]
    report = scored(
        [
            ScoredTicket(
                ExpectedLabels(wanted),
                Observed(given, 0.9, sure, automatic=automatic if sure else ()),
            )
            for wanted, given, sure in guesses
        ]
    )
    assert {name: (each.value, each.n) for name, each in report.scores.items()} == {
        "intent_accuracy": (0.333333, 3),
        "in_scope_accuracy": (0.5, 2),
        "out_of_scope_recall": (0, 1),
        "confident": (0.666667, 3),
        "confident_right": (0.5, 2),
        "wrong_automatic_intents": (0.5, 2),
    }
    assert report.omitted.keys() == METRICS.keys() - report.scores.keys()
    assert all(report.omitted.values())
    show_report(report)
    assert "Calibration error: it takes 30 tickets" in capsys.readouterr().out


def test_a_threshold_accepts_equal_confidences_together():
    points = curve([(0.5, True), (0.9, True), (0.5, False), (0.1, False)], tickets=5)
    found = [(each.threshold, each.coverage, each.precision.value) for each in points]
    assert found == [(0.9, 0.2, 1), (0.5, 0.6, 0.666667), (0.1, 0.8, 0.5)]


@pytest.mark.parametrize(
    ("reply", "differs"),
    [("Within thirty days.", False), ("Within 60 days.", True), ("It costs 5 EUR.", False)],
)
def test_only_another_amount_of_the_same_unit_contradicts(reply, differs):
    assert bool(contradiction("Return it within 30 days.", reply)) == differs


@pytest.mark.parametrize(
    ("cell", "docs", "answerable"),
    [
        ("a; b", ("a", "b"), True),
        ("['a', 'b']", ("a", "b"), True),
        ('["a, b", 12]', ("a, b", "12"), True),
        ("12.0", ("12",), True),
        ("None", (), False),
        ("[]", (), False),
        ("", None, None),
        ("#N/A", None, None),
    ],
)
def test_a_cell_of_docs(tmp_path, cell, docs, answerable):
    [(_, labels)] = read(tmp_path, "a.tsv", f"text\trelevant_docs\nHello there\t{cell}\n")
    assert labels == ExpectedLabels(docs=docs, answerable=answerable)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"docs": ["a"], "answerable": False}, "`answerable` is false"),
        ({"docs": [["a"]]}, "`docs` must be text"),
        ({"concerns": "anger"}, "'anger' is no concern"),
    ],
)
def test_a_bad_label_costs_only_its_row(tmp_path, row, reason):
    rows = [{"text": "One", **row}, {"text": "Two", "team": "billing"}]
    bad, (_, labels) = read(tmp_path, "a.jsonl", "\n".join(map(json.dumps, rows)))
    assert reason in bad.reason
    assert labels.team == "billing"


def test_mail_is_labelled_by_its_folder_or_a_header(tmp_path):
    mail = "From a@example.com Mon Jan  5 10:00:00 2026\nSubject: Hi\nX-Doc: a, b\n\nHelp me\n"
    assert read(tmp_path, "refunds.mbox", mail)[0][1] == ExpectedLabels(intent="refunds")
    assert read(tmp_path, "refunds.mbox", mail, docs="X-Doc")[0][1].docs == ("a", "b")


def test_the_manual_names_every_score_and_column():
    page = (Path(__file__).parents[2] / "docs" / "reference" / "evaluation.md").read_text(
        encoding="utf-8"
    )
    own = [", ".join(names.split()) for names in list(ALIASES.values())[2:]]
    assert [each for each in (*own, *map("`{}`".format, METRICS)) if each not in page] == []


def test_a_file_with_no_label_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("text,topic_code\nHello there,7\n")
    with pytest.raises(InputError, match="--column intent=HEADER"):
        read_labelled_tickets(tmp_path / "a.csv", ReadOptions(), Problems())
