"""Deletions, tenants and captured changes on the docs, records and logs topics."""

import json
from contextlib import closing

import pytest
import typer
from confluent_kafka import Producer

from deskhand.cli.commands.records import add_records
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.records import read_records
from tests.streams.kafka.test_runner import Cluster
from tests.support.desk import eventually
from tests.support.feeds import DATA, EARLY, LATE, add, audiences, consume, message, rows, send

TEA = {"id": "tea", "text": "We sell green tea.", "audience": "public"}
ORDER = {"kind": "orders", "id": "5", "customer_id": "C-1", "values": {"status": "paid"}}


def captured(table, op, row, at=1_760_000_000_000):
    states = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    return {**states, "op": op, "source": {"table": table, "ts_ms": at}}


@pytest.mark.parametrize(
    ("topic", "value", "key"),
    [
        ("docs", None, "tea"),
        ("docs", None, {"id": "tea"}),
        ("docs", {**TEA, "__deleted": "true"}, None),
        ("docs", captured("articles", "d", {"id": "tea", "text": None}), None),
        ("records", None, "5"),
        ("records", None, "orders:5"),
        ("records", None, {"order_id": 5}),
        ("records", None, {"kind": "orders", "id": "5"}),
        ("records", {"kind": "orders", "id": "5", "deleted": True}, None),
        ("records", {**ORDER, "__deleted": "true"}, None),
        ("records", {"id": 5, "customer_id": None, "__table": "orders", "__op": "d"}, None),
        ("records", captured("orders", "d", None), {"id": 5}),
    ],
)
def test_each_form_of_deletion_deletes(desk, topic, value, key):
    stored = [message("docs", TEA), message("records", ORDER)]

    assert consume(desk, *stored, message(topic, value, key)) == []

    assert [*audiences(desk), *rows(desk)] == ["5" if topic == "docs" else "tea"]


def test_a_tombstone_deletes_what_came_with_its_key(desk):
    refund = message("records", {**ORDER, "kind": "refunds", "tenant": "eu"}, "f81d4fae")

    assert (
        consume(desk, message("records", ORDER), refund, message("records", None, "f81d4fae")) == []
    )

    assert (list(rows(desk)), rows(desk, "refunds", tenant="eu")) == (["5"], {})


def test_a_tombstone_that_fits_two_things_or_none_is_a_dead_letter(desk):
    send(desk, "records", ORDER, {**ORDER, "kind": "refunds"})
    send(desk, "docs", TEA, {**TEA, "tenant": "eu"})
    untied = [("records", "5"), ("docs", "tea"), ("docs", "coffee"), ("docs", None)]

    two_kinds, two_tenants, none, no_key = consume(desk, *(message(t, None, k) for t, k in untied))

    assert "fits 2 records" in two_kinds
    assert '"deleted": true' in two_kinds
    assert "fits 2 docs" in two_tenants
    assert "fits no doc" in none
    assert "no key" in no_key
    assert consume(desk, message("docs", None, "tea", ce_tenant="eu")) == []
    assert [*rows(desk), *rows(desk, "refunds"), *audiences(desk)] == ["5", "5", "tea"]
    assert audiences(desk, "eu") == {}


def test_the_tombstone_after_a_captured_deletion_spares_another_table(desk):
    row = {"id": 5, "customer_id": "C-1"}
    send(desk, "records", captured("orders", "c", row), captured("refunds", "c", row))

    deletion = captured("orders", "d", row, 1_760_000_001_000)
    consume(desk, message("records", deletion, {"id": 5}), message("records", None, {"id": 5}))

    assert (rows(desk), list(rows(desk, "refunds"))) == ({}, ["5"])


def test_captured_rows_follow_their_table_and_the_order_of_their_commits(desk):
    row = {"id": 5, "customer_id": "C-1", "kind": "gift", "placed_on": 20_454, "updated_at": EARLY}
    replaced = [("c", "new", 1), ("d", "new", 3), ("c", "paid", 3), ("u", "late", 2)]

    changes = (captured("orders", op, row | {"status": s}, 1.77e12 + at) for op, s, at in replaced)
    assert send(desk, "records", *changes) == []

    order = rows(desk)["5"]
    assert (order["status"], order["kind"], order["placed_on"]) == ("paid", "gift", "2026-01-01")


@pytest.mark.parametrize(
    "record",
    [
        {"kind": "orders", "Order ID": 5, "customer": {"id": "C-1"}, "total": "1,234.50 €"},
        {**ORDER, "updated_at": LATE, "values": {"total": 1234.5, "placedAt": 1767139200}},
    ],
)
def test_a_record_means_the_same_on_the_topic_as_in_a_file(desk, record):
    send(desk, "records", ORDER)

    assert send(desk, "records", record) == []

    [from_file] = read_records(desk.write("orders.json", json.dumps(record)), ReadOptions())
    assert rows(desk) == {"5": from_file.values}
    assert from_file.values["total"] == 1234.5


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"eta": "03/04/2026", "total": "1,250", "updated": True, "deliveryETA": "N/A"},
        {"a": "5 €", "b": "$5", "last_updated": "by Ann", "id": "x", "customer_id": "C-2"},
    ],
)
def test_what_stands_under_values_is_kept_as_given(desk, values):
    record = {**ORDER, "values": values}

    assert send(desk, "records", record) == []

    [from_file] = read_records(desk.write("orders.jsonl", json.dumps(record)), ReadOptions())
    assert rows(desk) == {"5": values}
    assert from_file.values == values


@pytest.mark.parametrize("more", [{}, {"values": None}, {"updated_at": LATE, "deleted": False}])
def test_a_record_without_columns_leaves_the_stored_one(desk, more):
    [reason] = send(
        desk, "records", ORDER, {"kind": "orders", "id": 5, "customer_id": "C-1"} | more
    )

    assert "has no columns" in reason
    assert rows(desk) == {"5": {"status": "paid"}}


def door(audience, date, in_front_matter):
    text = f"The door code was changed on {date}."
    if in_front_matter:
        return {"id": "door", "text": f"---\naudience: {audience}\nupdated_at: {date}\n---\n{text}"}
    return {"id": "door", "text": text, "audience": audience, "updated_at": date}


def test_a_date_in_front_matter_orders_versions(desk):
    send(desk, "docs", door("internal", LATE, True), door("public", EARLY, True))

    assert audiences(desk) == {"door": "internal"}


@pytest.mark.parametrize("in_front_matter", [False, True])
def test_an_unreadable_version_keeps_older_ones_out_until_it_is_repaired(desk, in_front_matter):
    first = door("public", EARLY, in_front_matter)
    send(desk, "docs", first)

    assert len(send(desk, "docs", door("staff-only-team", LATE, in_front_matter))) == 1
    send(desk, "docs", first)
    assert audiences(desk) == {}

    send(desk, "docs", door("internal", LATE, in_front_matter))
    assert audiences(desk) == {"door": "internal"}


def test_a_file_of_messages_has_their_kinds_and_deletions(desk):
    lines = [ORDER, {**ORDER, "kind": "refunds"}, {"kind": "orders", "id": "5", "deleted": True}]

    add_records(
        desk.app, [desk.write("dump.jsonl", "\n".join(map(json.dumps, lines)))], ReadOptions()
    )

    assert (rows(desk), list(rows(desk, "refunds"))) == ({}, ["5"])


def test_a_record_that_cannot_be_read_leaves_the_stored_one(desk):
    broken = [{**ORDER, "values": "paid"}, {"kind": "orders", "id": "5"}, {"id": "5"}]

    reasons = send(desk, "records", ORDER, *broken)

    assert [each.split("`")[1] for each in reasons] == ["values", "customer_id", "kind"]
    assert rows(desk)["5"]["status"] == "paid"


@pytest.mark.parametrize(
    ("fields", "headers"),
    [({"tenant_id": "eu"}, {}), ({"metadata": {"tenant": "eu"}}, {}), ({}, {"ce_tenant": "eu"})],
)
def test_a_tenant_is_honoured_wherever_it_stands(desk, fields, headers):
    line = {"customer_id": "C-1", "time": desk.now.isoformat(), "message": "failed"}
    topics = {"docs": TEA, "records": ORDER, "logs": line}

    assert consume(desk, *(message(t, v | fields, **headers) for t, v in topics.items())) == []

    for tenant, count in [("eu", 1), ("default", 0)]:
        lines = desk.app.stores.customers.log_lines(tenant, "C-1", desk.now, desk.now)
        stored = [audiences(desk, tenant), rows(desk, tenant=tenant), lines]
        assert list(map(len, stored)) == [count] * 3


def test_a_key_names_the_tenant_only_if_that_tenant_exists(desk):
    send(desk, "docs", {**TEA, "id": "first", "tenant": "eu"})
    keyed = [("docs", TEA, "eu/tea"), ("records", ORDER, "eu/5"), ("docs", TEA, "help/tea")]

    assert consume(desk, *(message(*each) for each in keyed)) == []

    assert (list(audiences(desk, "eu")), list(rows(desk, tenant="eu"))) == (["first", "tea"], ["5"])
    assert (list(audiences(desk)), rows(desk)) == (["tea"], {})


def test_each_line_of_a_text_log_has_its_own_tenant(desk):
    line = f"time={desk.now.isoformat()} customer_id=C-1 msg=failed"

    consume(desk, message("logs", f"{line}1 tenant_id=eu\n{line}2"))
    consume(desk, message("logs", f"{line}3", tenant="eu"))

    def messages(tenant):
        return {
            e.message
            for e in desk.app.stores.customers.log_lines(tenant, "C-1", desk.now, desk.now)
        }

    assert (messages("eu"), messages("default")) == ({"failed1", "failed3"}, {"failed2"})


def test_another_tenants_rows_in_a_file_are_reported(desk):
    orders = desk.write("orders.csv", "id,customer_id,Tenant ID\n1,C-1,eu\n2,C-1,default\n")
    desk.write("docs/tea.md", "---\naudience: public\ntenant_id: eu\n---\nWe sell green tea.")

    with pytest.raises(typer.Exit):
        add_records(desk.app, [orders], ReadOptions())
    with pytest.raises(typer.Exit):
        add(desk, "docs")

    assert (list(rows(desk)), audiences(desk)) == (["2"], {})


@pytest.mark.parametrize("wrapper", ["{}", '{{"customers": {}, "count": 2}}'])
def test_an_object_keyed_by_id_holds_a_record_for_each_key(tmp_path, wrapper):
    file = tmp_path / "customers.json"
    file.write_text(wrapper.format((DATA / "keyed-customers.json").read_text()))

    found = {each.id: each.values["name"] for each in read_records(file, ReadOptions())}

    assert found == {"u1": "Ada Fern", "u2": "Bo Reed"}


@pytest.mark.parametrize("name", ["eta", "expected_delivery"])
def test_a_spreadsheets_serial_numbers_are_dates_whatever_their_column(tmp_path, name):
    file = tmp_path / "orders.csv"
    content = (DATA / "orders-date-serial.csv").read_text()
    file.write_text(content.replace(",eta", f",{name}").replace("89.50", "46360"))

    first, *_ = (e for e in read_records(file, ReadOptions()) if not isinstance(e, Skipped))

    assert (first.values[name], first.values["total"]) == ("2026-12-08", 46360)


@pytest.mark.kafka
def test_keys_headers_and_null_values_reach_a_worker(desk, kafka):
    row = {"id": 7, "customer_id": "C-1", "status": "paid"}
    sent = [
        ("docs", "tea", TEA, {}),
        ("docs", "tea", None, {}),
        ("docs", "eu-tea", TEA | {"audience": "internal", "updated_at": LATE}, {"tenant": "eu"}),
        ("docs", "eu-tea", TEA | {"updated_at": EARLY}, {"tenant": "eu"}),
        ("docs", "unknown", None, {}),
        ("records", "5", ORDER, {}),
        ("records", "5", {"kind": "orders", "id": 5, "customer_id": "C-1", "status": "sent"}, {}),
        ("records", '{"id":7}', captured("refunds", "c", row), {}),
        ("records", '{"id":7}', captured("refunds", "d", {"id": 7}), {}),
        ("records", '{"id":7}', None, {}),
    ]
    with closing(Cluster(kafka, desk)) as cluster:
        desk.start("worker", "--stages", "ingest")
        producer = Producer({"bootstrap.servers": kafka})
        for topic, key, value, headers in sent:
            producer.produce(
                cluster.prefix + topic, value and json.dumps(value), key, headers=headers
            )
        assert producer.flush(30) == 0
        producer.close()
        eventually(lambda: cluster.committed("ingest") == len(sent))
        [letter] = eventually(lambda: cluster.consumed("dead-letters"))

    assert "'unknown' of this tombstone fits no doc" in letter["data"]["reason"]
    assert (audiences(desk), audiences(desk, "eu")) == ({}, {"tea": "internal"})
    assert (rows(desk)["5"]["status"], rows(desk, "refunds")) == ("sent", {})
