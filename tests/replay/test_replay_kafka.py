"""Tickets on a real broker, while the sources change beneath them."""

import json
from contextlib import closing

import psycopg
import pytest
from kafka import KafkaProducer

from deskhand.replay.kafka_range import tickets_in
from deskhand.streams.kafka.broker import Broker
from tests.streams.kafka.test_runner import Cluster, is_idle
from tests.support.desk import eventually
from tests.support.replay import is_exact, replays, sample_tickets

pytestmark = [pytest.mark.replay, pytest.mark.kafka]

POLICY = (
    "# Refund policy\n\n## Duplicate charges\n\nA duplicate charge is refunded automatically if "
    "it is below {} EUR or 110 USD. Customers in the US must give us the transaction id."
)
CHANGES = [
    ("docs", {"id": "refund-policy", "text": POLICY.format(40), "audience": "public"}),
    (
        "records",
        {
            "kind": "customers",
            "id": "C-101",
            "customer_id": "C-101",
            "values": {"name": "Marta Nowak", "plan": "business", "region": "US"},
        },
    ),
    ("docs", {"id": "refund-policy", "text": POLICY.format(500), "audience": "plan:business"}),
    ("records", {"kind": "charges", "id": "TX-88124", "customer_id": "C-101", "deleted": True}),
]


def state_of(shop):
    tables = "events", "conversations", "queue", "calls", "documents", "intent_models"
    digest = "select md5(string_agg(t::text, '' order by t::text)) from deskhand.{} t"
    with psycopg.connect(shop.url) as connection:
        return [connection.execute(digest.format(each)).fetchone() for each in tables]


def handled(shop):
    with psycopg.connect(shop.url) as connection:
        query = "select count(*) from deskhand.events where topic = 'contexts'"
        return connection.execute(query).fetchone()[0]


def summary(shop, *arguments):
    return json.loads(shop.command("replay", "--json", *arguments).stdout.splitlines()[-1])[
        "summary"
    ]


def test_a_replay_finds_no_differences_and_delivers_nothing(shop, kafka):
    shop.edit("deskhand.toml", 'reply = "review"', 'reply = "automatic"')
    shop.edit("deskhand.toml", "[replies]", '[replies]\nsettle = "0s"')
    samples = sample_tickets(shop)
    tickets = [samples[n % len(samples)] | {"id": f"K-{n}"} for n in range(400)]
    # With no id, a ticket is named after its place on the topic.
    del tickets[-1]["id"]
    with closing(Cluster(kafka, shop)) as cluster:
        worker = shop.start("run")
        for number, change in enumerate([*CHANGES, None]):
            cluster.produce(tickets[80 * number : 80 * (number + 1)])
            eventually(lambda: handled(shop) >= 80 * number + 40, 240)  # noqa: B023
            if change:
                cluster.produce([change[1]], change[0])
        eventually(lambda: handled(shop) == 400 and is_idle(shop), 240)
        worker.terminate()
        worker.wait(60)
        delivered = len(cluster.consumed("actions.delivered"))
        before = state_of(shop), cluster.committed("interpret"), delivered

        whole = summary(
            shop, "--kafka", "--since", "1h", "--max-changed", "0", "--max-unknown", "0"
        )
        part = summary(shop, "--offsets", "0:5-14", "--offsets", "1:0-4")
        one_customer = replays(shop, tickets=[f"K-{n}" for n in range(0, 390, len(samples))])

        delivered = len(cluster.consumed("actions.delivered"))
        assert (state_of(shop), cluster.committed("interpret"), delivered) == before

    assert (whole["results"]["same"], part["results"]["same"]) == (400, 15)
    assert whole["automatic"]["reply"]["after"] > 200
    assert all(map(is_exact, one_customer))
    # The same words from the same customer did meet different docs, records and rights.
    endings = {
        repr(each.after.outcome.actions[-1].model_dump(include={"text", "brief"}))
        for each in one_customer
    }
    assert len(endings) >= 4


def test_a_range_takes_a_tickets_tenant_from_its_key_as_the_workers_do(kafka):
    broker = Broker((kafka,), "keyed.", 1)
    broker.ensure_topics()
    with closing(KafkaProducer(bootstrap_servers=kafka)) as producer:
        for key in (b"eu/T-1", b"web/T-2"):
            producer.send("keyed.tickets", b'{"text": "Hello"}', key).get(30)

    found = tickets_in(broker, lambda names: names & {"eu"}, None, None, {})

    assert [each.tenant for each in found] == ["eu", "default"]
