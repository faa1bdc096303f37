import json
from datetime import UTC, datetime

import pytest

from deskhand.domain.errors import InputError
from deskhand.domain.models import Example
from deskhand.domain.tickets import Attachment, Customer, Ticket
from deskhand.ingestion.readers.examples import read_examples
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.tickets import read_tickets

MARCH_14 = datetime(2025, 3, 14, 15, 30, tzinfo=UTC)


@pytest.fixture
def read(tmp_path):
    def read(content, name="tickets.csv", reader=read_tickets, **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return list(reader(tmp_path / name, ReadOptions(**options)))

    return read


def mail(number, body, extra=""):
    return (
        f"From: Ann <ann@example.com>\nMessage-ID: <{number}@example.com>\n"
        f"Subject: Order {number}\n{extra}\n{body}\n"
    )


def test_a_ticket_survives_being_written_and_read(read):
    ticket = Ticket(
        id="T-1",
        text=" Hello \n",
        subject="Hi",
        tenant="acme",
        channel="email",
        created_at=MARCH_14,
        customer=Customer(id="007", email="a@example.com", name="Ann", verified=True),
        thread_id="T-0",
        message_id="m1",
        author="agent",
        private=True,
        automated="bounce",
        forwarded="An invoice",
        attachments=(Attachment(name="a.txt", text="x"),),
    )
    assert read(ticket.model_dump_json(), "t.jsonl") == [ticket]


def test_flat_customer_columns_are_read_and_only_a_clear_yes_verifies(read):
    header = "Ticket #,Description,Requester ID,Requester Email,Verified,Mood\n"
    tickets = read(header + "1,a,7,Ann <a@example.com>,YES,x\n2,b,8,,pending,x\n3,c,9,,,x\n")
    assert tickets[0].customer == Customer(id="7", email="a@example.com", name="Ann", verified=True)
    assert [ticket.id for ticket in tickets] == ["1", "2", "3"]
    assert [ticket.customer.verified for ticket in tickets] == [True, False, False]


def test_a_bare_customer_column_holds_an_id_an_address_or_a_name(read):
    tickets = read("text,customer\na,C-17\nb,a@example.com\nc,Ann Lee\n")
    assert [ticket.customer for ticket in tickets] == [
        Customer(id="C-17"),
        Customer(email="a@example.com"),
        Customer(name="Ann Lee"),
    ]


def test_the_tenant_option_is_for_rows_that_name_none(read):
    assert [t.tenant for t in read("text,tenant\na,acme\nb,\n", tenant="shop")] == ["acme", "shop"]
    wrapped = json.dumps({"tickets": [{"text": "a"}], "tenant": "acme"})
    assert read(wrapped, tenant="shop")[0].tenant == "acme"


def test_derived_ids_are_distinct_and_outlast_the_repair_of_another_row(read):
    before = read("text,note\nsame,x\nbroken\nsame,x\n")
    after = read("text,note\nsame,x\nmended,x\nsame,x\n")
    assert before[0].id != before[2].id
    assert (before[0].id, before[2].id) == (after[0].id, after[2].id)


def test_an_id_that_a_spreadsheet_rounded_is_refused(read):
    assert "rounded" in read("id,text\n1.23457E+15,a\n")[0].reason


@pytest.mark.parametrize(
    "spelling",
    [
        "2025-03-14T15:30:00Z",
        "2025-03-14 21:00:00 +0530",
        "2025/03/14 15:30",
        "14.03.2025 16:30 CET",
        "3/14/25 3:30 PM",
        "14/Mar/25 3:30 pm",
        "Fri, 14 Mar 2025 10:30:00 -0500",
        "March 14th, 2025 at 17:30 GMT+2",
        "1741966200",
        "1741966200000",
        "45730.645833333",
    ],
)
def test_times_are_read_in_their_usual_spellings(read, spelling):
    assert read(f'text,created\na,"{spelling}"\n')[0].created_at == MARCH_14


def test_a_later_row_settles_the_order_of_day_and_month(read):
    assert read("text,date\na,01/02/2025\nb,31/01/2025\n")[0].created_at.month == 2
    assert read("text,date\na,01/02/2025\nb,01/31/2025\n")[0].created_at.month == 1


def test_an_open_order_of_day_and_month_is_asked_for(read):
    content = "text,date\na,01/02/2025\n"
    with pytest.raises(InputError, match=r"line 2: '01/02/2025'.*--day-first"):
        read(content)
    assert read(content, day_first=True)[0].created_at.month == 2
    assert read(content, day_first=False)[0].created_at.month == 1
    assert "--day-first" in read(content + "b,2025-01-05\n")[0].reason


@pytest.mark.parametrize("spelling", ["soon", "2025-02-30", "2025-03-14 10:00 CST", "12"])
def test_a_time_that_cannot_be_read_is_reported(read, spelling):
    assert "write" in read(f"text,date\na,{spelling}\n")[0].reason


def test_an_mbox_is_split_only_at_its_separators(read):
    separator = "From ann@example.com Fri Mar 14 15:30:00 2025\n"
    body = "Hello\n\nFrom now on I pay by card.\n>From Monday."
    first, second = read(separator + mail(1, body) + "\n" + separator + mail(2, "Bye"), "inbox")
    assert first.text == body.replace(">", "")
    assert [second] == read(mail(2, "Bye"), "one.eml")


def test_a_folder_of_mail_is_read_in_order_and_other_files_are_named(tmp_path):
    (tmp_path / "b.eml").write_text(mail(2, "Second"))
    (tmp_path / "a.eml").write_text(mail(1, "First"))
    (tmp_path / "c.csv").write_text("text\nhi\n")
    first, second, other = read_tickets(tmp_path, ReadOptions(tenant="acme"))
    assert (first.text, second.text, first.tenant) == ("First", "Second", "acme")
    assert other.place.endswith("c.csv")


def test_examples_join_the_subject_and_share_one_spelling_of_a_label(read):
    content = (
        'Subject;Body;Category;Group\nHi;Late;Late Order;Ops\n;Slow;" late order ";OPS\n;x;;\n'
    )
    *examples, unlabelled = read(content, reader=read_examples)
    assert examples == [
        Example("Hi\n\nLate", "Late Order", "Ops"),
        Example("Slow", "Late Order", "Ops"),
    ]
    assert unlabelled.place.endswith("line 4")


def test_examples_need_a_label_column(read):
    with pytest.raises(InputError, match="--column intent=HEADER"):
        read("text,wish\na,b\n", reader=read_examples)


def test_mail_is_labelled_by_its_folder_or_by_a_header(tmp_path):
    (tmp_path / "refund").mkdir()
    (tmp_path / "refund" / "1.eml").write_text(mail(1, "Money back", "X-Topic: billing\n"))
    by_header = ReadOptions(columns={"intent": "x-topic"})
    text = "Order 1\n\nMoney back"
    assert list(read_examples(tmp_path, ReadOptions())) == [Example(text, "refund")]
    assert list(read_examples(tmp_path, by_header)) == [Example(text, "billing")]
