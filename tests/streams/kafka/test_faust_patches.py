"""Each patch has a check, which must pass with all the patches and fail without that one.

So these also fail if Faust changes the private parts, or no longer needs a patch.
"""

import asyncio
import inspect
import time
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from aiokafka import TopicPartition
from aiokafka.errors import IllegalStateError
from faust.types import TP
from mode.threads import ServiceThread

from deskhand.domain.errors import DeskhandError
from deskhand.streams.kafka import faust_patches
from deskhand.streams.kafka.broker import Broker
from deskhand.streams.kafka.runner import _build_app

FRESH, COMMITTED = TP("t", 0), TP("t", 1)


@asynccontextmanager
async def client_of(consumer):
    """The aiokafka client that Faust would make. It never connects."""
    thread = consumer._thread
    thread._consumer = client = thread._create_worker_consumer(consumer.transport)
    try:
        yield client
    finally:
        client._fetcher = None
        await client.stop()


async def a_commit_crosses_every_gap(consumer):
    consumer._acked[FRESH].extend([0, 2, 4])
    assert consumer._new_offset(FRESH) == 5, "stopped at a gap"
    assert consumer._new_offset(FRESH) is None


async def a_start_writes_nothing_in_the_current_folder(consumer):
    await consumer.app.on_first_start()
    assert list(Path().iterdir()) == [], "made a folder"


async def the_client_reads_only_committed_records(consumer):
    async with client_of(consumer) as client:
        assert client._isolation_level == "read_committed"


async def a_seek_with_no_partitions_left_is_an_error_that_faust_waits_out(consumer):
    async with client_of(consumer):
        consumer._thread.call_thread = lambda work: work()
        with pytest.raises(IllegalStateError):
            await consumer.perform_seek()


async def the_livelock_check_survives_a_partition_with_no_position(consumer):
    async with client_of(consumer) as client:
        consumer._thread.time_started, partition = time.monotonic(), TopicPartition(*FRESH)
        client._subscription.assign_from_user([partition])
        state = client._subscription.subscription.assignment.state_value(partition)
        state.timestamp = time.time() * 1000
        client._fetcher = SimpleNamespace(_subscriptions=client._subscription)
        await consumer.verify_all_partitions_active()


async def a_rebalance_rewinds_partitions_that_have_no_committed_offset(consumer):
    rewound = []

    async def seek_to_committed():
        return {TopicPartition(*COMMITTED): 7}

    async def seek_to_beginning(*partitions):
        rewound.extend(partitions)

    consumer._thread.seek_to_committed = seek_to_committed
    consumer._thread.seek_to_beginning = seek_to_beginning
    consumer._thread.assignment = lambda: {FRESH, COMMITTED}
    consumer._read_offset[FRESH] = 40
    await consumer.perform_seek()
    assert rewound == [TopicPartition(*FRESH)], "not rewound"
    assert (consumer._read_offset[FRESH], consumer._read_offset[COMMITTED]) == (None, 7)


@asynccontextmanager
async def fetcher_of(consumer):
    """The client's real fetcher, as Faust starts it. Nothing connects, and it joins no group."""
    thread = consumer._thread
    thread._create_consumer = lambda loop: create()

    def create():
        client = thread._create_worker_consumer(consumer.transport)
        client._group_id, client._client.bootstrap = None, AsyncMock()
        return client

    await thread.on_start()
    await asyncio.sleep(0)
    try:
        yield thread._consumer._fetcher
    finally:
        await thread._consumer.stop()


async def an_idle_fetcher_outwaits_a_fetch(consumer):
    async with fetcher_of(consumer) as fetcher:
        _, _, seconds, _, _ = fetcher._get_actions_per_node(SimpleNamespace(tps=[]))
        assert seconds * 1000 > fetcher._fetch_max_wait_ms, "wakes during a fetch"


async def unread_records_hold_back_the_next_fetch(consumer):
    async with fetcher_of(consumer) as fetcher:
        assert fetcher._prefetch_backoff * 1000 > fetcher._fetch_max_wait_ms, "fetches without them"


async def no_timer_fires_each_second(consumer):
    services = (consumer._thread, consumer.app.monitor)
    assert [task for each in services for task in each._get_tasks()] == [], "has timers"
    assert "_keepalive2" in inspect.getsource(ServiceThread.start)
    await asyncio.wait_for(consumer._thread._keepalive2(), 1)


CHECKS = {
    "_let_an_idle_fetcher_sleep": (an_idle_fetcher_outwaits_a_fetch, "wakes during a fetch"),
    "_fetch_all_partitions_together": (unread_records_hold_back_the_next_fetch, "without them"),
    "_drop_idle_timers": (no_timer_fires_each_second, "has timers"),
    "_commit_highest_acknowledged": (a_commit_crosses_every_gap, "stopped at a gap"),
    "_disable_table_folders": (a_start_writes_nothing_in_the_current_folder, "made a folder"),
    "_skip_aborted_records": (the_client_reads_only_committed_records, "read_uncommitted"),
    "_survive_losing_every_partition": (
        a_seek_with_no_partitions_left_is_an_error_that_faust_waits_out,
        "No partitions are currently assigned",
    ),
    "_disable_livelock_check": (
        the_livelock_check_survives_a_partition_with_no_position,
        "^$",
    ),
    "_rewind_uncommitted_partitions": (
        a_rebalance_rewinds_partitions_that_have_no_committed_offset,
        "not rewound",
    ),
}
"""By patch, its check and the words of the assertion that fails without it."""

PATCHES = [
    name
    for name, _ in inspect.getmembers(faust_patches, inspect.isfunction)
    if name not in ("apply_patches", "_set_on_client")
]


async def run(check):
    consumer = _build_app(Broker(("127.0.0.1:9",), "test.", 1), "interpret").consumer
    faust_patches.apply_patches(consumer)
    await check(consumer)


@pytest.mark.parametrize("patch", PATCHES)
def test_a_patch_works_and_is_still_needed(patch, tmp_path, monkeypatch):
    check, failure = CHECKS[patch]
    monkeypatch.chdir(tmp_path)
    asyncio.run(run(check))

    monkeypatch.setattr(faust_patches, patch, lambda _: None)

    with pytest.raises(AssertionError, match=failure):
        asyncio.run(run(check))


def test_faust_is_refused_without_its_c_extension(monkeypatch):
    monkeypatch.setattr("faust.streams._CStreamIterator", None)
    with pytest.raises(DeskhandError, match="C extension"):
        faust_patches.apply_patches(None)
