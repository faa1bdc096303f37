import json
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook

from deskhand.domain.errors import InputError
from deskhand.domain.records import Record
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.records import read_records


@pytest.fixture
def read(tmp_path):
    def read(content, name="orders.csv", kind=None, **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return list(read_records(tmp_path / name, ReadOptions(**options), kind))

    return read


def table(header, *cells):
    return f"id;customer_id;{header}\n" + "".join(f"{n};C-1;{c}\n" for n, c in enumerate(cells))


def test_a_spreadsheet_export_becomes_typed_values(read):
    content = (
        "Order ID;Customer ID;Total;Paid;Placed On;Updated At;ZIP;Note\n"
        "17;007;1.234,50 €;Yes;31.01.2025;2025-02-01 12:00 +01:00;10115;\n"
    )
    values = {
        "id": "17",
        "order_id": "17",
        "customer_id": "007",
        "total": 1234.5,
        "currency": "EUR",
        "paid": True,
        "placed_on": "2025-01-31",
        "updated_at": "2025-02-01T11:00:00+00:00",
        "zip": "10115",
        "note": None,
    }
    when = datetime(2025, 2, 1, 11, tzinfo=UTC)
    assert read(content, "Orders (2).csv") == [
        Record(kind="orders", id="17", customer_id="007", values=values, updated_at=when)
    ]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("total", ["1,234.50", "1,200", "-3", "(4.50)"], [1234.5, 1200, -3, -4.5]),
        ("total", ["12,5", "1.200", "1\xa0234,5", "1,200"], [12.5, 1200, 1234.5, 1.2]),
        ("total", ["1.5E+03", "１２", "1'234.5", "2.0"], [1500, 12, 1234.5, 2]),
        ("total", ["NULL", "n/a", "#DIV/0!", "about 5"], [None, None, None, "about 5"]),
        ("area", ["12345", "01234"], ["12345", "01234"]),
        ("card", ["4111111111111111"], ["4111111111111111"]),
        ("app_version", ["1.10"], ["1.10"]),
        ("host", ["10.0.0.1", "1.2.3"], ["10.0.0.1", "1.2.3"]),
        ("ships_to", ["NO", "NA", "DE"], ["NO", "NA", "DE"]),
        ("created", ["1741966200", "2025"], ["2025-03-14T15:30:00+00:00", 2025]),
        (
            "due",
            ["1/2/2025", "1/13/2025", "5 Jan 2025"],
            ["2025-01-02", "2025-01-13", "2025-01-05"],
        ),
    ],
)
def test_a_column_decides_how_its_cells_are_read(read, header, cells, expected):
    found = [record.values[header] for record in read(table(header, *cells))]
    assert json.dumps(found) == json.dumps(expected)


def test_an_open_decimal_mark_is_asked_for(read):
    content = table("total", "1.250")
    assert "--decimal-comma" in read(content)[0].reason
    assert read(content, decimal_comma=True)[0].values["total"] == 1250
    assert read(content.replace(";", ","))[0].values["total"] == 1.25


def test_a_currency_sign_may_not_contradict_the_currency_column(read):
    assert "currencies" in read(table("total;currency", "5 €;USD"))[0].reason


def test_json_keeps_its_structure_and_an_order_is_no_wrapper_of_its_items(read):
    order = {"id": 1, "customer": {"id": 7}, "items": [{"unitPrice": 2.5}], "total": "5.00"}
    [record] = read(json.dumps(order), "orders.json")
    assert (record.id, record.customer_id) == ("1", "7")
    assert (record.values["items"], record.values["total"]) == ([{"unit_price": 2.5}], 5)


def test_a_record_survives_being_written_and_read(read):
    values = {"id": "1", "customer_id": "C-1", "total": 5}
    record = Record(kind="orders", id="1", customer_id="C-1", values=values)
    [found] = read(record.model_dump_json(exclude_none=True), "orders.jsonl")
    assert found == record


def test_a_customer_owns_their_own_row(read):
    [record] = read("ID,Plan\n7,pro\n", "export.csv", kind="Customers")
    assert (record.kind, record.id, record.customer_id) == ("customers", "7", "7")


def test_columns_can_be_named_and_renamed(read):
    columns = {"id": "Nr", "customer_id": "Kunde", "total": "Betrag"}
    [record] = read("Nr;Kunde;Betrag\n1;7;2,50\n", columns=columns)
    assert record.values == {"id": "1", "customer_id": "7", "total": 2.5}


def test_a_workbook_keeps_dates_and_the_zeros_that_it_shows(tmp_path):
    book = Workbook()
    book.active.append([None, "id", "customer_id", "area", "placed"])
    book.active.append([None, 1, 7, 1234, datetime(2025, 1, 2, tzinfo=UTC).date()])
    book.active["D2"].number_format = "00000"
    book.save(tmp_path / "orders.xlsx")
    [record] = read_records(tmp_path / "orders.xlsx", ReadOptions())
    assert record.values == {"id": "1", "customer_id": "7", "area": "01234", "placed": "2025-01-02"}


def test_rows_that_cannot_be_filed_are_reported(read):
    rows = "1,A,,5\n1,A,,5\n1,B,,6\n2,,,7\n3,A,other,8\nTotal,,,31\n"
    _, *skipped = read("id,customer_id,tenant,total\n" + rows)
    assert [item.harmless for item in skipped] == [True, False, False, False, True]
    assert "--column id=" in skipped[1].reason
    assert "--column customer_id=" in skipped[2].reason
    assert "--tenant" in skipped[3].reason


def test_a_file_needs_an_owner_and_a_kind(read):
    with pytest.raises(InputError, match="--column customer_id=HEADER"):
        read("id,total\n1,2\n")
    with pytest.raises(InputError, match="--kind"):
        read("id,customer_id\n1,2\n", "2025.csv")


def test_a_renamed_column_of_names_stays_text(read):
    [record] = read(table("Plan Name", "pro"), columns={"plan": "Plan Name"})
    assert record.values["plan"] == "pro"
