"""Whatever a file holds, each row is storable or is named as skipped, or the file is refused."""

import io
import json
import zipfile
from contextlib import suppress
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from deskhand.context.search.chunking import split
from deskhand.domain.base import Model
from deskhand.domain.documents import Document
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.docs.topic_docs import parse_document
from deskhand.ingestion.readers.examples import read_examples
from deskhand.ingestion.readers.labelled import read_labelled
from deskhand.ingestion.readers.logs import parse_log_message, read_logs
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.records import read_records
from deskhand.ingestion.readers.tickets import read_tickets
from deskhand.workspace.loader import parse_workspace
from tests.support.damage import damaged, damaged_bytes, objects, seeded

READERS = (read_tickets, read_examples, read_labelled, read_documents, read_records, read_logs)
ROW = {
    "id": "A-17",
    "customer_id": "C-1",
    "text": "Where is my order?",
    "intent": "order_status",
    "time": "2026-03-16 09:00:00 +01:00",
    "created_at": "16 March 2026 at 9:30 pm CET",
    "updated_at": "31/01/2026",
    "total": "1.234,50 €",
}
KEYS = [
    *ROW,
    *("tenant", "customer", "email", "verified", "author", "private", "attachments", "subject"),
    *("team", "docs", "answerable", "concerns", "level", "code", "context", "data", "title"),
    *("audience", "authority", "valid_until", "supersedes", "language", "metadata", "draft", "url"),
]
TABLES = [
    f"{','.join(ROW)}\n" + (",".join(f'"{each}"' for each in ROW.values()) + "\n") * 2,
    f"sep=;\n{';'.join(ROW)}\n{';'.join(ROW.values())}\n",
    f"{json.dumps(ROW)}\n" * 2,
    json.dumps({"count": 1, "data": [ROW], "tenant": "default"}, indent=1),
]
PAGES = [
    "---\nid: returns\naudience: [public]\nvalid_until: 2027-01-01\nauthority: 2\n---\n# Returns\n",
    '+++\ntitle = "Returns"\ndate = 2026-01-01T10:00:00Z\n+++\n1. Pack it.\n2. [Send](/a) it.\n',
    "# Fees\n\n| Plan | Fee |\n|---|---|\n| Basic | 5 EUR |\n\n> <!-- note -->\n\n```\ncode\n```",
    '<html><head><meta charset="utf-8"><title>Fees</title><meta name="audience" content="public">'
    '</head><body><h1>Fees</h1><ol start="3"><li><a href="http://[::1]/a">Pay</a> it.</li></ol>'
    '<table><tr><th colspan="2">Plan</th></tr><tr><td rowspan="2">5 EUR</td></tr></table></body>',
]
TELEMETRY = {
    "timeUnixNano": "1773651600000000000",
    "severityNumber": 17,
    "body": {"stringValue": "failed"},
    "attributes": [{"key": "customer.id", "value": {"stringValue": "C-1"}}],
}
LOGS = [
    'time=2026-03-16T09:00:00Z level=50 customer_id=C-1 code=E-4821 msg="timed \\"out\\""',
    '<165>1 2026-03-16T09:00:00.003Z host shop 7 ID47 [a@1 customer_id="C-1"] failed',
    "<34>Feb 29 22:14:15 host shop[12]: user_id=C-1 failed",
    '[2026/03/16 09:00:00,123 +0100] ERROR {"customer_id": "C-1"}',
    '{"ts": 1773651600.5, "log": "{\\"user_id\\": 7, \\"msg\\": \\"failed\\"}"}',
    json.dumps({"resourceLogs": [{"scopeLogs": [{"logRecords": [TELEMETRY]}]}]}),
]
NOW = datetime(2026, 3, 16, tzinfo=UTC)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzed")


def check(item):
    if isinstance(item, Skipped):
        assert item.place
        assert item.reason
    elif isinstance(item, tuple):
        check(item[0])
    elif isinstance(item, Model):
        assert "\\u0000" not in item.model_dump_json().replace("\\\\", "")
    else:
        assert b"\x00" not in f"{item.text}{item.intent}{item.team}".encode()
    if isinstance(item, Document):
        split(item)


def read(path, content, *readers):
    path.write_bytes(content)
    for reader in readers:
        with suppress(InputError):
            for item in reader(path, ReadOptions()):
                check(item)


@seeded
@given(damaged_bytes(*TABLES), st.sampled_from(["csv", "json", "txt"]))
def test_damaged_tables(folder, content, suffix):
    read(folder / f"orders.{suffix}", content, *READERS)


@seeded
@given(objects(*KEYS))
def test_rows_with_values_of_any_type(folder, odd):
    read(folder / "orders.jsonl", json.dumps(ROW | odd).encode(), *READERS)
    with suppress(InputError):
        check(parse_document(ROW | odd, None))


@seeded
@given(damaged_bytes(*PAGES), st.sampled_from(["md", "html"]))
def test_damaged_pages(folder, content, suffix):
    read(folder / f"page.{suffix}", content, read_documents)


@seeded
@given(damaged_bytes(*LOGS))
def test_damaged_log_lines(folder, content):
    read(folder / "app.log", content, read_logs)
    with suppress(InputError):
        for line in parse_log_message(content, NOW):
            check(line)


def workbook_parts():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append([*ROW, "count"])
    book.active.append([*ROW.values(), 7])
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


PARTS = workbook_parts()
SHEET = "xl/worksheets/sheet1.xml"


@seeded
@given(damaged(PARTS[SHEET]))
def test_damaged_workbooks(folder, sheet):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, text in (PARTS | {SHEET: sheet}).items():
            archive.writestr(name, text)

    read(folder / "orders.xlsx", file.getvalue(), read_records)


WORKSPACE = {
    "deskhand.toml": 'retention = "30d"\n[fields]\nserial = "S\\\\d{3}"\n'
    '[replies]\nforbidden = ["a+"]\n[[routes]]\nteam = "support"\nwhen = "1 > 2"\n'
    '[hours]\ntimezone = "Europe/Berlin"\nopen = 09:00:00',
    "playbooks/a.toml": 'template = "a.j2"\ndeadline = "2h"\n[needs.order]\nsource = "records"\n'
    'kind = "orders"\n[facts]\nlate = "(order | length) > 2 and order[0].total < 1e3"',
    "templates/a.j2": "{% if late %}{{ order[0].id | upper }}{% else %}{{ 'no' * 2 }}{% endif %}",
}


@seeded
@given(st.one_of(*(st.tuples(st.just(name), damaged(text)) for name, text in WORKSPACE.items())))
@example(("deskhand.toml", "teams = " + "[" * 1500))
@example(("deskhand.toml", "format = " + "9" * 5000))
@example(("deskhand.toml", 'fields.serial = "a{99999999999999999999}"'))
def test_damaged_workspaces(folder, change):
    try:
        assert parse_workspace(WORKSPACE | dict([change]), folder).version
    except InputError as error:
        assert str(error).startswith(str(folder))  # noqa: PT017
        assert change[1] != WORKSPACE[change[0]]
