"""The records that a stage has taken from Kafka. The tenants take turns to have theirs stored."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain

from deskhand.domain.events import AnyEvent
from deskhand.store.erasure_waits import skip_during_erasure
from deskhand.streams.kafka.consumer import StageConsumer
from deskhand.streams.kafka.messages import KafkaMessage
from deskhand.streams.processor import BATCH_SIZE

# A ticket can overtake this many records. A rebalance waits a few seconds until they are stored.
_LOOK_AHEAD = 1_000
_RECORDS_PER_TURN = 16


class Intake:
    """Each tenant's records are stored in order. One with an erasure waits, and the rest go on."""

    def __init__(self, stage: str, consumer: Callable[[], StageConsumer]) -> None:
        self._stage, self._consumer = stage, consumer
        # A feed's records are cheapest in whole batches, and a thousand docs would take minutes.
        self._is_feed = is_feed = stage == "ingest"
        self._per_turn = BATCH_SIZE if is_feed else _RECORDS_PER_TURN
        self._look_ahead = BATCH_SIZE if is_feed else _LOOK_AHEAD
        self._new: list[KafkaMessage] = []
        self._by_tenant: dict[str, list[KafkaMessage]] = defaultdict(list)
        self._postponed: set[str] = set()

    @property
    def waiting(self) -> list[KafkaMessage]:
        return [*self._new, *chain(*self._by_tenant.values())]

    @property
    def ready(self) -> int:
        """How many wait only for their turn, and not for an erasure."""
        free = self._by_tenant.keys() - self._postponed
        return len(self._new) + sum(len(self._by_tenant[each]) for each in free)

    @property
    def room(self) -> int:
        return self._look_ahead - self.ready

    def add(self, message: KafkaMessage) -> None:
        self._new.append(message)

    def store_some(self) -> list[AnyEvent]:
        """Gives each tenant a turn, and returns the dead letters to publish. It may be repeated."""
        consumer = self._consumer()
        if not self._by_tenant and len(self._new) <= self._per_turn:
            with skip_during_erasure():
                return self._store(consumer, [self._new])
        for message in consumer.with_tenants_from_keys(self._new):
            self._queue_for(message).append(message)
        self._new.clear()
        letters = self._take_turns(consumer)
        for tenant in [name for name, own in self._by_tenant.items() if not own]:
            del self._by_tenant[tenant]
        return letters

    def _queue_for(self, message: KafkaMessage) -> list[KafkaMessage]:
        """A tombstone may name no tenant, so a feed's record follows any that has the same key."""
        if self._is_feed and message.key:
            for queue in self._by_tenant.values():
                if any(each.key == message.key and each.topic is message.topic for each in queue):
                    return queue
        return self._by_tenant[message.tenant]

    def _take_turns(self, consumer: StageConsumer) -> list[AnyEvent]:
        if not self._postponed:
            with skip_during_erasure():
                return self._store(consumer, list(self._by_tenant.values()))
        letters, self._postponed = [], set(self._by_tenant)
        for tenant, own in self._by_tenant.items():
            with skip_during_erasure():
                letters += self._store(consumer, [own])
                self._postponed.remove(tenant)
        return letters

    def _store(
        self, consumer: StageConsumer, queues: Sequence[list[KafkaMessage]]
    ) -> list[AnyEvent]:
        turns = [message for each in queues for message in each[: self._per_turn]]
        letters = consumer.consume(self._stage, turns) if turns else []
        for each in queues:
            del each[: self._per_turn]
        return letters
