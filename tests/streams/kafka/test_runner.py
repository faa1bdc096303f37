"""Real workers on a real broker, seen only through plain kafka-python clients."""

import asyncio
import base64
import json
import re
import signal
import socket
import threading
import time
import uuid
from collections import defaultdict
from contextlib import closing

import confluent_kafka
import psycopg
import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from deskhand.domain.errors import UnavailableError
from deskhand.store.rate_limits import RateLimiter
from deskhand.streams.kafka.broker import Broker
from deskhand.streams.kafka.runner import run_agents
from tests.support.desk import CHARGED_TWICE, eventually, verified
from tests.support.forms import Ticket, following, page_text
from tests.support.http_client import sign_in_link

pytestmark = pytest.mark.kafka

VERDICTS = ("actions.verified", "actions.review", "actions.blocked")


class Cluster:
    def __init__(self, address, desk):
        self.address, self.prefix = address, f"t{uuid.uuid4().hex[:8]}."
        desk.variables |= {"DESKHAND_KAFKA": address, "DESKHAND_TOPIC_PREFIX": self.prefix}
        self._readers = {}

    def produce(self, values, topic="tickets", key=None):
        with closing(
            KafkaProducer(bootstrap_servers=self.address, max_request_size=2**20)
        ) as producer:
            for value in values:
                raw = json.dumps(value).encode() if isinstance(value, dict) else value
                producer.send(self.prefix + topic, raw, key).get(30)

    def consumed(self, *topics):
        """Everything on these topics so far."""
        if topics not in self._readers:
            names = [self.prefix + topic for topic in topics]
            consumer = KafkaConsumer(
                *names, bootstrap_servers=self.address, auto_offset_reset="earliest"
            )
            self._readers[topics] = consumer, []
        consumer, events = self._readers[topics]
        while polled := consumer.poll(timeout_ms=300):
            events += [json.loads(record.value) for batch in polled.values() for record in batch]
        return events

    def actions(self):
        """By ticket and then by action id, as a consumer that ignores repeats would keep them."""
        by_ticket = defaultdict(dict)
        for event in self.consumed(*VERDICTS):
            action = event["data"]["action"]
            kept = by_ticket[event["data"]["ticket_id"]].setdefault(action["id"], action)
            assert kept == action
        return dict(by_ticket)

    def committed(self, stage):
        with closing(KafkaAdminClient(bootstrap_servers=self.address)) as admin:
            [offsets] = admin.list_group_offsets(self.prefix + stage).values()
        return sum(each.offset for each in offsets.values())

    def close(self):
        for consumer, _ in self._readers.values():
            consumer.close()


@pytest.fixture
def cluster(kafka, shop):
    with closing(Cluster(kafka, shop)) as opened:
        yield opened


def sample_tickets(shop):
    lines = (shop.folder / "tickets.jsonl").read_text().splitlines()
    return [json.loads(line) | {"created_at": shop.now.isoformat()} for line in lines]


def is_idle(shop):
    query = """select (select count(*) from deskhand.unsent_events)
        + (select count(*) from deskhand.pending_events where due_at < now())"""
    with psycopg.connect(shop.url) as connection:
        return connection.execute(query).fetchone() == (0,)


def test_kafka_gives_the_embedded_runners_actions(shop, cluster, new_shop):
    tickets, embedded = sample_tickets(shop), new_shop()
    for ticket in tickets:
        embedded.send(**ticket)
    expected = defaultdict(dict)
    for event in embedded.events(*VERDICTS):
        expected[event["data"]["ticket_id"]][event["data"]["action"]["id"]] = event["data"][
            "action"
        ]

    # Two workers with different stages, so each event really crosses the broker.
    workers = [
        shop.start("worker", "--stages", "interpret,decide,deliver"),
        shop.start("worker", "--stages", "assemble,verify,learn,ingest"),
    ]
    cluster.produce(tickets)

    eventually(
        lambda: sum(map(len, cluster.actions().values())) >= sum(map(len, expected.values()))
    )
    assert len(expected) == 60
    assert cluster.actions() == expected
    for worker in workers:
        worker.send_signal(signal.SIGTERM)
    assert [worker.wait(60) for worker in workers] == [0, 0]
    assert cluster.committed("interpret") == 60


def test_bad_messages_are_kept_and_the_next_ticket_flows(shop, cluster):
    bad = {
        b"{not json": "not valid JSON",
        b'{"id": "B", "text": "caf\xe9"}': "not UTF-8",
        None: "null value",
        b'{"id": "B", "text": "hi", "schemaversion": 99}': "unknown schema version 99",
        b'{"id": "B", "text": "  "}': "empty",
        b'{"id": "B", "text": "' + b"x" * 150_000 + b'"}': "at most 100000",
    }
    huge = b'{"id": "B", "text": "' + b"y " * 490_000 + b'"}'
    good = [{"id": "G-1", "text": "Where is\u0000 my order?"}, {"text": CHARGED_TWICE}]
    shop.start("run")
    cluster.produce([*bad, huge, *good], key=b"one partition")

    eventually(lambda: len(cluster.actions()) == 2 and len(cluster.consumed("dead-letters")) == 7)
    letters = [event["data"] for event in cluster.consumed("dead-letters")]
    [cut] = [letter for letter in letters if letter["truncated"]]
    reasons = {
        letter["original"] and base64.b64decode(letter["original"]): letter["reason"]
        for letter in letters
        if letter is not cut
    }
    assert reasons.keys() == bad.keys()
    assert all(bad[raw] in reason for raw, reason in reasons.items())
    assert "the limit is" in cut["reason"]
    assert huge in [
        base64.b64decode(e["data"]["original"] or "") for e in shop.events("dead-letters")
    ]


def test_every_codec_of_another_makes_producer_is_read(shop, cluster):
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    worker = shop.start("run")
    for codec in codecs:
        settings = {"bootstrap.servers": cluster.address, "compression.type": codec}
        producer = confluent_kafka.Producer(settings)
        # The producer sends a batch as it is unless compressing makes it smaller.
        ticket = {"id": codec, "text": "How do I descale the kettle?", "padding": "x" * 5_000}
        producer.produce(cluster.prefix + "tickets", json.dumps(ticket))
        assert producer.flush(30) == 0

    eventually(lambda: cluster.actions().keys() == set(codecs) or worker.poll() is not None)

    assert worker.poll() is None
    printed = shop.command("tail", "tickets").stdout.splitlines()
    assert sorted(json.loads(line)["id"] for line in printed) == sorted(codecs)


def test_a_tenant_in_a_header_or_another_field_is_honoured_and_we_publish_a_content_type(
    shop, cluster
):
    shop.start("run")
    ticket = {"text": "Where is my order A-1042?", "customer": verified("C-101")}
    binary_mode = {"ce_specversion": "1.0", "ce_id": "1", "ce_type": "new", "ce_tenant": "eu"}
    producer = confluent_kafka.Producer({"bootstrap.servers": cluster.address})
    topic = cluster.prefix + "tickets"
    producer.produce(topic, json.dumps(ticket | {"id": "header"}), headers=binary_mode)
    producer.produce(topic, json.dumps(ticket | {"id": "field", "tenant_id": "eu"}))
    assert producer.flush(30) == 0

    eventually(lambda: len(cluster.actions()) == 2)

    assert {each["tenant"] for each in cluster.consumed(*VERDICTS)} == {"eu"}
    assert "orders/A-1042" not in json.dumps(cluster.consumed("contexts"))
    with closing(
        KafkaConsumer(
            cluster.prefix + "intents",
            bootstrap_servers=cluster.address,
            auto_offset_reset="earliest",
        )
    ) as consumer:
        assert dict(next(consumer).headers)["content-type"].startswith(b"application/cloudevents")


def test_a_conversation_spread_over_partitions_is_answered_in_the_order_written(shop, cluster):
    texts = ["Where is my order A-1038?", "Sorry, I meant A-1042"]
    shop.start("run")
    start = int(time.time() * 1000) - 10_000
    with closing(KafkaProducer(bootstrap_servers=cluster.address)) as producer:
        for thread, order in enumerate([(0, 1), (1, 0)] * 2):
            for n in order:
                ticket = {"thread_id": thread, "text": texts[n], "customer": verified("C-101")}
                raw, topic = json.dumps(ticket).encode(), cluster.prefix + "tickets"
                producer.send(topic, raw, partition=n, timestamp_ms=start + n).get(30)
            eventually(lambda read=2 * thread + 2: len(cluster.consumed("intents")) == read)

    eventually(lambda: is_idle(shop))

    for thread in "0123":
        drafts = shop.app.stores.event_store.conversation("default", thread).drafts.values()
        [draft] = [each for each in drafts if each.action.type == "reply"]
        assert "A-1042" in draft.action.text
        assert "A-1038" not in draft.action.text


def test_aborted_records_are_skipped_and_offsets_cross_every_gap(shop, cluster):
    shop.start("run")
    with closing(
        KafkaProducer(bootstrap_servers=cluster.address, transactional_id=cluster.prefix)
    ) as producer:
        producer.init_transactions()
        for n in range(40):
            producer.begin_transaction()
            ticket = json.dumps({"id": f"X-{n}", "text": "Where is my order?"}).encode()
            producer.send(cluster.prefix + "tickets", ticket, partition=0).get(30)
            producer.abort_transaction() if n % 10 == 0 else producer.commit_transaction()

    eventually(lambda: "X-39" in cluster.actions())
    assert cluster.actions().keys() == {f"X-{n}" for n in range(40) if n % 10}
    # Each record is followed by its transaction's marker.
    eventually(lambda: cluster.committed("interpret") == 79, 20)


def test_docs_records_and_logs_arrive_on_their_topics(shop, cluster):
    shop.start("run")
    at = shop.now.isoformat()
    charge = {
        "amount": 20,
        "currency": "EUR",
        "status": "paid",
        "description": "x",
        "created_at": at,
    }
    cluster.produce([{"id": "teas", "title": "Tea", "text": "We sell green tea."}, b"[]"], "docs")
    cluster.produce([{"id": "contact", "deleted": True}], "docs")
    cluster.produce(
        [
            {"kind": "customers", "id": "Z", "customer_id": "Z", "values": {"region": "EU"}},
            *({"kind": "charges", "id": id, "customer_id": "Z", "values": charge} for id in "ab"),
        ],
        "records",
    )
    cluster.produce(
        [f'time={at} level=error customer_id=Z code=E-4821 msg="timed out"'.encode()], "logs"
    )
    eventually(lambda: cluster.committed("ingest") == 7)

    assert {"teas", "contact"} & shop.app.stores.document_store.stored("default").keys() == {"teas"}
    assert [event["data"]["topic"] for event in cluster.consumed("dead-letters")] == ["docs"]
    file = shop.write(
        "one.jsonl", json.dumps({"id": "Z-1", "text": CHARGED_TWICE, "customer": verified("Z")})
    )
    shop.command("publish", file)
    [line] = shop.command("tail", "actions.review", "--follow", "--limit", 1).stdout.splitlines()
    assert "20 EUR was charged again" in json.loads(line)["data"]["action"]["text"]
    assert len(shop.command("tail", "tickets").stdout.splitlines()) == 1


def test_a_review_in_the_helpdesk_reaches_kafka_and_is_delivered_once(shop, cluster):
    shop.start("serve", "--port", "0")
    [address] = re.findall(r"is at (\S+)", (shop.folder / "process-0.log").read_text())
    cluster.produce([{"id": "T", "text": CHARGED_TWICE, "customer": verified("C-101")}])

    with following(address + sign_in_link(shop, "agent", "ann")) as client:
        eventually(lambda: page_text(Ticket(client).response, "#draft"))
        Ticket(client).decide("approve")

    def replies():
        delivered = [each["data"] for each in cluster.consumed("actions.delivered")]
        return [each for each in delivered if each["action"]["type"] == "reply"]

    eventually(lambda: replies() and cluster.committed("verify") >= 2 and is_idle(shop))
    assert [each["approved_by"] for each in replies()] == ["ann"]
    # The worker may publish the outcome too, before the helpdesk has noted it as sent.
    [review] = eventually(lambda: cluster.consumed("reviews"))
    outcomes = eventually(lambda: cluster.consumed("reviews.outcomes"))
    assert {each["causationid"] for each in outcomes} == {review["id"]}
    assert len({each["id"] for each in outcomes}) == 1


def test_a_broker_that_goes_down_as_the_worker_starts_is_named(desk):
    app = desk.app
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        broker = Broker((f"127.0.0.1:{refusing.getsockname()[1]}",), "gone.", partitions=1)
        rates, stop = RateLimiter(app.database, "workers"), threading.Event()
        running = run_agents(["learn"], broker, rates, lambda _: app.kafka_consumer(), stop, print)
        with pytest.raises(UnavailableError, match=f"Cannot use Kafka at {broker.servers[0]}"):
            asyncio.run(running)
