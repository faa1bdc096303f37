import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.inference.llm.placeholders import Placeholders, TooManyNamesError

SENDER = ("Will O'Neil", "will@example.com", "C-77", "", "山田太郎")


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("WILL O'NEIL, or o'neil, is c-77", "[NAME_1], or [NAME_2], is [ID_3]"),
        ("Will says it will ship", "[NAME_1] says it will ship"),
        ("私は山田太郎です", "私は[NAME_1]です"),
        ("Use <a.b+c@mail.example.co.uk>.", "Use <[EMAIL_1]>."),
        ("Call +44 (0)20 7946 0958 or (415) 555-0134.", "Call [PHONE_1] or [PHONE_2]."),
        ("Tel:030/1234567, 06.12.34.56.78", "Tel:[PHONE_1], [PHONE_2]"),
        ("On 4155550134: mornings", "On [PHONE_1]: mornings"),
        ("電話は090-1234-5678です", "電話は[PHONE_1]です"),
        ("To 221B Baker Street, London NW1 6XE please", "To [ADDRESS_1] please"),
        ("To 12 Elm Drive, Apt 4, Salem, OR 97301.", "To [ADDRESS_1]."),
        ("i live at 9 mill lane now", "i live at [ADDRESS_1] now"),
        ("An Hauptstraße 5, 10115 Berlin bitte", "An [ADDRESS_1] bitte"),
        ("Berliner Str. 12a", "[ADDRESS_1]"),
        ("au 8 rue de la Paix, 75002 Paris", "au [ADDRESS_1]"),
        ("en Calle Mayor 3", "en [ADDRESS_1]"),
        ("Hi Sam, ask Dr. Okafor", "Hi [NAME_1], ask Dr. [NAME_2]"),
        ("Hello, my name is Ángel de la Cruz.", "Hello, my name is [NAME_1]."),
        (
            "Jo paid.\nKind regards,\r\nJo van Dijk\r\n",
            "[NAME_1] paid.\nKind regards,\r\n[NAME_2]\r\n",
        ),
        ("It broke. Thanks, Priya", "It broke. Thanks, [NAME_1]"),
        ("Mit freundlichen Grüßen\nJürgen Groß", "Mit freundlichen Grüßen\n[NAME_1]"),
        ("Will wrote [NAME_1]", "[NAME_1] wrote [TEXT_2]"),
    ],
)
def test_personal_data_is_hidden_and_comes_back(text, hidden):
    placeholders = Placeholders(SENDER)
    assert placeholders.hide(text) == hidden
    assert placeholders.restore(hidden) == text


@pytest.mark.parametrize(
    "text",
    [
        "Hi Team, order A-1234567 and #12345678 cost $1,234.50 on 2026-03-14 10:30.",
        "Dear Customer Service, error E-4012 in version 2.10.3 since 14.03.2026.",
        "Thanks. It takes 3-5 days, and C-771 has a [link](https://example.com).",
    ],
)
def test_the_facts_of_a_ticket_stay(text):
    assert Placeholders(SENDER).hide(text) == text


def test_a_value_that_straddles_the_cut_is_hidden_whole():
    assert Placeholders(()).hide("Use ana@example.com now", 10) == "Use [EMAIL_1]"


def test_a_name_that_was_signed_once_stays_hidden():
    placeholders = Placeholders(())
    placeholders.hide("Cheers,\nPriya")
    assert placeholders.hide("Priya may return it.") == "[NAME_1] may return it."


def test_more_names_than_can_be_hidden_are_refused():
    with pytest.raises(TooManyNamesError):
        Placeholders(()).hide(" ".join(f"Hi X{a}{b}," for a in "abcdefgh" for b in "abcdefgh"))


_PIECES = [
    "Will",
    "[",
    "]",
    "NAME_1",
    "name",
    " ",
    "\n",
    "Hi ",
    "a@b.co",
    "555 0134",
    "_",
    "(",
    "1",
]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
def test_restoring_undoes_hiding(text):
    placeholders = Placeholders(SENDER)
    assert placeholders.restore(placeholders.hide(text)) == text
