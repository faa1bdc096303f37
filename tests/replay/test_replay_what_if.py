"""What a change would have done to one shop's tickets, and how that is reported."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from defusedxml import ElementTree

from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.edited_docs import edited_docs
from deskhand.domain.errors import InputError
from deskhand.domain.records import Record
from deskhand.domain.tickets import Ticket
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.replay.case import CaseSelection
from deskhand.replay.diff.comparison import compare
from deskhand.replay.fakes.docs import OtherDocs
from deskhand.replay.fakes.environment import WhatIf
from deskhand.replay.recording import MANIFEST, open_recording
from deskhand.workspace.loader import load_workspace
from tests.support.desk import DESKHAND, Desk
from tests.support.forms import Ticket as TicketPage
from tests.support.forms import fields_of, soup_of
from tests.support.http_client import signed_in
from tests.support.replay import (
    copy_with,
    differences,
    edited,
    is_exact,
    records_of,
    replays,
    sample_tickets,
)

pytestmark = [pytest.mark.replay, pytest.mark.slow]

HOSTILE = "<script>alert(1)</script> \x1b[31m]]>"
LIMIT = ("docs/refund-policy.md", "below 100 EUR", "below 40 EUR")
PLAYBOOK = "playbooks/duplicate_charge.toml"
RELEASED = Path(__file__).with_name("recording.v1.zip")


@pytest.fixture(scope="module")
def week(_sample, new_database, tmp_path_factory):
    """T-1's refund is approved, T-5's is rejected, and T-8's team is corrected."""
    folder = tmp_path_factory.mktemp("week") / "workspace"
    shutil.copytree(_sample[0], folder)
    with closing(Desk(folder, new_database(_sample[1]))) as shop:
        tickets = sample_tickets(shop)
        hostile = tickets[0] | {"id": HOSTILE, "text": f"{tickets[0]['text']} {HOSTILE}"}
        signed = tickets[0] | {
            "id": "signed",
            "text": f"{tickets[0]['text']} Call +48 601 234 567.\n\nRegards,\nZofia Nowak",
        }
        shop.app.publisher.submit([Ticket(**each) for each in (*tickets[:20], hostile, signed)])
        shop.runner.drain()
        held = {e["subject"]: e["data"]["action"]["id"] for e in shop.events("actions.review")}
        shop.review("T-1", "approve", action_id=held["T-1"])
        shop.review("T-5", "reject", action_id=held["T-5"], reason="Billing should look first")
        shop.review("T-8", "correct", team="technical")
        yield shop


@pytest.fixture(scope="module")
def recording(week):
    week.command("record", "../week.zip")
    return week.folder.parent / "week.zip"


def test_one_refund_limit_changes_exactly_the_tickets_under_it(week, recording, tmp_path):
    copy = copy_with(week, tmp_path / "copy", *LIMIT)
    outputs = ("--json", "--junit", tmp_path / "diff.xml", "--html", tmp_path / "diff.html")
    elsewhere = Desk(tmp_path, "postgresql://nobody@/none?host=/nowhere")

    done = elsewhere.command(
        "replay", recording, "--docs", copy / "docs", "--max-worse", "0", *outputs, expect=3
    )

    *lines, last = map(json.loads, done.stdout.splitlines())
    # Only these have a refundable duplicate in euros, of 49.90.
    results = {each["ticket_id"]: each["result"] for each in lines if each["changes"]}
    assert results == {"T-1": "worse", HOSTILE: "changed", "signed": "changed"}
    assert (lines[0]["stage"], lines[0]["wrong"]) == ("assemble", ["reply"])
    assert "the fact limit: 100 → 40" in lines[0]["why"]
    assert (last["summary"]["tickets"], last["summary"]["crossed"]) == (22, ["worse"])
    assert "1 of 22 is more than --max-worse 0 allows" in done.stderr
    suite = ElementTree.parse(tmp_path / "diff.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("22", "1")
    assert [each.get("name") for each in suite if each.find("failure") is not None] == ["T-1"]
    page = BeautifulSoup((tmp_path / "diff.html").read_text(), "lxml")
    assert "<script>" in page.text
    assert not page.select("script, link, img")


def test_the_terminal_shows_the_change_and_passes_within_its_thresholds(week, tmp_path):
    copy = copy_with(week, tmp_path, PLAYBOOK, 'team = "billing"', 'team = "trust"')

    shown = week.command("replay", "--workspace", copy, "--max-changed", "50%").stdout

    assert "decide: the proposed route: billing" in shown
    assert "22 tickets replayed: 9 would go differently." in shown
    assert "\x1b" not in shown


def test_a_change_is_judged_by_what_reviewers_decided(week, tmp_path):
    never = edited(week, tmp_path, PLAYBOOK, "pair[0].amount >= limit", "true")
    rerouted = edited(
        week, tmp_path, "playbooks/order_status.toml", '"orders"\n\n', '"technical"\n\n'
    )

    assert {
        id: each.result for id, each in differences(week, never, tickets=["T-1", "T-5"]).items()
    } == {
        "T-1": "worse",
        "T-5": "better",
    }
    assert differences(week, rerouted, tickets=["T-8"])["T-8"].result == "better"


def test_a_change_in_automation_is_blamed_on_verify(week, tmp_path):
    automatic = edited(week, tmp_path, "deskhand.toml", 'reply = "review"', 'reply = "automatic"')

    [found] = differences(week, automatic, tickets=["T-1"]).values()

    assert (found.stage, found.automatic_before) == ("verify", ("classify", "route"))
    assert found.automatic_after == ("classify", "route", "reply")


def test_new_examples_train_a_model_that_is_not_stored(week, recording, tmp_path):
    copy = copy_with(week, tmp_path, "deskhand.toml", "format", "format")
    (copy / PLAYBOOK).rename(copy / "playbooks/double_payment.toml")

    found = differences(week, WhatIf(load_workspace(copy)), recording, tickets=["T-1"])["T-1"]

    assert (found.stage, found.why) == ("interpret", ("intent: duplicate_charge → double_payment",))
    assert len(week.app.stores.model_store.versions("*")) == 1


def test_records_that_were_not_read_are_taken_as_they_stood(shop, tmp_path):
    def gift(amount):
        values = {"amount": amount}
        return [Record(kind="gifts", id="G-1", customer_id="C-101", values=values)]

    shop.app.ingestor.add_records("default", gift(5))
    shop.send(**sample_tickets(shop)[0])
    shop.app.ingestor.add_records("default", gift(500))
    needing = edited(
        shop, tmp_path, PLAYBOOK, "[facts]", '[needs.gifts]\nsource = "records"\n[facts]'
    )
    further_back = edited(shop, tmp_path, PLAYBOOK, 'within = "7d"', 'within = "90d"')

    [replayed] = replays(shop, needing)

    evidence = {e.source_id: e.values for e in replayed.after.outcome.context.findings[0].evidence}
    assert (evidence["gifts/G-1"]["amount"], replayed.gaps) == (5, ())
    assert differences(shop, further_back)["T-1"].not_recorded == (
        "there is no record of log lines that have expired",
    )


def test_todays_docs_and_another_encoder(desk, tmp_path):
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 30 days of delivery.")
    desk.send("How many days do I have to return an item?", id="T")
    desk.add_doc("returns", "# Returns\n\nYou can return an item within 45 days of delivery.")
    name = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    encoder = f'[models]\nencoder = "{name}"\n[replies]'

    with records_of(desk) as records:
        today = OtherDocs((records.live, records.live.docs_revision()))
        [change] = differences(desk, WhatIf(docs=today))["T"].changes
    [other] = replays(desk, edited(desk, tmp_path, "deskhand.toml", "[replies]", encoder))

    assert ("30 days" in change.before, "45 days" in change.after) == (True, True)
    assert compare(other).result == "same"
    assert not is_exact(other)


def test_tickets_are_chosen_by_time_intent_or_id(week, recording):
    def chosen(source, **selection):
        with records_of(week) as records:
            return [e.ticket.subject for e in records.select(CaseSelection(**selection), source)[1]]

    later = week.now + timedelta(seconds=1)
    for source in (None, recording):
        assert chosen(source, tickets=["T-3", "T-1"]) == ["T-1", "T-3"]
        assert chosen(source, intents=["order_status"])[0] == "T-8"
        assert (len(chosen(source, until=later)), chosen(source, since=later)) == (22, [])
    assert "No ticket matches" in week.command("replay", "--since", "2099-01-01", expect=1).stderr


def test_a_reviewed_ticket_becomes_a_case_by_a_click_or_a_command(week):
    client = signed_in(week)
    form = soup_of(TicketPage(client, "T-1").response).select_one("form:has([name=keep])")

    client.post(form["action"], data=fields_of(form))
    week.command("cases", "add", "T-8")

    assert "Nobody has reviewed T-2" in week.command("cases", "add", "T-2", expect=1).stderr
    shown = week.command("replay", "--cases", "--max-wrong", "0", expect=3).stdout
    assert "T-8, still wrong" in shown
    assert "Contradicts reviewers: 1 of 2 reviewed" in shown


def test_a_pseudonymised_recording_names_nobody_and_replays_alike(week, tmp_path):
    file = tmp_path / "shared.zip"
    week.command("record", file, "--pseudonymise")

    with zipfile.ZipFile(file) as parts:
        everything = b"".join(map(parts.read, parts.namelist())).decode()
    replayed = {each.before.ticket.subject: each for each in replays(week, recording=file)}
    senders = [replayed[id].before.ticket.data.customer for id in ("T-1", "signed", "T-2")]

    personal = ("Marta", "Kowalska", "kowalska@", "C-101", "601 234", "Zofia", "Nowak", '"ann"')
    assert [each for each in personal if each in everything] == []
    assert senders[0] == senders[1] != senders[2]
    assert all(map(is_exact, replayed.values()))
    assert "49.90 EUR" in replayed["T-1"].after.outcome.actions[-1].text
    assert replayed["T-1"].before.judgement.reply == "right"


def rewritten(recording, path, name, change):
    with zipfile.ZipFile(recording) as old, zipfile.ZipFile(path, "w") as new:
        for each in old.namelist():
            new.writestr(each, change(old.read(each)) if each == name else old.read(each))
    return path


def read_whole(path):
    with open_recording(path) as opened:
        return list(opened.cases(CaseSelection()))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (MANIFEST, lambda data: b'{"format": 2}', "format 2, from a newer Deskhand"),
        (MANIFEST, lambda data: b"[]", "is damaged"),
        ("cases.jsonl", lambda data: data.partition(b"\n")[2], "it has 2 of its 3 tickets"),
        ("cases.jsonl", lambda data: data[:-50], "is damaged"),
    ],
)
def test_an_unusable_recording_says_why(tmp_path, name, change, message):
    with pytest.raises(InputError, match=message):
        read_whole(rewritten(RELEASED, tmp_path / "bad.zip", name, change))


def test_a_recording_that_is_cut_short_or_foreign_says_so(tmp_path):
    whole, path = RELEASED.read_bytes(), tmp_path / "bad.zip"
    for data, message in [
        (whole[: len(whole) // 2], "cut short"),
        (whole[:-1], "cut short"),
        (whole[:300] + bytes(50) + whole[350:], "cannot be unpacked|is damaged"),
        (b'{"text": "Hello"}', "not a recording"),
        (b"", "not a recording"),
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=message):
            read_whole(path)


def test_a_recording_of_format_1_still_replays(week):
    replayed = replays(week, recording=RELEASED)

    assert [compare(each).not_recorded for each in replayed] == [(), (), ()]
    answer, question, too_large = (each.after.outcome.actions for each in replayed)
    assert "49.90 EUR" in answer[-1].text
    assert (question[-1].asks, too_large[-1].type) == (("transaction_id",), "escalate")


def test_the_docs_walk_through_works_as_written(week, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "how-to" / "replay.md").read_text()
    edit, gate = re.findall(r"```sh\n(.*?)```", page, re.S)[:2]
    [shown] = re.findall(r"```\n(T-1.*?)```", page, re.S)
    shutil.copytree(week.folder, tmp_path, dirs_exist_ok=True)
    path = f"{Path(DESKHAND).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | week.variables | {"PATH": path}

    done = subprocess.run(
        ["sh", "-ec", edit + gate], cwd=tmp_path, env=variables, capture_output=True, text=True
    )

    assert done.returncode == 3, done.stderr
    assert set(shown.splitlines()) <= set(done.stdout.splitlines())
    assert {"diff.html", "replay.xml"} <= {each.name for each in tmp_path.iterdir()}


def test_a_mistake_that_would_no_longer_be_reviewed_is_worse(week, tmp_path):
    automatic = edited(week, tmp_path, "deskhand.toml", 'reply = "review"', 'reply = "automatic"')

    found = differences(week, automatic, tickets=["T-1", "T-5"])

    assert {id: each.result for id, each in found.items()} == {"T-1": "changed", "T-5": "worse"}


def test_edited_docs_get_the_audiences_that_adding_them_would_give(desk, tmp_path):
    text = "# Returns\n\nYou can return an item within 30 days of delivery."
    desk.write("kb/staff/margins.md", text)
    desk.write("kb/help/opened.md", f"---\naudience: plan:pro\n---\n{text}")
    desk.add_doc("by-topic", text, audience="customers")
    add_docs(desk.app, [desk.folder / "kb/staff"], ReadOptions(), "team:billing")
    add_docs(desk.app, [desk.folder / "kb/help"], ReadOptions(), "public")
    desk.send("How many days do I have to return an item?")
    desk.command("record", tmp_path / "week.zip")
    for name in ("staff/margins", "staff/new", "help/opened", "by-topic"):
        desk.write(f"kb/{name}.md", text.replace("30", "45"))

    def audiences(archive, folder):
        return {e.id: e.audience[0] for e in edited_docs([desk.folder / folder], archive)[0]}

    with records_of(desk) as records, open_recording(tmp_path / "week.zip") as recorded:
        for archive in (records.live, recorded):
            assert audiences(archive, "kb/staff") == dict.fromkeys(
                ["margins", "new"], "team:billing"
            )
            assert audiences(archive, "kb") == {
                "staff/margins": "team:billing",
                "staff/new": "internal",
                "help/opened": "public",
                "by-topic": "customers",
            }


def test_a_gate_does_not_pass_when_nothing_can_be_told(desk):
    desk.app.publisher.submit([Ticket(id="T", text="Hello")])

    assert (
        "thresholds cannot be checked"
        in desk.command("replay", "--max-worse", "0", expect=1).stderr
    )


def test_a_file_of_tickets_is_not_recorded_over(week):
    assert "is not a recording" in week.command("record", "tickets.jsonl", expect=1).stderr
    assert len(sample_tickets(week)) > 20
