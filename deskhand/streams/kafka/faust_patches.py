"""Repairs to Faust's consumer. They use private parts, so Faust's version is pinned exactly.

They are sound only because the agent acknowledges events strictly in order.
"""

import asyncio
from functools import partial
from typing import Any

import faust.streams
from aiokafka import TopicPartition
from aiokafka.errors import IllegalStateError

from deskhand.domain.errors import DeskhandError

# Longer than the broker holds a fetch that finds nothing, which Faust fixes at 1.5 seconds.
_FETCHER_WAIT_SECONDS = 5


def apply_patches(consumer: Any) -> None:
    # Its pure Python streams acknowledge, out of order, the records that a rebalance makes stale.
    if faust.streams._CStreamIterator is None:  # type: ignore[attr-defined]
        raise DeskhandError(
            "Faust is running without its C extension, and could then lose tickets. "
            "Unset NO_CYTHON, or install faust-streaming again with a C compiler at hand."
        )
    _survive_losing_every_partition(consumer._thread)
    _rewind_uncommitted_partitions(consumer)
    _commit_highest_acknowledged(consumer)
    _skip_aborted_records(consumer)
    _disable_table_folders(consumer.app)
    _disable_livelock_check(consumer)
    _let_an_idle_fetcher_sleep(consumer._thread)
    _fetch_all_partitions_together(consumer._thread)
    _drop_idle_timers(consumer)


def _disable_table_folders(app: Any) -> None:
    """Faust creates folders for tables. We use none, and the directory may be read-only."""
    app._create_directories = lambda: None


def _disable_livelock_check(consumer: Any) -> None:
    """Faust's check only logs, yet ends the consumer if it meets a partition that is being rewound.

    The health probe tells when a stage has stalled.
    """
    consumer.verify_all_partitions_active = partial(asyncio.sleep, 0)


def _survive_losing_every_partition(thread: Any) -> None:
    """A second rebalance can empty the assignment between Faust's look at it and its seek.

    The client then fails an assertion, which ends Faust. This error makes it wait for the next.
    """

    async def seek() -> Any:
        client = thread._ensure_consumer()
        if not client.assignment():
            raise IllegalStateError("no partitions are assigned")
        return await client.seek_to_committed()

    thread.seek_to_committed = lambda: thread.call_thread(seek)


def _rewind_uncommitted_partitions(consumer: Any) -> None:
    """Faust drops records fetched during a rebalance, then goes back only to a committed offset."""
    seek_to_committed = consumer.seek_to_committed

    async def seek() -> Any:
        committed = await seek_to_committed()
        offsets = {(tp.topic, tp.partition): offset for tp, offset in committed.items()}
        fresh = [tp for tp in consumer.assignment() if (offsets.get(tuple(tp)) or 0) <= 0]
        if fresh:
            await consumer._thread.seek_to_beginning(*(TopicPartition(*tp) for tp in fresh))
        for partition in fresh:
            consumer._read_offset[partition] = None
        return committed

    consumer.seek_to_committed = seek


def _commit_highest_acknowledged(consumer: Any) -> None:
    """Faust crosses one gap in the offsets per commit, and every transaction leaves a gap."""

    def new_offset(partition: Any) -> int | None:
        acknowledged = consumer._acked[partition]
        if not acknowledged:
            return None
        offset: int = max(acknowledged) + 1
        acknowledged.clear()
        consumer._acked_index[partition].clear()
        consumer._gap[partition].clear()
        return offset

    consumer._new_offset = new_offset


def _skip_aborted_records(consumer: Any) -> None:
    """Faust reads uncommitted records unless it runs transactions of its own."""
    _set_on_client(consumer._thread, "_isolation_level", "read_committed")


def _let_an_idle_fetcher_sleep(thread: Any) -> None:
    """The client looks over its partitions five times a second, though any change wakes it."""
    _set_on_client(thread, "_consumer_timeout", _FETCHER_WAIT_SECONDS)


def _fetch_all_partitions_together(thread: Any) -> None:
    """The client leaves a partition out of its next fetch if its records wait a tenth of a second.

    That fetch then finds nothing in the others, and holds up the partition for 1.5 seconds.
    """
    start = thread.on_start

    async def on_start() -> None:
        await start()
        thread._consumer._fetcher._prefetch_backoff = _FETCHER_WAIT_SECONDS

    thread.on_start = on_start


def _drop_idle_timers(consumer: Any) -> None:
    """Each fires once a second, for statistics that nobody reads or a loop that wakes by itself."""
    consumer.app.monitor._get_tasks = consumer._thread._get_tasks = tuple
    consumer._thread._keepalive2 = partial(asyncio.sleep, 0)


def _set_on_client(thread: Any, name: str, value: object) -> None:
    """For a setting of the client's that Faust does not pass on."""
    create = thread._create_worker_consumer

    def create_with_setting(*args: Any, **kwargs: Any) -> Any:
        client = create(*args, **kwargs)
        setattr(client, name, value)
        return client

    thread._create_worker_consumer = create_with_setting
