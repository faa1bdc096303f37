from datetime import date

import pytest

from deskhand.text.fields.amounts import amounts
from deskhand.text.fields.extractor import FieldExtractor

TODAY = date(2026, 6, 17)  # A Wednesday.
PRODUCTS = ["Aero Kettle", "Aero Kettle Pro", "X-200"]


def extract(text, expecting=(), patterns=None, day_first=None):
    return FieldExtractor(patterns or {}, PRODUCTS, day_first).extract(text, TODAY, expecting)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("where is order a-17?", {"order_id": ("A-17",)}),
        ("Order #10442 is late", {"order_id": ("10442",)}),
        ("my order number is 402-1234567-1234567", {"order_id": ("402-1234567-1234567",)}),
        ("orders A-17, A-18 and A-19", {"order_id": ("A-17", "A-18", "A-19")}),
        ("My order hasn't come. It's A-17.", {"order_id": ("A-17",)}),
        ("what about ORD-5521", {"order_id": ("ORD-5521",)}),
        ("Bestellnummer: 778812", {"order_id": ("778812",)}),
        ("transaction id ch_3NkAbC12", {"transaction_id": ("ch_3NkAbC12",)}),
        ("Where is A-17?", {"order_id": ("A-17",)}),
        ("order 17 is late", {"order_id": ("17",)}),
        ("Order ID – AB/2026/17", {"order_id": ("AB/2026/17",)}),
        ("order A-17. My TV is XR-55", {"order_id": ("A-17",)}),
        ("error 0x80070005", {"error_code": ("0x80070005",)}),
        ("error: card_declined", {"error_code": ("CARD_DECLINED",)}),
        ("see txn-881", {"transaction_id": ("TXN-881",)}),
        ("order A-17, E-4012 again", {"order_id": ("A-17",), "error_code": ("E-4012",)}),
        ("a 502 error, then error code 7", {"error_code": ("502", "7")}),
        (
            "ERR_CONNECTION_RESET and ORA-00942",
            {"error_code": ("ERR_CONNECTION_RESET", "ORA-00942")},
        ),
        ("two aero kettles and an x200", {"product": ("Aero Kettle", "X-200")}),
        ("my order of the Aero Kettle Pro", {"product": ("Aero Kettle Pro",)}),
        ("order 1234 $50", {"order_id": ("1234",), "amount": ("50.00 USD",)}),
    ],
)
def test_ids_and_products(text, expected):
    assert extract(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "I want to order 2 pillows",
        "can I order 500 units",
        "can I order 20?",
        "I placed an order 10 minutes before",
        "my 2nd order is delayed by COVID-19",
        "A-17",
        "version 8.5.10 on port 8080",
        "these 3 may be broken",
        "30 February 2026",
        "01/02/2026",
    ],
)
def test_look_alikes_give_nothing(text):
    assert extract(text) == {}


@pytest.mark.parametrize(
    ("text", "amount"),
    [
        ("€49.90", "49.90 EUR"),
        ("49,90 €", "49.90 EUR"),
        ("49,9€.", "49.90 EUR"),
        ("EUR 1.234,56", "1234.56 EUR"),
        ("1 234,56 €", "1234.56 EUR"),
        ("$1,234", "1234.00 USD"),
        ("$20 CAD", "20.00 CAD"),
        ("a payment of 15 pounds", "15.00 GBP"),
        ("one hundred and twenty-five euros", "125.00 EUR"),
        ("Rs. 1,20,000", "120000.00 INR"),
        ("5000円", "5000 JPY"),
        ("$2.5k", "2500.00 USD"),
        ("40 EUR, sorry, 45 EUR", "45.00 EUR"),
    ],
)
def test_amounts(text, amount):
    assert extract(text) == {"amount": (amount,)}


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("yesterday", "2026-06-16"),
        ("the day before yesterday", "2026-06-15"),
        ("3 March", "2026-03-03"),
        ("March 3rd, 2025", "2025-03-03"),
        ("I was charged on 20 December", "2025-12-20"),
        ("please deliver on 20 December", "2026-12-20"),
        ("am 3. März 2026", "2026-03-03"),
        ("order 2026-02-01T10:00:00Z", "2026-02-01"),
        ("25/02/2026", "2026-02-25"),
        ("2/25/26", "2026-02-25"),
        ("seven days ago", "2026-06-10"),
        ("two weeks ago", "2026-06-03"),
        ("last Friday", "2026-06-12"),
        ("I need it by Friday", "2026-06-19"),
        ("I paid on Monday, 1 June", "2026-06-01"),
    ],
)
def test_dates(text, day):
    assert extract(text) == {"date": (day,)}


def test_the_workspace_settles_an_ambiguous_date():
    assert extract("01/02/2026", day_first=True) == {"date": ("2026-02-01",)}
    assert extract("01/02/2026", day_first=False) == {"date": ("2026-01-02",)}


@pytest.mark.parametrize("patterns", [{}, {"order_id": r"A-\d+"}])
@pytest.mark.parametrize(
    "text",
    [
        "order A-17, sorry, A-71",
        "not A-17 but A-71",
        "the order is not A-17 but A-71",
        "order A-71, not A-17",
        "need to change delivery\norder A-17\nsorry, A-71",
        "Cancel order A-17 before it ships. Oops, I meant A-71 of course",
        "use order A-71 instead of A-17",
    ],
)
def test_corrections_win(text, patterns):
    assert extract(text, patterns=patterns) == {"order_id": ("A-71",)}


@pytest.mark.parametrize(
    "text",
    ["Order A-17 is late. Sorry, order A-71 is late too.", "I got order A-17 instead of A-71"],
)
def test_an_apology_or_a_mix_up_corrects_nothing(text):
    assert extract(text) == {"order_id": ("A-17", "A-71")}


@pytest.mark.parametrize(
    ("text", "expecting", "expected"),
    [
        ("A-17", ["order_id"], {"order_id": ("A-17",)}),
        ("sorry, a-71", ["date", "order_id", "transaction_id"], {"order_id": ("A-71",)}),
        ("not A-17 but A-71", ["transaction_id"], {"transaction_id": ("A-71",)}),
        ("it's 10442, thanks", ["order_id"], {"order_id": ("10442",)}),
        ("E4012", ["order_id"], {"error_code": ("E4012",)}),
        ("I have waited 14 days", ["order_id"], {}),
        ("my phone is 5550132", ["order_id"], {}),
        ("1600 Mill Road", ["order_id"], {}),
    ],
)
def test_a_bare_id_fills_the_expected_field(text, expecting, expected):
    assert extract(text, expecting) == expected


def test_workspace_patterns_replace_and_add_fields():
    patterns = {"order_id": r"A-\d+", "seat": r"seat (?P<value>\d+[a-f])"}
    assert extract("a-17, order 99999, ORA-00942, Seat 12c", patterns=patterns) == {
        "order_id": ("A-17",),
        "error_code": ("ORA-00942",),
        "seat": ("12C",),
    }


@pytest.mark.parametrize("text", ["$0.002 a request", "0.125 USD"])
def test_a_fraction_of_a_cent_is_not_read_as_thousands(text):
    assert list(amounts(text)) == []
