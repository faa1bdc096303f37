"""Gives a dead letter another try."""

from collections.abc import Callable
from dataclasses import dataclass

from deskhand.domain.errors import InputError
from deskhand.domain.events import AnyEvent
from deskhand.domain.payloads import DeadLetter
from deskhand.domain.topics import TOPICS, Topic
from deskhand.handlers.intake.envelopes import RawMessage, tenant_named
from deskhand.streams.ingest import IngestStage
from deskhand.streams.kafka.messages import read_event
from deskhand.streams.processor import Processor
from deskhand.streams.publisher import EventPublisher


def is_editable(letter: AnyEvent) -> bool:
    """Only unreadable messages may be edited. Reviews may not, since they speak for a reviewer."""
    topic = TOPICS[letter.data.topic]
    return letter.causationid is None and topic.inbound and topic.name != "reviews"


@dataclass(frozen=True)
class DeadLetterRetrier:
    processor: Callable[[], Processor]
    publisher: EventPublisher
    ingestor: IngestStage

    def retry(self, letter: AnyEvent, edited: bytes | None = None) -> DeadLetter | None:
        """Returns the new dead letter if the stage fails again. Safe to repeat."""
        if edited is not None and not is_editable(letter):
            raise InputError("this message cannot be edited")
        if letter.causationid:
            return self._process_again(letter, letter.causationid)
        raw = letter.data.original_bytes if edited is None else edited
        topic = TOPICS[letter.data.topic]
        self._read_again(topic, _restricted_to(letter.tenant, topic, raw), letter.data.origin)
        return None

    def _process_again(self, letter: AnyEvent, cause: str) -> DeadLetter | None:
        processor, key = self.processor(), (letter.tenant, cause)
        event = processor.event_store.find([key])[key]
        outputs = processor.process_again(letter.data.stage, event, letter.id)
        self.publisher.publish(outputs)
        return next((each.data for each in outputs if isinstance(each.data, DeadLetter)), None)

    def _read_again(self, topic: Topic, raw: RawMessage, origin: str) -> None:
        if not topic.inbound:
            raise InputError(f"only Deskhand writes to {topic.name}, so this can only be dismissed")
        if topic.reader == "ingest":
            self.ingestor.apply(self.ingestor.read(topic, raw, origin))
        else:
            self.publisher.add([read_event(topic, raw, origin, self.processor().clock())])


def _restricted_to(tenant: str, topic: Topic, raw: bytes) -> RawMessage:
    """Pins the message to the dead letter's tenant, so that an edit cannot reach another."""
    if tenant_named(topic, RawMessage(raw)) not in (None, tenant):
        raise InputError(f"it must be a JSON object that belongs to the tenant {tenant}")
    return RawMessage(raw, headers={"tenant": tenant})
