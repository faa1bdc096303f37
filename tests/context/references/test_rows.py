"""Picking one of the customer's rows, with the sample's unchanged `one = true` playbooks."""

from tests.support.conversations import outcome_of, play, text_of
from tests.support.desk import reply_of, verified

AOIFE, DANIEL, SOFIA = verified("C-107"), verified("C-102"), verified("C-104")
WHERE = "Where is my order?"


def orders_in(line):
    return [
        each.removeprefix("orders/") for each in reply_of(line)["citations"] if "orders/" in each
    ]


def test_a_row_is_picked_by_description_position_or_topic(shop):
    expected = {
        ("I'd like to return the scale I bought",): ["A-1024"],
        ("has the decaff been deliverd",): ["A-1031"],
        ("where is my latest order?",): ["A-1031"],
        ("Where is the coffee grinder that I ordered last night?",): ["A-968"],
        (WHERE, "the one with the Finch"): ["A-1024"],
        (WHERE, "the second one"): ["A-1024"],
        ("① where is my latest order?",): ["A-1031"],
        (WHERE, "1"): ["A-968"],
        (WHERE, "the oldest"): ["A-968"],
        (WHERE, "1024"): ["A-1024"],
        (WHERE, "the one for 22.40"): ["A-1031"],
        (WHERE, "all of them"): ["A-968", "A-1024", "A-1031"],
        ("Where are A-1024 and A-1031?",): ["A-1024", "A-1031"],
        ("Has A-1024 been delivered?", "I'd like to send it back"): ["A-1024"],
        ("Has A-1024 been delivered?", "Sorry, I meant the grinder"): ["A-968"],
    }

    lines = play(shop, *((AOIFE, *texts) for texts in expected))

    assert dict(zip(expected, map(orders_in, lines), strict=True)) == expected


def test_a_status_describes_a_row_only_as_an_attribute(shop):
    asked, described = play(
        shop, (SOFIA, "Has my order been delivered?"), (SOFIA, WHERE, "the delivered one")
    )

    assert (outcome_of(asked), orders_in(described)) == ("clarify", ["A-1027"])


def test_several_rows_are_listed_and_never_twice_in_the_same_words(shop):
    first, second, third = play(
        shop,
        (AOIFE, WHERE),
        (AOIFE, WHERE, "I don't have it"),
        (AOIFE, WHERE, "I don't have it", "no idea"),
    )

    assert all("2. A-1024: Finch scale, " in text_of(each) for each in (first, second))
    assert (reply_of(first)["asks"], text_of(first) == text_of(second)) == (["order_id"], False)
    assert outcome_of(third) == "unclear"


def test_a_description_that_fits_none_takes_no_other_row(shop):
    # Other customers have a kettle and a trampoline is nobody's, and both get the same reply.
    lines = play(
        shop, *((DANIEL, f"Where is my order with the {e}?") for e in ("kettle", "trampoline"))
    )

    assert [outcome_of(each) for each in lines] == ["clarify", "clarify"]
    assert text_of(lines[0]).replace("kettle", "trampoline") == text_of(lines[1])
    assert "could not find “kettle”" in text_of(lines[0])


def test_other_columns_are_neither_listed_nor_matched(shop):
    shop.write(
        "orders.csv", "id,customer_id,status,note\nA-1,C-9,lost,stolen kettle\nA-2,C-9,lost,fine\n"
    )
    shop.command("records", "add", "orders.csv")

    line = shop.triage("Where is my order with the kettle?", customer=verified("C-9"))

    assert (outcome_of(line), "stolen" in text_of(line)) == ("clarify", False)
