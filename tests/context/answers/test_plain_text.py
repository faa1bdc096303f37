import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.context.answers.plain_text import _rendered, as_sent, without_tables

HEADER = "| Method | EU | US |\n|---|---|---|\n"


@pytest.mark.parametrize(
    ("markdown", "sent"),
    [
        (
            "## Steps\n\n> **Tap** _Save_ &amp; go.\n\n---\n\n* a\n  * b",
            "Steps\n\nTap Save & go.\n\n- a\n  - b",
        ),
        ("See [this](https://a.example/b).![x](y.png)", "See this (https://a.example/b)."),
        ("Write to [us](mailto:a@b.example).", "Write to us (a@b.example)."),
        ("We take [PayPal](pay.md).", "We take PayPal."),
        ("Open [Settings](s.md) and tap Save.", "Open Settings and tap Save."),
        ("- [Visa](v.md)\n- [Amex](a.md)", "- Visa\n- Amex"),
        ("1. Follow [Setup](s.md).\n2. Save.", "1. Follow Setup.\n2. Save."),
        ("**A:** See [this guide](/g/) for the steps.", ""),
        ("### Close\n\n**A:** Follow [Closing up](/c/) to do it.", ""),
        ("To rename it, read the [guide](g.md).", ""),
        ("It is free. You can learn more [here](a.md). Enjoy.", "It is free. Enjoy."),
        ("Refunds take 5 days (see [Refunds](r.md)).", "Refunds take 5 days (see Refunds)."),
        ("It is free. See [Plans](p.md) and [Fees](f.md) for more.", "It is free."),
        ("It is free.\n\n[Pricing](p.md)", "It is free."),
    ],
)
def test_markdown_becomes_plain_text_without_dead_ends(markdown, sent):
    assert as_sent(markdown) == sent


@pytest.mark.parametrize(
    "text",
    [
        "1. Run:\n\n   ```sh\n   # **a** [b](c)\n   ```\n2. Type `[a](b) **c**`.",
        "Delete *.jar and logs/*/old/* in \\\\server\\share\\_tmp, as 2*3*4 < 25 & a_b_c.",
        "It costs ~~20~~ 15 EUR at <your-domain>.",
    ],
)
def test_code_and_plain_text_are_sent_as_they_are(text):
    assert as_sent(text) == text


@pytest.mark.parametrize(
    ("table", "listed"),
    [
        (HEADER + "| PayPal | Yes | Yes |", "- Method: PayPal\n- EU: Yes\n- US: Yes"),
        (
            HEADER + "| PayPal | Yes | |\n| `a\\|b` | No | [Ask](https://a.example) |",
            "Method: PayPal\n- EU: Yes\n\nMethod: `a|b`\n- EU: No\n- US: [Ask](https://a.example)",
        ),
        ("Plan | Days\n--|--\nPro | 60\nFree | 14", "Plan / Days:\n- Pro: 60\n- Free: 14"),
        (f"```\n{HEADER}| a | b | c |\n```",) * 2,
    ],
)
def test_a_table_becomes_a_labelled_list(table, listed):
    assert without_tables(f"Before.\n\n{table}\n\nAfter.") == f"Before.\n\n{listed}\n\nAfter."


@pytest.mark.parametrize(
    "text",
    [
        "All items can be returned within 30 days, except [these products].",
        "Never charge the battery with [these chargers].",
        "1. Sign in.\n2. Download the file from [here] and run it.\n3. Restart.",
        "1. Sign in.\n2. See [this guide].\n3. Restart.",
        "Refunds take 5 days; see [Refunds] for more.",
        "If it smokes, see [this guide].",
        "Read [this guide] before you charge it.",
        "Follow [these rules] to avoid a fire.",
        "Warning: Read [this guide].",
        "See [this page] for the form and sign it.",
        "You can see your invoices in [Billing].",
        "[These chargers] overheat.",
        "[Never charge it overnight]",
    ],
)
def test_words_that_say_more_than_where_to_look_are_kept(text):
    assert as_sent(text.replace("]", "](a.md)")) == text.replace("[", "").replace("]", "")


MARKS = " \n\r\t\0\xa0\u2028\\*_`[]()<>&~!#-+=|:²"
PIECES = ["Open it", "é", "\nNext", "\n\nThen", "amp;", "1.", *MARKS]


@settings(derandomize=True, deadline=None, max_examples=1_000)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_prose_that_skips_the_parser_comes_out_as_if_it_had_not(rest):
    assert as_sent(f"Go{rest}") == _rendered(f"Go{rest}")
