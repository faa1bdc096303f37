"""These fail if Faust changes the private parts that the patches rely on."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import IllegalStateError
from faust.types import TP

from deskhand.streams.kafka.broker import Broker
from deskhand.streams.kafka.faust_patches import make_safe
from deskhand.streams.kafka.runner import _build_app

FRESH, COMMITTED = TP("t", 0), TP("t", 1)


def with_consumer(check):
    async def run():
        await check(_build_app(Broker(("127.0.0.1:9",), "test.", 1), "interpret").consumer)

    asyncio.run(run())


def test_a_commit_crosses_every_gap():
    async def check(consumer):
        consumer._acked[FRESH].extend([0, 2, 4])
        assert consumer._new_offset(FRESH) == 1
        make_safe(consumer)
        assert consumer._new_offset(FRESH) == 5
        assert consumer._new_offset(FRESH) is None

    with_consumer(check)


def test_a_start_writes_nothing_in_the_current_folder(tmp_path, monkeypatch):
    async def check(consumer):
        make_safe(consumer)
        await consumer.app.on_first_start()

    monkeypatch.chdir(tmp_path)
    with_consumer(check)

    assert list(tmp_path.iterdir()) == []


def test_the_client_reads_only_committed_records():
    async def check(consumer):
        thread = consumer._thread
        plain = thread._create_worker_consumer(consumer.transport)
        make_safe(consumer)
        patched = thread._create_worker_consumer(consumer.transport)
        assert (plain._isolation_level, patched._isolation_level) == (
            "read_uncommitted",
            "read_committed",
        )
        await plain.stop()
        await patched.stop()

    with_consumer(check)


def test_a_seek_with_no_partitions_left_is_an_error_that_faust_waits_out():
    async def check(consumer):
        thread = consumer._thread
        thread._consumer = thread._create_worker_consumer(consumer.transport)
        thread.call_thread = lambda work: work()
        with pytest.raises(AssertionError):
            await consumer.perform_seek()
        make_safe(consumer)
        with pytest.raises(IllegalStateError):
            await consumer.perform_seek()
        await thread._consumer.stop()

    with_consumer(check)


def test_the_livelock_check_survives_a_partition_with_no_position():
    async def check(consumer):
        thread, partition = consumer._thread, TopicPartition(*FRESH)
        thread._consumer = client = thread._create_worker_consumer(consumer.transport)
        thread.time_started = time.monotonic()
        client._subscription.assign_from_user([partition])
        client._subscription.subscription.assignment.state_value(partition).timestamp = (
            time.time() * 1000
        )
        client._fetcher = SimpleNamespace(_subscriptions=client._subscription)
        with pytest.raises(AssertionError):
            await consumer.verify_all_partitions_active()
        make_safe(consumer)
        await consumer.verify_all_partitions_active()
        client._fetcher = None
        await client.stop()

    with_consumer(check)


def test_a_rebalance_rewinds_partitions_that_have_no_committed_offset():
    async def check(consumer):
        rewound = []

        async def seek_to_committed():
            return {TopicPartition(*COMMITTED): 7}

        async def seek_to_beginning(*partitions):
            rewound.extend(partitions)

        make_safe(consumer)
        consumer._thread.seek_to_committed = seek_to_committed
        consumer._thread.seek_to_beginning = seek_to_beginning
        consumer._thread.assignment = lambda: {FRESH, COMMITTED}
        consumer._read_offset[FRESH] = 40
        await consumer.perform_seek()
        assert rewound == [TopicPartition(*FRESH)]
        assert (consumer._read_offset[FRESH], consumer._read_offset[COMMITTED]) == (None, 7)

    with_consumer(check)
