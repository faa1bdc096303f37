"""A customer's words are read without fail, whatever they are."""

from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from deskhand.domain.tickets import Relay, Ticket
from deskhand.handlers.intake.dates import as_instant, parse_moment
from deskhand.ingestion.readers.numbers import parse_number
from deskhand.text.email.auto_replies import reads_like_auto_reply
from deskhand.text.email.message_parts import remainder, split_message
from deskhand.text.email.quoted_history import new_words
from deskhand.text.email.undecoded import is_undecoded
from deskhand.text.fields.extractor import FieldExtractor
from deskhand.text.language import language_of
from deskhand.text.quantities import find_quantities
from deskhand.text.redaction.masking import mask_secrets
from deskhand.text.tone import is_urgent, sentiment_of
from tests.support.damage import damaged, seeded

DATES = [
    *("2026-03-16T09:00:00.5Z", "Mon, 16 Mar 2026 09:00:00 +0100 (CET)", "31/01/26 9:30 pm EST"),
    *("Sept. 3rd, 2026", "20260316", "46000.5", "1773651600000", "0001-01-01 00:00 +14"),
]
SUMS = ["(€1.234,50)", "1 234,50 EUR", "-$1,23,456.70", "1.5e+10", "CHF 1'000"]
SENTENCES = [
    *(f"It was {each}." for each in (*DATES, *SUMS)),
    "I paid twenty-six thousand dollars, sorry, US$ 3k, 12 days ago and since Friday.",
    "On 3 April or April 13th 2026, by 3/4, 5-9 pm, the day after tomorrow: 2026年3月1日",
    "Order #A-17, not B-18. Error E-4821 on the X200s, sixty days, 5-10 kg, $5-10, 30 percent.",
    "Card 4242 4242 4242 4242 cvv 123, IBAN DE89 3704 0044 0532 0130 00, password is hunter2!",
]
REPLIES = [
    "Thanks!\n\nBest regards,\nAnn\n+49 30 1234\n\nOn Mon, 16 Mar 2026 at 09:00, Shop <a@b.example>"
    "\nwrote:\n> Your order has shipped.\n>> Where is it?\nAnd this?\n-- \nSent from my iPhone",
    "FYI\n---------- Forwarded message ---------\nVon: Shop\nGesendet: Montag\nBetreff: Hi\n\nText",
]
FORMS = [
    "Hi\nName: Ann\nEmail: <a@b.example>\n\nMessage:\nIt will not boil.\n---\nPage: /contact",
    "Name\n\nAnn\n\nEmail\n\na@b.example\n\nHow can we help?\n\nIt will not boil.",
]
EXTRACTOR = FieldExtractor({"serial": r"S\d+"}, ["X-200"], None)


@seeded
@given(damaged(*SENTENCES))
def test_fields_and_figures(text):
    fields = EXTRACTOR.extract(text, date(2026, 3, 16), ["order_id"])

    assert all(date.fromisoformat(each) for each in fields.get("date", ()))
    assert all(float(each.split()[0]) >= 0 for each in fields.get("amount", ()))
    assert all(0 <= each.span[0] < each.span[1] <= len(text) for each in find_quantities(text))


@seeded
@given(damaged(*SENTENCES, *REPLIES))
def test_new_words_and_signals(body):
    text = new_words(mask_secrets(body), ["Your order has shipped."]).text

    assert {is_urgent(text), reads_like_auto_reply(text, text)} <= {True, False}
    assert sentiment_of(text)
    assert language_of(text) != ""


@seeded
@given(
    damaged(*REPLIES, *FORMS), st.sampled_from([None, Relay(kind="form"), Relay(kind="forward")])
)
def test_a_message_splits_whatever_passed_it_on(body, relay):
    ticket = Ticket(id="T", subject="Hi", text=body, relay=relay)
    text = split_message(ticket, ["Your order has shipped."]).text

    assert len(remainder(ticket, text, [])) <= len(ticket.text)
    assert is_undecoded(text) in (True, False)


@seeded
@given(damaged(*DATES), st.sampled_from([None, True, False]))
def test_a_cell_is_a_time_with_a_zone_or_is_refused_with_a_cure(cell, day_first):
    try:
        said = str(as_instant(parse_moment(cell, day_first)))
    except ValueError as error:
        said = str(error)

    assert said.endswith(("+00:00", "+01:00", "--month-first"))


@seeded
@given(damaged(*SUMS))
def test_a_cell_is_a_finite_number_or_none(cell):
    if number := parse_number(cell):
        assert all(abs(number.value(comma)) < float("inf") for comma in (True, False))
