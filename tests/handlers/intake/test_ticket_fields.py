"""A ticket means the same in a file and on the topic, in whatever envelope it comes."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from deskhand.domain.errors import InputError
from deskhand.domain.topics import RECORDS, TICKETS
from deskhand.handlers.intake.envelopes import RawMessage, unwrap
from deskhand.ingestion.readers.examples import read_examples
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.tickets import read_tickets
from deskhand.streams.kafka.messages import read_event

NOW = datetime(2026, 1, 1, tzinfo=UTC)
EXPORTS = Path(__file__).with_name("exports")
ROW = {"id": "T", "body": "It caught fire", "customer_id": "C-1", "tenant": "eu"}
CHANGE = {"before": None, "after": ROW, "op": "c", "source": {"table": "tickets"}}


def from_topic(value, key=None, **headers):
    raw = value if isinstance(value, bytes) else json.dumps(value).encode()
    return read_event(TICKETS, RawMessage(raw, key, headers), "here", NOW).data


def from_file(value, folder):
    (folder / "tickets.jsonl").write_text(json.dumps(value))
    [ticket] = read_tickets(folder / "tickets.jsonl", ReadOptions())
    return ticket


@pytest.mark.parametrize(
    ("given", "field", "value"),
    [
        ({"is_private": 1}, "private", True),
        ({"private": False, "internal": "yes"}, "private", True),
        ({"public": 0}, "private", True),
        ({"author_role": "agent"}, "author", "agent"),
        ({"author_type": "user", "author": "Agent"}, "author", "agent"),
        ({"author": "bot"}, "automated", "auto_reply"),
        ({"text": None, "body": "My kettle caught fire"}, "text", "My kettle caught fire"),
        ({"text": "<p>As &amp; typed</p>"}, "text", "<p>As &amp; typed</p>"),
        ({"text": "", "html_body": "<p>Tea &amp; coffee</p>"}, "text", "Tea & coffee"),
        ({"text": "", "html_body": "Tea <b>&amp;</b> coffee"}, "text", "Tea & coffee"),
        ({"is_public": False}, "private", True),
        ({"visibility": "internal"}, "private", True),
        ({"text": None, "comment": {"body": "Refuse it", "private": True}}, "private", True),
        ({"text": None, "message": {"body": "Hi", "author": {"role": "agent"}}}, "author", "agent"),
        ({"text": "", "msg": "My kettle caught fire"}, "text", "My kettle caught fire"),
        ({"text": "", "parts": [{"t": "やかんが燃えた"}]}, "text", "やかんが燃えた"),
        ({"text": "", "body": {"content": "It burns"}}, "text", "It burns"),
        ({"text": "", "description": "Hi", "comment": {"body": "Fire"}}, "forwarded", "Fire"),
        ({"internal": "crm-77", "via": ["web"], "from": ["a"]}, "private", False),
        ({"metadata": {"azure": {"tenant_id": "72f9"}}}, "tenant", "default"),
        ({"custom_fields": {"tenant_name": "John Smith"}}, "tenant", "default"),
        ({"conversation_id": 12}, "thread_id", "12"),
        ({"tenant_id": "eu"}, "tenant", "eu"),
        ({"TenantID": "eu"}, "tenant", "eu"),
        ({"tenant": {"id": "eu", "name": "Europe"}}, "tenant", "eu"),
        ({"metadata": {"tenant": "eu"}}, "tenant", "eu"),
    ],
    ids=str,
)
def test_a_field_is_read_alike_from_a_file_and_the_topic(given, field, value, tmp_path):
    row = {"id": "T", "subject": "Help", "text": "Hello", **given}

    assert getattr(from_topic(row), field) == value
    assert from_topic(row) == from_file(row, tmp_path)


@pytest.mark.parametrize(
    "wrapped",
    [
        {"specversion": "1.0", "id": "1", "type": "new", "source": "crm", "data": ROW},
        {"schema": {"type": "struct", "fields": [{"field": "id"}]}, "payload": ROW},
        CHANGE,
        {"schema": None, "payload": CHANGE},
        CHANGE | {"after": json.dumps(ROW)},
        ROW | {"__deleted": "false", "__op": "c"},
    ],
)
def test_an_envelope_is_opened(wrapped, tmp_path):
    plain = from_topic(ROW)

    assert (plain.text, plain.customer.id, plain.tenant) == ("It caught fire", "C-1", "eu")
    assert from_topic(wrapped) == plain
    assert from_topic(b"\0\0\0\0\x07" + json.dumps(wrapped).encode()) == plain
    assert from_file(wrapped, tmp_path) == plain


@pytest.mark.parametrize("header", ["ce_tenant", "ce_tenantid", "tenant", "x-tenant-id"])
def test_a_tenant_in_a_header_is_honoured(header):
    assert from_topic({"text": "Hello"}, **{header: "eu"}).tenant == "eu"


@pytest.mark.parametrize(
    ("value", "more", "cause"),
    [
        (b"\0\0\0\0\x07\x0aHello", {}, "Avro or Protobuf, with schema 7"),
        (b"Obj\x01\x04\x14avro.codec", {}, "it is Avro"),
        (b"\x0a\x05Hello", {"content-type": "application/protobuf"}, "it is Protobuf"),
        (b"\x0a\x05Hello", {}, "looks like Avro or Protobuf"),
        (ROW, {"ce_tenant": "us"}, "different tenants"),
        (ROW | {"tenant_id": "us"}, {}, "different tenants"),
        (ROW, {"ce_type": "deskhand.review.given"}, "belong on tickets"),
        (CHANGE | {"op": "d", "before": ROW}, {}, "deletes a row"),
        (ROW | {"is_private": "maybe"}, {}, "write true or false"),
        (ROW | {"author_role": "tier-2"}, {}, "write customer or agent"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_what_cannot_be_read_safely_is_refused_with_its_cause(value, more, cause):
    with pytest.raises(InputError, match=cause):
        from_topic(value, **more)


def test_verified_vouches_only_for_the_identity_that_it_stands_with():
    other = {"customer": {"email": "eve@x.example", "verified": True}, "user_id": "C-101"}
    outside = {"customer": {"id": "C-101"}, "verified": True}

    assert from_topic({"text": "Hi", **other}).customer.id is None
    assert not from_topic({"text": "Hi", **outside}).customer.verified


def test_a_messages_own_names_outrank_whatever_else_its_producer_adds():
    ticket = from_topic({"id": "T-1", "text": "Hi", "ticket_id": "77", "date": "03/04/2026"})

    assert (ticket.id, ticket.created_at) == ("T-1", None)


def test_kafka_connects_logical_types_are_decoded():
    fields = [
        {"field": "total", "name": "org.apache.kafka.connect.data.Decimal"}
        | {"parameters": {"scale": "2"}},
        {"field": "eta", "name": "io.debezium.time.Date"},
        {"field": "paid_at", "name": "io.debezium.time.MicroTimestamp"},
    ]
    payload = {"total": "E34=", "eta": 20818, "paid_at": 1_767_225_600_000_000}
    raw = json.dumps({"schema": {"fields": fields}, "payload": payload}).encode()

    assert unwrap(RECORDS, RawMessage(raw)).fields == {
        "total": 49.9,
        "eta": "2026-12-31",
        "paid_at": "2026-01-01T00:00:00+00:00",
    }


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("intercom.json", "Hi,\nI'm stuck.\n\nHow do I descale the kettle?", "product_help"),
        ("jira-api.json", "How do I descale the kettle?", "Service request"),
    ],
)
def test_an_export_gives_plain_text_the_sender_and_the_label(name, text, label):
    ticket, _ = read_tickets(EXPORTS / name, ReadOptions())
    example, _ = read_examples(EXPORTS / name, ReadOptions())

    assert ticket.text == text
    assert (ticket.customer.name, ticket.customer.email) == ("Pia Nowak", "pia@one.example")
    assert ticket.created_at.date().isoformat() == "2026-12-30"
    assert (example.text.endswith(text), example.intent) == (True, label)
