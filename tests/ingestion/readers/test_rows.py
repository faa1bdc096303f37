"""The shared row reader, seen through the tickets that it gives."""

import csv
import gzip
import io
import json
import sys
import tracemalloc
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.formats import json_values
from deskhand.ingestion.readers.formats.delimited import split_rows
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.tickets import read_tickets

CLEAN = 'id,text\n1,"Café, closed\nsince ""Monday"""\n2,Refund 5 €\n'
ROWS = [{"id": 1, "text": 'Café, closed\nsince "Monday"'}, {"id": 2, "text": "Refund 5 €"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
EXPECTED = [(str(row["id"]), row["text"]) for row in ROWS]


@pytest.fixture
def read(tmp_path):
    def read(content, name="tickets.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_tickets(path, ReadOptions(**options)))

    return read


def outline(items):
    return [item.place.split(", ", 1)[1] if type(item) is Skipped else item.text for item in items]


def workbook(*rows):
    book, saved = Workbook(), io.BytesIO()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Tickets")
    for row in rows:
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


SAVED_AS = {
    "semicolons": CLEAN.replace("id,", "id;").replace("1,", "1;").replace("2,", "2;"),
    "tabs": CLEAN.replace("id,", "id\t").replace("1,", "1\t").replace("2,", "2\t"),
    "spaces after separators": CLEAN.replace("id,", "id, ").replace("1,", "1, "),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "other names": CLEAN.replace("id,text", "Ticket ID, DESCRIPTION "),
    "title rows": "sep=,\nWeekly export\nSubject,All queues\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n2,", "\n\n,\n  \n2,") + ",\n",
    "two files joined": CLEAN.replace("\n2,", "\n\ufeffid,text\n2,"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "json lines": LINES,
    "json lines in utf-16": LINES.encode("utf-16"),
    "array": json.dumps(ROWS),
    "pretty array": json.dumps(ROWS, indent=2),
    "pretty objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapper": json.dumps({"description": "export", "tickets": ROWS, "users": [{"id": 9}]}),
    "nested wrapper": json.dumps({"response": {"found": ROWS}, "count": 2}, indent=1),
    "a page a line": "\n".join(json.dumps({"ticket": row}) for row in ROWS),
    "a comment, and a comma after each row": "// export\n" + LINES.replace("}\n", "},\n"),
}


@pytest.mark.parametrize("name", ["tickets.csv", "tickets.JSON", "tickets"])
@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, form, name):
    assert [(ticket.id, ticket.text) for ticket in read(SAVED_AS[form], name)] == EXPECTED


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(read):
    when = datetime(2025, 3, 2, 10, 30, tzinfo=UTC)
    rows = [["Export"], [], ["ID", "Body", "Created"], [1.0, "Hi", when.replace(tzinfo=None)]]
    ticket, notes = read(workbook(*rows), "misnamed.csv")
    assert (ticket.id, ticket.text, ticket.created_at) == ("1", "Hi", when)
    assert notes.harmless


@pytest.mark.parametrize(
    "bad", ['2,"never closed,x', "2,one,too,many", "2,short", "2,,x", '2,"cut off,"x"']
)
def test_a_bad_csv_row_costs_only_itself(read, bad):
    items = read(f'id,text,note\n1,first,x\n{bad}\n3,third,x\n4,"fourth, too",x\n5,fifth,x\n')
    assert outline(items) == ["first", "line 3", "third", "fourth, too", "fifth"]
    assert items[1].original == bad.encode()


def test_a_quote_left_open_until_the_end_costs_one_row(read):
    assert outline(read('id,text\n1,"open\n2,second\n')) == ["line 2", "second"]


def test_quotes_and_commas_in_plain_text_are_kept(read):
    assert outline(read('id,text\n1,The "Pro" is 5" wide\n')) == ['The "Pro" is 5" wide']
    assert outline(read('text\nHi, there\n"Two\nlines"\n')) == ["Hi, there", "Two\nlines"]


def test_text_after_a_closing_quote_is_reported(read):
    assert "text after a closing quote" in read('id,text\n1,"Pro" is broken\n')[0].reason


@pytest.mark.parametrize(
    "bad",
    [
        b'{"text": "cut',
        b'{"text":',
        b"null",
        b"[1, 2]",
        b"[INFO] 12 rows",
        b'{"text": null}',
        b'{"text": ["a"]}',
        b'{"text": "\x81\x8d"}',
        b'{"text": "' + b"x" * 100_001 + b'"}',
        b'{"a":' * 5000,
    ],
    ids=lambda bad: repr(bad[:16]),
)
def test_a_bad_json_line_costs_only_itself(read, bad):
    items = read(b'{"text": "first"}\n' + bad + b'\n{"text": "third"}\n', "t.jsonl")
    assert outline(items) == ["first", "line 2", "third"]
    assert items[1].original == bad


def test_the_first_json_line_may_be_the_bad_one(read):
    assert outline(read('oops\n{"text": "second"}\n', "t.jsonl")) == ["line 1", "second"]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_document_with_a_syntax_error_is_refused_with_its_line(read, indent, wrapped):
    rows = [{"text": "first"}, {"text": "BAD", "tags": ["a"]}, {"text": "third"}]
    text = json.dumps({"count": 3, "tickets": rows, "next": 2} if wrapped else rows, indent=indent)
    line = text[: text.index("BAD")].count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}: is not valid JSON"):
        read(text.replace('"BAD"', "oops"), "t.json")


def test_an_array_that_is_cut_short_says_so(read):
    *tickets, cut = read(json.dumps(ROWS)[:-1], "t.json")
    assert len(tickets) == 2
    assert "cut short" in cut.reason


def test_an_accent_late_in_a_plain_file_decides_its_encoding(read):
    content = "id,text\n" + f"1,{'plain ' * 200}\n" * 300 + "2,Müller\n"
    assert read(content.encode("cp1252"))[-2].text == "Müller"


def test_a_guessed_encoding_is_noted(read):
    *tickets, note = read(CLEAN.encode("cp1252"))
    assert [(ticket.id, ticket.text) for ticket in tickets] == EXPECTED
    assert note.harmless
    assert "was read as cp1252" in note.reason


@pytest.mark.parametrize(
    "text", ["perché è così", "Acme® 20°C", "├── a │ └── b", "charset=cp1252 é"]
)
def test_utf8_is_not_taken_for_another_encoding(read, text):
    assert outline(read(f"id,text\n1,{text}\n")) == [text]


def test_a_byte_order_mark_outranks_the_option(read):
    assert outline(read(CLEAN.encode("utf-8-sig"), encoding="cp1251")) == [t for _, t in EXPECTED]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Где мой заказ", "cp1251"),
        ("注文が届きません", "cp932"),
    ],
)
def test_a_doubtful_encoding_is_asked_for(read, text, encoding):
    content = f"id,text\n1,{text}\n".encode(encoding)
    assert "--encoding" in read(content)[0].reason
    assert read(content, encoding=encoding)[0].text == text


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("id,what\n1,hello\n", {}, "found 'id', 'what'.*--column text=HEADER"),
        ("id,kind,what\n1,question,hello\n2,task,hi\n", {}, "--column text=HEADER"),
        ('{"what": "hello"}\n', {}, "found 'what'.*--column text=HEADER"),
        ("subject,Inhalt\nHi,my parcel never came\n", {}, "'Inhalt' may be the text"),
        ("text,Text\na,b\n", {}, "two columns are named"),
        (CLEAN, {"columns": {"text": "Body"}}, "no column 'Body'"),
        (CLEAN, {"columns": {"txet": "text"}}, "no such field"),
        (CLEAN, {"encoding": "klingon"}, "--encoding klingon"),
        (b"PK\x03\x04broken", {}, "damaged"),
        (b"\xd0\xcf\x11\xe0", {}, "save it as .xlsx"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:20], {}, "cut short"),
        (CLEAN.encode("utf-16-be"), {}, "UTF-16 with no byte-order mark"),
        ('[{"text": "a",}]', {}, "remove the comma"),
        (bytes(range(256)) * 4, {}, "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_advice(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: cannot be read"):
        list(read_tickets(tmp_path / "absent.csv", ReadOptions()))


def test_columns_are_named_by_header_or_by_number(read):
    assert outline(read("text,Inhalt\nno,yes\n", columns={"text": "inhalt"})) == ["yes"]
    assert outline(read("a;first\nb;second\n", columns={"text": "2"})) == ["first", "second"]


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    assert [(t.id, t.text) for t in read_tickets(Path("-"), ReadOptions())] == EXPECTED


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [("id,text\n", "1,TEXT\n", ""), ("", '{"text": "TEXT"}\n', ""), ("[", '{"text":"TEXT"},', "]")],
)
def test_a_large_file_streams(tmp_path, monkeypatch, start, row, end):
    monkeypatch.setattr(json_values, "MAX_DOCUMENT_IN_MEMORY", 100_000)
    path = tmp_path / "large"
    path.write_text(
        start + row.replace("TEXT", "word " * 4000) * 500 + end.replace("]", '{"text": "last"}]')
    )
    tracemalloc.start()
    try:
        count = sum(1 for _ in read_tickets(path, ReadOptions()))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 500 + len(end)
    assert peak < path.stat().st_size / 2


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.text('a,;"\n\té '), min_size=2, max_size=2), max_size=5),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, delimiter):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerows(rows)
    lines = enumerate(io.StringIO(written.getvalue()), start=1)
    assert [cells.values for cells in split_rows(lines, delimiter, 2)] == rows


@pytest.mark.parametrize(
    "wrapper", ['{"tenant": "acme", "tickets": ROWS}', '{"tickets": ROWS, "tenant": "acme"}']
)
def test_a_streamed_wrapper_gives_its_tenant(read, monkeypatch, wrapper):
    monkeypatch.setattr(json_values, "MAX_DOCUMENT_IN_MEMORY", 10)
    tickets = read(wrapper.replace("ROWS", json.dumps(ROWS)).encode("utf-8-sig"), "t.json")
    assert [(t.id, t.text, t.tenant) for t in tickets] == [(*row, "acme") for row in EXPECTED]
    with pytest.raises(InputError, match="is not valid JSON"):
        read(wrapper.replace("ROWS", '[{"text": oops}]'), "t.json")
