import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deskhand.domain.errors import InputError
from deskhand.domain.events import parse_event
from deskhand.domain.topics import CONTEXTS, KAFKA_TOPICS, REVIEWS, TICKETS
from deskhand.handlers.intake.envelopes import RawMessage
from deskhand.handlers.intake.events import dead_letter
from deskhand.streams.kafka.messages import read_event

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def read(message, origin="here", topic=TICKETS):
    raw = json.dumps(message).encode() if isinstance(message, dict) else message
    return read_event(topic, RawMessage(raw), origin, NOW)


def test_a_plain_ticket_needs_no_envelope_and_keeps_its_id_inside_one():
    plain = read({"id": 7, "text": "hello", "subject": None, "customer": None})

    assert (plain.subject, plain.tenant, plain.data.text) == ("7", "default", "hello")
    assert read(plain.to_json().encode(), "elsewhere").id == plain.id
    assert plain.data.customer.verified is False


def test_tickets_with_no_id_are_told_apart_by_where_they_came_from():
    first, again, second = (read({"text": "hi"}, origin) for origin in ("1", "1", "2"))

    assert first.id == again.id != second.id


def test_nuls_and_half_characters_are_read_as_text():
    assert read(b'{"id": "T", "text": "a\\u0000b\x00c \\ud83d"}').data.text == "abc \ufffd"


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b"", "not valid JSON"),
        (b"[1]", "expected a JSON object"),
        (b"[" * 100_000, "nested too deeply"),
        (b"\xff\xfe", "not UTF-8"),
        (None, "null value"),
        ({"text": None}, "empty"),
        ({"text": "\0"}, "empty"),
        ({"text": ["a"]}, "`text` must be text"),
        ({"text": "x" * 100_001}, "at most 100000"),
        ({"text": "x", "tenant": "a/b"}, "tenant: "),
        ({"text": "x", "created_at": "soon"}, "created_at: "),
        ({"specversion": "1.0", "schemaversion": 2, "data": {"text": "x"}}, "schema version 2"),
        ({"specversion": "1.0", "data": "x"}, "not a JSON object"),
        ({"specversion": "1.0", "tenant": "a", "data": {"text": "x", "tenant": "b"}}, "different"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_is_refused_with_its_cause(message, reason):
    with pytest.raises(InputError, match=reason):
        read(message)


def test_an_event_on_the_wrong_topic_is_refused():
    with pytest.raises(InputError, match="does not belong on contexts"):
        read(read({"text": "x"}).to_json().encode(), topic=CONTEXTS)


def test_a_dead_letter_keeps_its_bytes_apart_from_card_numbers():
    kept = dead_letter(TICKETS, "interpret", "bad", "here", b"caf\xe9 \x00{")
    masked = dead_letter(TICKETS, "interpret", "bad", "here", b"\xe9 card 4242 4242 4242 4242")

    assert (kept.original_bytes, kept.masked) == (b"caf\xe9 \x00{", False)
    assert (masked.original_bytes, masked.masked) == (b"\xe9 card [card ending 4242]", True)


_KEYS = st.sampled_from(
    ["id", "text", "tenant", "customer", "created_at", "data", "specversion", "type", "attachments"]
)
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_KEYS, inner, max_size=5),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from(KAFKA_TOPICS), st.binary() | _JSON.map(lambda each: json.dumps(each).encode())
)
def test_any_message_becomes_a_storable_event_or_a_dead_letter(topic, raw):
    try:
        event = read(raw, topic=topic)
    except InputError as error:
        letter = dead_letter(topic, "any", str(error), "here", raw)
        assert letter.masked or letter.original_bytes == raw
    else:
        assert parse_event(json.loads(event.to_json())) == event


def test_a_review_that_masking_lengthens_can_still_be_read():
    text = " PIN 1234".rjust(2_000, "x")
    review = {"ticket_id": "T", "reviewer": "ann", "decision": "start", "intent": "refund"}
    event = read(review | {"reason": text, "values": {"why": text}}, topic=REVIEWS)

    assert "1234" not in parse_event(json.loads(event.to_json())).data.reason
