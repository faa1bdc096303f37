import json

import pytest
from typer.testing import CliRunner

from deskhand.cli.main import cli

PASSAGE = "Refunds take 5 days."


@pytest.fixture
def verify(tmp_path, monkeypatch):
    """Runs in an empty folder: the command needs no workspace."""
    monkeypatch.chdir(tmp_path)

    def run(*lines, name="replies.jsonl", flags=("--json",)):
        text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
        (tmp_path / name).write_text(text)
        return CliRunner().invoke(cli, ["verify", name, *flags])

    return run


def printed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_reply_gets_a_line_in_order(verify):
    result = verify(
        {"id": "a", "question": "When?", "evidence": [PASSAGE], "reply": PASSAGE},
        {"id": 7, "question": None, "evidence": [PASSAGE], "reply": "Refunds take 9 days."},
    )
    good, bad = printed(result)
    assert result.exit_code == 0
    assert good == {"id": "a", "grounded": True, "risk": 0.0, "unsupported": []}
    assert (bad["id"], bad["grounded"]) == (7, False)
    assert bad["unsupported"] == [
        {"text": "9 days", "span": [13, 19], "reason": "9 days is not in the evidence"}
    ]


@pytest.mark.parametrize(
    "evidence",
    [PASSAGE, [{"title": "Refunds", "text": PASSAGE}], {"policy": {"note": PASSAGE}}],
)
def test_evidence_may_be_text_passage_objects_or_a_record(verify, evidence):
    assert printed(verify({"evidence": evidence, "reply": PASSAGE}))[0]["grounded"]


def test_a_record_with_a_list_is_not_taken_for_a_list_of_rows(verify):
    record = {"items": [{"name": "kettle"}], "insured": False}
    (line,) = printed(verify({"id": "r", "evidence": record, "reply": "It is insured."}))
    assert line["unsupported"][0]["reason"] == "the record has “insured” as false"


def test_bad_lines_keep_their_place_and_fail_the_command(verify):
    result = verify(
        '{"id": "broken", "reply": ',
        {"id": "no reply", "evidence": [PASSAGE]},
        {"id": "no evidence", "reply": PASSAGE},
        {"id": "numbers", "evidence": [5], "reply": PASSAGE},
        {"id": "long", "evidence": [], "reply": "a" * 40_000},
        {"id": "fine", "evidence": [PASSAGE], "reply": PASSAGE},
    )
    *bad, fine = printed(result)
    assert result.exit_code == 1
    assert [line["id"] for line in bad] == [None, "no reply", "no evidence", "numbers", "long"]
    for number, line in enumerate(bad, start=1):
        assert not line["grounded"]
        assert line["error"].startswith(f"replies.jsonl, line {number}: ")
    assert fine["grounded"]


def test_a_table_with_named_columns_is_read_and_shown_as_text(verify):
    result = verify(
        "id,docs,draft",
        f'a,"[""{PASSAGE}""]",Refunds take 9 days.',
        name="replies.csv",
        flags=("--column", "evidence=docs", "--column", "reply=draft"),
    )
    assert "a: NOT GROUNDED" in result.stdout
    assert "9 days is not in the evidence" in result.stdout
