"""Breaks each step of the commit order."""

import json
import threading
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import psycopg
import pytest

from deskhand.domain.errors import UnavailableError
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import DOCS, INTENTS
from deskhand.handlers.intake.events import MAX_MESSAGE_BYTES, ticket_event
from deskhand.ingestion.service import Ingestor
from deskhand.store.crash_counts import CrashCount, CrashCounter
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore
from deskhand.streams.embedded import EmbeddedRunner, run_embedded
from deskhand.streams.kafka import broker
from deskhand.streams.kafka.consumer import StageConsumer
from deskhand.streams.kafka.messages import KafkaMessage
from deskhand.streams.pipeline import CRASH_REASON
from deskhand.streams.retry import retry_while_unavailable
from tests.support.database import query
from tests.support.desk import eventually

_AT_WORK = "select from deskhand.batches_in_hand join pg_stat_activity on pid = session"


def tickets(desk, *texts):
    return [ticket_event(Ticket(id=f"T-{n}", text=text), desk.now) for n, text in enumerate(texts)]


@pytest.fixture
def processor(desk):
    """With an outbox, as on Kafka."""
    database = Database(desk.url)
    shared = desk.app.processor().pipeline
    pipeline = replace(shared, stages=dict(shared.stages))
    yield replace(
        desk.app.processor(), pipeline=pipeline, event_store=EventStore(database, outbox=True)
    )
    database.close()


def test_a_crash_before_publishing_gives_the_same_outputs_again(desk, processor):
    events = tickets(desk, "one", "two")
    outputs = processor.process("interpret", events + events)
    desk.now += timedelta(minutes=1)

    assert len(outputs) == 2
    assert [e.to_json() for e in processor.process("interpret", events)] == [
        e.to_json() for e in outputs
    ]
    assert len(processor.event_store.unsent(timedelta(), 10)) == 2


def test_a_crash_before_acknowledging_gives_nothing_again(desk, processor):
    events = tickets(desk, "one")
    processor.event_store.mark_sent(processor.process("interpret", events))

    assert processor.process("interpret", events) == []
    assert processor.event_store.unsent(timedelta(), 10) == []


@pytest.mark.parametrize("already_stored", [False, True])
def test_a_worker_that_is_overtaken_stores_nothing(desk, processor, already_stored):
    events = tickets(desk, "one")
    if already_stored:
        desk.app.stores.event_store.append(events)
    rival, interpret = desk.app.processor(), processor.pipeline.stages["interpret"]

    def overtaken(jobs, now):
        rival.process("interpret", events)
        return interpret(jobs, now)

    processor.pipeline.stages["interpret"] = overtaken

    assert processor.process("interpret", events) == []
    assert len(desk.events("intents")) == 1


@pytest.mark.parametrize("rival_takes", ["the same ticket", "another message"])
def test_only_the_conversation_that_is_overtaken_is_taken_again(desk, processor, rival_takes):
    events = desk.app.stores.event_store.append(tickets(desk, "one", "two", "three"))
    another = ticket_event(Ticket(id="M-1", thread_id="T-1", text="more"), desk.now)
    rivals = [events[1] if rival_takes == "the same ticket" else another]
    interpret, batches, observed = processor.pipeline.stages["interpret"], [], []

    def overtaken(jobs, now):
        batches.append([job.event.subject for job in jobs])
        desk.app.processor().process("interpret", rivals)
        return interpret(jobs, now)

    processor.pipeline.stages["interpret"] = overtaken
    outputs = replace(processor, observers=[observed.append]).process("interpret", events)

    again = [] if rival_takes == "the same ticket" else ["T-1"]
    assert batches == [["T-0", "T-1", "T-2"], *([again] if again else [])]
    assert [each.subject for each in outputs] == ["T-0", "T-2", *again]
    assert [each for batch in observed for each in batch.outputs] == outputs
    read = sorted(each["data"]["ticket_id"] for each in desk.events("intents"))
    assert read == sorted({each.data.id for each in (*events, *rivals)})


def test_a_failure_that_is_overtaken_is_not_logged_as_a_dead_letter(desk, processor, caplog):
    events = desk.app.stores.event_store.append(tickets(desk, "one"))

    def overtaken(jobs, now):
        desk.app.processor().process("interpret", events)
        raise ValueError

    processor.pipeline.stages["interpret"] = overtaken
    processor.process("interpret", events)

    assert (desk.events("dead-letters"), caplog.messages) == ([], [])


def test_a_ticket_that_crashes_a_stage_is_dead_lettered_alone_and_gets_an_owner(desk, caplog):
    stages = desk.runner.processor.pipeline.stages
    assemble = stages["assemble"]

    def fragile(jobs, now):
        if any(job.event.data.text == "poison" for job in jobs):
            raise ValueError("poison")
        return assemble(jobs, now)

    stages["assemble"] = fragile
    desk.app.stores.event_store.append(tickets(desk, "one", "poison", "three"))
    desk.runner.drain()

    [letter] = desk.events("dead-letters")
    assert (letter["subject"], letter["data"]["stage"]) == ("T-1", "assemble")
    assert "poison" not in letter["data"]["reason"]
    assert caplog.messages == [f"assemble set aside an event of T-1: {letter['data']['reason']}"]
    reasons = {
        e["subject"]: e["data"]["action"]["reason"] for e in desk.events("actions.delivered")
    }
    assert reasons == {"T-0": "no_answer", "T-1": "error", "T-2": "no_answer"}


def test_a_ticket_that_ends_the_process_is_dead_lettered_alone_after_four_tries(desk):
    processor, crashes = desk.runner.processor, 0
    assemble = processor.pipeline.stages["assemble"]

    def deadly(jobs, now):
        if any(job.event.data.text == "poison" for job in jobs):
            raise SystemExit
        return assemble(jobs, now)

    processor.pipeline.stages["assemble"] = deadly
    desk.app.stores.event_store.append(tickets(desk, "one", "poison", "three"))
    for _ in range(6):
        with closing(Database(desk.url)) as own:
            try:
                EmbeddedRunner(
                    replace(processor, crash_counter=CrashCounter(own)), desk.runner.stages
                ).drain()
            except SystemExit:
                crashes += 1
        eventually(lambda: not query(desk.url, _AT_WORK))

    [letter] = desk.events("dead-letters")
    assert (crashes, letter["subject"]) == (4, "T-1")
    assert "the process died" in letter["data"]["reason"]
    reasons = {
        e["subject"]: e["data"]["action"]["reason"] for e in desk.events("actions.delivered")
    }
    assert reasons == {"T-0": "no_answer", "T-1": "error", "T-2": "no_answer"}


def test_a_doc_that_ends_the_process_is_dead_lettered_alone_after_four_tries(desk, monkeypatch):
    add_documents, crashes, letters = Ingestor.add_documents, 0, []

    def deadly(ingestor, tenant, origin, documents, *more):
        if any(each.id == "poison" for each in documents):
            raise SystemExit
        add_documents(ingestor, tenant, origin, documents, *more)

    monkeypatch.setattr(Ingestor, "add_documents", deadly)
    ids = ["one", "poison", "three"]
    values = [json.dumps({"id": id, "text": "Parcels leave daily."}).encode() for id in ids]
    messages = [KafkaMessage(DOCS, 0, offset, 0, value) for offset, value in enumerate(values)]
    while not letters and crashes < 6:
        with closing(Database(desk.url)) as own:
            processor = replace(desk.app.processor(), crash_counter=CrashCounter(own))
            try:
                letters = StageConsumer(
                    processor, desk.app.ingestor, desk.app.stores.inbox
                ).consume("ingest", messages)
            except SystemExit:
                crashes += 1
        eventually(lambda: not query(desk.url, _AT_WORK))

    assert crashes == 4
    assert [each.data.reason for each in letters] == [CRASH_REASON]
    assert desk.app.stores.document_store.stored("default", ids).keys() == {"one", "three"}


def test_a_worker_that_is_at_the_same_batch_is_not_taken_for_dead(desk):
    batch, later = ["an event"], CrashCounter(desk.app.database)
    with closing(Database(desk.url)) as own:
        CrashCounter(own).record_batch("interpret", batch, alone=True)
        assert later.record_batch("interpret", batch, alone=False) == [CrashCount(0, 0)]

    eventually(lambda: later.record_batch("interpret", batch, alone=False) == [CrashCount(1, 1)])


def test_a_stage_that_cannot_go_on_stops_the_others(desk):
    def processor(stage):
        if stage == "assemble":
            raise MemoryError
        return desk.runner.processor

    with pytest.raises(MemoryError):
        run_embedded(desk.runner.stages, desk.app.database, processor, threading.Event())


def test_a_message_does_not_overtake_one_that_waits_to_be_published(desk):
    event_store = EventStore(desk.app.database, outbox=True)
    sent, waiting, own, later, other = event_store.append(
        [
            ticket_event(Ticket(id=id, thread_id=id[0], text="hi"), desk.now)
            for id in ("A1", "A2", "A3", "A4", "B1")
        ]
    )
    event_store.mark_sent([sent])

    assert event_store.unsent_before([own]) == [waiting]
    assert event_store.unsent_before([later, other]) == [waiting, own]


def test_a_database_that_drops_its_connections_is_waited_for(desk):
    desk.app.stores.event_store.append(tickets(desk, "one"))
    runner = desk.runner
    with psycopg.connect(desk.url) as connection:
        connection.execute(
            "select pg_terminate_backend(pid, 5000) from pg_stat_activity"
            " where datname = current_database() and pid <> pg_backend_pid()"
        )
    with pytest.raises(UnavailableError, match="Cannot reach Postgres"):
        runner.drain()

    retry_while_unavailable(runner.drain, threading.Event())

    assert len(desk.events("actions.delivered")) == 1
    assert desk.events("dead-letters") == []


def test_an_event_too_large_for_the_broker_travels_by_reference(desk, processor, monkeypatch):
    [intent] = processor.process("interpret", tickets(desk, "word " * 1000))
    assert len(broker.wire_value(intent)) < MAX_MESSAGE_BYTES
    monkeypatch.setattr(broker, "MAX_MESSAGE_BYTES", 1000)
    pointer = broker.wire_value(intent)

    desk.app.kafka_consumer().consume("assemble", [KafkaMessage(INTENTS, 0, 0, 0, pointer)])

    assert "data" not in json.loads(pointer)
    assert desk.app.stores.inbox.oldest([("intents", 0)], "default", [], 9) == [intent]


def test_triage_leaves_nothing_for_a_runner_to_deliver(shop):
    shop.triage("Where is my order?", id="T")
    shop.wait(days=1)

    assert shop.events("tickets", "actions.verified", "actions.delivered") == []
    assert not shop.app.stores.history.trace("default", "T").live
