from datetime import UTC, datetime
from importlib.resources import files

import pytest

from deskhand.templates.sandbox import TemplateError, evaluate, render

SCOPE = {
    "now": datetime(2026, 3, 16, tzinfo=UTC),
    "ticket": {"language": "en"},
    "order": {"items": "a kettle", "eta": None, "note": "{{ 7 * 7 }}"},
    "rows": [
        {"id": "c", "amount": 0.1, "at": "2026-03-15T10:09:00+00:00"},
        {"id": "a", "amount": 0.1, "at": "2026-03-15T11:00:00+01:00"},
        {"id": "b", "amount": 0.1, "at": "2026-01-05"},
        {"id": "d", "amount": 7, "at": "2025-12-31"},
    ],
}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("rows | this_year('at') | total('amount')", 0.3),
        ("rows | within('30d', 'at') | length", 2),
        ("rows | duplicates('amount', at='at', within='10m') | map(attribute='id')", ["a", "c"]),
        ("rows | duplicates('amount', at='at', within='5m')", []),
        ("rows[3].at | days_ago", 75),
        ("rows[1].at | date ~ ' ' ~ rows[1].at | time", "15 March 2026 10:00 UTC"),
        (
            "49.9 | money('EUR') ~ ', ' ~ 100.0 | money('EUR') ~ ', ' ~ 0.125 | money('KWD')",
            "49.90 EUR, 100 EUR, 0.125 KWD",
        ),
        ("order.items", "a kettle"),
    ],
)
def test_expressions(expression, value):
    assert evaluate(expression, SCOPE) == value


@pytest.mark.parametrize(
    "template",
    [
        "{{ absent }}",
        "{{ order.eta }}",
        "{{ order }}",
        "{{ order.__class__.__mro__ }}",
        "{{ rows.pop() }}",
        "{% include 'x' %}",
    ],
)
def test_what_is_unknown_empty_or_unsafe_fails(template):
    with pytest.raises(TemplateError):
        render(template, SCOPE)


def test_a_value_is_never_read_as_a_template():
    assert render("{{ order.note }}", SCOPE) == "{{ 7 * 7 }}"


def test_every_built_in_language_has_every_template():
    names = {
        frozenset(each.name for each in language.iterdir())
        for language in (files("deskhand.templates") / "builtin").iterdir()
    }
    assert len(names) == 1
