import pytest

from deskhand.text.quantities import find_quantities


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("€1,250.50", [("number", "1250.5", "EUR")]),
        ("1.250,50 EUR", [("number", "1250.5", "EUR")]),
        ("fourteen days", [("number", "14", "day")]),
        ("3-5 business days", [("number", "3", "day"), ("number", "5", "day")]),
        ("3 to 5 days", [("number", "3", "day"), ("number", "5", "day")]),
        ("250g or 250 g", [("number", "250", "g")] * 2),
        ("4 March 2026, March 4th, 2026", [("date", "2026-03-04", None)] * 2),
        ("25/03/2026 03/25/2026 25.03.2026", [("date", "2026-03-25", None)] * 3),
        ("3/4/2026", [("id", "03/04/2026", None)]),
        ("2026-03-04T09:30:00Z", [("date", "2026-03-04", None), ("time", "09:30", None)]),
        ("5 pm, 5:00 p.m., 17:00, 17:0", [("time", "17:00", None)] * 4),
        ("12 am or 12 pm", [("time", "00:00", None), ("time", "12:00", None)]),
        ("5-9 pm", [("time", "17:00", None), ("time", "21:00", None)]),
        ("9 to 5 pm", [("time", "09:00", None), ("time", "17:00", None)]),
        ("a ratio of 3:1", [("number", "3", None), ("number", "1", None)]),
        ("order a-104 on 8.5.5.9", [("id", "A-104", None), ("id", "8.5.5.9", None)]),
        ("see https://example.com/a/.", [("link", "https://example.com/a", None)]),
        ("[returns](/help/returns)", [("link", "/help/returns", None)]),
        ("1. Open it.\n2. Close it.", []),
    ],
)
def test_figures_are_normalised(text, expected):
    assert [(each.kind, each.value, each.unit) for each in find_quantities(text)] == expected


def test_a_span_holds_the_figure_as_written():
    text = "Pay €12.50 by 4 March at https://example.com/pay."
    written = [text[slice(*each.span)] for each in find_quantities(text)]
    assert written == ["€12.50", "4 March", "https://example.com/pay"]


def test_continental_spellings():
    found = find_quantities("1.000 EUR am 10. November 2026")

    assert [each.value for each in found] == ["1000", "2026-11-10"]
