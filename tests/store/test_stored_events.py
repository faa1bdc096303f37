"""Rows are packed, and read back as the very events that the topics carry."""

import base64
import json
import zlib
from pathlib import Path

from deskhand.cli.commands.forget import erasure_service
from deskhand.cli.doc_indexing import add_docs
from deskhand.domain.events import parse_event
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.events import ticket_event
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.store.event_store import EventStore, key_of
from deskhand.store.packing import pack, unpack
from deskhand.store.stored_events import unpack_witness
from tests.support.database import query, tables_with
from tests.support.desk import CHARGED_TWICE, verified

RELEASED = Path(__file__).parents[1] / "streams" / "events.v1.jsonl"
STORING = "How should I store my coffee beans?"


def test_an_event_of_every_topic_comes_back_as_it_went_in(database):
    lines = RELEASED.read_text("utf-8").splitlines()
    events = {key_of(each): each for each in map(parse_event, map(json.loads, lines))}
    store = EventStore(database)

    store.append(list(events.values()))

    assert {key: each.to_json() for key, each in store.find(events).items()} == {
        key: each.to_json() for key, each in events.items()
    }


def test_what_was_packed_with_the_released_dictionary_still_opens():
    packed = "eLsDDxp7q4aHHoZJtbUAm+AK3Q=="

    assert unpack({"data": {"id": 1}}, packed) == {"data": {"id": 1, "approved_by": None}}


def test_awkward_values_and_the_order_of_keys_survive():
    drafts = {"z": {"held": None}, "*": {"held": {"a": 1}}, "a": {"held": {}}}
    whole = {"drafts": drafts, "text": '\\"\u2028é😀', "numbers": [10**30, 1e-7, -0.0, 1.0]}
    text = json.dumps(whole)

    readable, packed = pack(whole, {"drafts": {"*": {"held": None}}, "absent": None})

    assert json.loads(readable) == {"drafts": {"*": {"held": {"a": 1}}}}
    assert json.dumps(unpack(json.loads(readable), base64.b64encode(packed).decode())) == text


def test_a_quotation_is_stored_once_and_outlives_its_version_and_its_first_reader(shop):
    published = []
    shop.app.resources.observers.append(lambda batch: published.extend(batch.outputs))
    shop.send(CHARGED_TWICE, id="first", customer=verified("C-101"))
    shop.send(STORING, id="second", customer=verified("C-101"))
    quotations = query(shop.url, "select digest from quotations order by digest")
    shop.send(STORING, id="kept", customer=verified("C-102"))
    assert query(shop.url, "select digest from quotations order by digest") == quotations != []
    store = shop.app.stores.event_store
    assert [store.get(*key_of(e)).to_json() for e in published] == [e.to_json() for e in published]

    shop.write("docs/storing-coffee.md", "---\naudience: public\n---\n# Storing\n\nUse a tin.")
    add_docs(shop.app, [shop.folder / "docs"], ReadOptions(), None)
    subject = shop.app.stores.erasures.find("default", "C-101")
    erasure_service(shop.app).forget("default", subject, "a test")

    [context] = [e for e in published if (e.subject, e.topic.name) == ("kept", "contexts")]
    assert context.data.suggestions[0].source_id == "storing-coffee"
    assert store.get(*key_of(context)) == context


def test_a_customer_s_own_doc_is_not_shared(desk):
    doc = desk.write("hers/terms.md", "# Delivery\n\nDelivery of every quokka order is free.")
    add_docs(desk.app, [doc.parent], ReadOptions(), "customer:C-1")

    desk.send("Is delivery of my order free?", id="T", customer=verified("C-1"))

    found = tables_with(desk.url, "quokka")
    assert "events" in found
    assert "quotations" not in found


def test_handling_a_ticket_rewrites_no_event_and_stores_its_reply_in_one(shop):
    shop.send(STORING, id="T", customer=verified("C-101"))

    assert query(shop.url, "select topic from events where xmax::text <> '0'") == []
    assert query(shop.url, "select topic from events where packed_witness is not null") == []
    [draft] = [e for e in shop.events("actions.review") if e["data"]["action"]["type"] == "reply"]
    [(size,)] = query(shop.url, "select length(packed) from events where id = %s", draft["id"])
    assert size < len(zlib.compress(draft["data"]["action"]["text"].encode()))


def test_what_a_stage_read_is_kept_when_its_output_was_stored_first(desk):
    """As after a restore, when Kafka brings an output back before its cause is handled again."""
    processor, store = desk.app.processor(), desk.app.stores.event_store
    ticket = ticket_event(Ticket(id="T", text="Tell me a joke"), desk.now)
    store.append([ticket, *processor.pipeline.step("interpret", [ticket], {}, desk.now)])

    processor.process("interpret", [ticket])

    [(stored,)] = query(desk.url, "select stored_witness(events) from events where cause is null")
    assert unpack_witness(stored).at == desk.now


def test_an_erasure_takes_only_their_events_out_of_the_queues(desk):
    store = EventStore(desk.app.database, outbox=True)
    theirs, kept = (
        ticket_event(Ticket(id=id, text="Hello", customer=verified(id)), desk.now)
        for id in ("C-1", "C-2")
    )
    store.append([theirs, kept])

    erasures = desk.app.stores.erasures
    erasures.erase("default", erasures.find("default", "C-1"), "a test", desk.now)

    assert store.pending(["tickets"], desk.now, 10) == [kept]
    assert query(desk.url, "select seq from unsent_events") == query(
        desk.url, "select seq from events"
    )
