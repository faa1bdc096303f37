"""Stores a batch of Kafka records, so that they can be acknowledged."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from deskhand.domain.base import storable
from deskhand.domain.errors import InputError, UnavailableError
from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import TICKETS
from deskhand.handlers.intake.envelopes import read_json
from deskhand.handlers.intake.events import dead_letter, unreadable_event
from deskhand.store.backlog import Inbox
from deskhand.streams.duplicates import without_id_clashes
from deskhand.streams.ingest import IngestStage
from deskhand.streams.kafka.messages import (
    KafkaMessage,
    is_our_own,
    read_event,
    with_send_time,
    with_tenants_from_keys,
)
from deskhand.streams.pipeline import CRASH_REASON, reason_for
from deskhand.streams.poison import isolate_poison
from deskhand.streams.processor import Processor


@dataclass(frozen=True)
class StageConsumer:
    processor: Processor
    ingestor: IngestStage
    inbox: Inbox

    def consume(self, stage: str, messages: Sequence[KafkaMessage]) -> list[AnyEvent]:
        """Puts events in the inbox, applies feeds, and returns the dead letters to publish.

        A batch that fails is taken again in halves. That is safe, as all of the work is idempotent.
        """
        messages = self.with_tenants_from_keys(messages)
        try:
            return self._consume(stage, messages)
        except UnavailableError:
            raise
        except Exception as error:
            if len(messages) == 1:
                return self._dead_letter(stage, messages[0], reason_for(error))
        half = len(messages) // 2
        return self.consume(stage, messages[:half]) + self.consume(stage, messages[half:])

    def with_tenants_from_keys(self, messages: Sequence[KafkaMessage]) -> Sequence[KafkaMessage]:
        return with_tenants_from_keys(messages, self.processor.event_store.known_tenants)

    def _consume(self, stage: str, messages: Sequence[KafkaMessage]) -> list[AnyEvent]:
        if stage != "ingest":
            self._add_to_inbox(messages)
            return []
        return isolate_poison(
            self.processor.crash_counter,
            stage,
            {message.origin: message for message in messages},
            together=lambda: self._ingest(messages),
            alone=lambda message: self._ingest([message]),
            give_up=lambda message: self._dead_letter(stage, message, CRASH_REASON),
        )

    def _ingest(self, messages: Sequence[KafkaMessage]) -> list[AnyEvent]:
        read = (self.ingestor.read(e.topic, e.raw, e.origin, e.sent_at) for e in messages)
        self.ingestor.apply([change for changes in read for change in changes])
        return []

    def _dead_letter(self, stage: str, message: KafkaMessage, reason: str) -> list[AnyEvent]:
        letter = dead_letter(message.topic, stage, reason, message.origin, message.value)
        event = unreadable_event(letter, self.processor.clock(), message.tenant)
        # If this dead letter is stored already, it has been published or the relay will do that.
        return self.processor.event_store.append([event])

    def _add_to_inbox(self, messages: Sequence[KafkaMessage]) -> None:
        read = [(event, each) for each in messages if (event := self._read(each))]
        # Publishing a file again, or our own event after a crash, is never a new message.
        sent = [
            (event, each.sent_at if event.topic is TICKETS and not is_our_own(each.raw) else None)
            for event, each in read
        ]
        events = without_id_clashes(self.processor.event_store, sent)
        timed = [with_send_time(event, each) for event, (_, each) in zip(events, read, strict=True)]
        self.inbox.add(timed, [each.partition for _, each in read])

    def _read(self, message: KafkaMessage) -> AnyEvent | None:
        try:
            return read_event(message.topic, message.raw, message.origin, self.processor.clock())
        except InputError:
            if (reference := _reference_in(message)) is None:
                raise
            event_store, (tenant, id, thread_id) = self.processor.event_store, reference
            stored = event_store.get(tenant, id)
            if stored and stored.topic is message.topic:
                return stored
            if event_store.is_erased(tenant, message.topic, id, thread_id):
                return None
            raise


def _reference_in(message: KafkaMessage) -> list[str] | None:
    """The tenant, id and thread of an event that was too large to carry its data."""
    with suppress(InputError):
        envelope = read_json(message.value)
        if "dataref" in envelope:
            return [storable(str(envelope.get(name))) for name in ("tenant", "id", "subject")]
    return None
