"""Reads a range of the tickets topic. It joins no group, so it moves nobody's offsets."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from kafka import KafkaConsumer, TopicPartition

from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import TICKETS
from deskhand.streams.kafka.broker import Broker
from deskhand.streams.kafka.messages import (
    KafkaMessage,
    KnownTenants,
    read_event,
    with_tenants_from_keys,
)

_WAIT_MS = 30_000

Offsets = Mapping[int, tuple[int, int | None]]
"""By partition, the first offset and the last."""


def read_offsets(given: Iterable[str]) -> Offsets:
    offsets = {}
    for each in given:
        found = re.fullmatch(r"(\d{1,6}):(\d{1,18})-(\d{1,18})?", each.strip())
        if not found or (found[3] and int(found[3]) < int(found[2])):
            raise InputError(
                f"--offsets {each}: write it as PARTITION:FIRST-LAST, such as 0:100-199."
            )
        if int(found[1]) in offsets:
            raise InputError(f"--offsets {each}: give each partition only one range.")
        offsets[int(found[1])] = int(found[2]), int(found[3]) if found[3] else None
    return offsets


def tickets_in(
    broker: Broker,
    known_tenants: KnownTenants,
    since: datetime | None,
    until: datetime | None,
    offsets: Offsets,
) -> Iterator[AnyEvent]:
    """Each has the id that the workers gave it. Unreadable messages were never decided on."""
    with broker.reader() as consumer:
        ranges = _ranges(consumer, broker.name_of(TICKETS), since, until, offsets)
        consumer.assign(list(ranges))
        for partition, span in ranges.items():
            consumer.seek(partition, span.start)
        while left := [each for each in ranges if consumer.position(each) < ranges[each].stop]:
            consumer.pause(*(ranges.keys() - left))
            polled = consumer.poll(timeout_ms=200).items()
            records = (
                r for partition, batch in polled for r in batch if r.offset in ranges[partition]
            )
            messages = [
                KafkaMessage(
                    TICKETS, r.partition, r.offset, r.timestamp / 1000, r.value, r.key, r.headers
                )
                for r in sorted(records, key=lambda record: record.timestamp)
            ]
            for message in with_tenants_from_keys(messages, known_tenants):
                time = datetime.fromtimestamp(message.timestamp, UTC)
                with suppress(InputError):
                    yield read_event(TICKETS, message.raw, message.origin, time)


def _ranges(
    consumer: KafkaConsumer,
    topic: str,
    since: datetime | None,
    until: datetime | None,
    offsets: Offsets,
) -> dict[TopicPartition, range]:
    numbers = consumer.partitions_for_topic(topic) or set()
    if not numbers or offsets.keys() - numbers:
        lacking = f"partition {max(offsets)} of {topic}" if numbers else f"topic {topic}"
        raise InputError(f"Kafka has no {lacking}.")
    partitions = [TopicPartition(topic, number) for number in offsets or numbers]
    ends = consumer.end_offsets(partitions)

    def at(moment: datetime) -> dict[TopicPartition, int]:
        asked = dict.fromkeys(partitions, max(int(moment.timestamp() * 1000), 0))
        found = consumer.offsets_for_times(asked, timeout_ms=_WAIT_MS)
        return {each: found[each].offset if found.get(each) else ends[each] for each in partitions}

    starts = at(since) if since else consumer.beginning_offsets(partitions)
    stops = at(until) if until else ends
    ranges = {}
    for each in partitions:
        first, last = offsets.get(each.partition, (0, None))
        stop = stops[each] if last is None else min(stops[each], last + 1)
        ranges[each] = range(min(max(starts[each], first), stop), stop)
    return ranges
