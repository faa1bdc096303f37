"""The CloudEvents envelope around every payload."""

import json
import uuid
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import Field, SerializeAsAny

from deskhand.domain.base import Identifier, Instant, Model, Tenant
from deskhand.domain.errors import InputError
from deskhand.domain.payloads import About, Context, Delivery, HeldReply
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import TOPICS, Topic, topic_for

SCHEMA_VERSION = 1

_NAMESPACE = uuid.UUID("5b1d7c2e-6f43-4c0b-9a57-d35c4a9d0e11")
_BY_TYPE = {topic.event_type: topic for topic in TOPICS.values()}

Payload = TypeVar("Payload", bound=Model, covariant=True)


class Event(Model, Generic[Payload]):
    """A CloudEvents 1.0 event in structured JSON mode."""

    specversion: Literal["1.0"] = "1.0"
    id: Identifier = Field(description="Derived from the cause, so a repeat has the same id.")
    source: Identifier
    type: str
    subject: Identifier = Field(description="The conversation that it belongs to.")
    time: Instant
    datacontenttype: Literal["application/json"] = "application/json"
    schemaversion: Literal[1] = 1
    tenant: Tenant
    causationid: Identifier | None = None
    data: SerializeAsAny[Payload]

    @property
    def topic(self) -> Topic:
        return _BY_TYPE[self.type]

    @property
    def key(self) -> tuple[str, str]:
        return self.tenant, self.subject

    @property
    def needs_handling(self) -> bool:
        """Whether a stage is given it. Of what is delivered, only a reply can teach anything."""
        if isinstance(self.data, Delivery):
            return self.data.action.type == "reply"
        return self.topic.reader is not None

    def to_json(self) -> str:
        # CloudEvents has no null attributes: one without a value is left out.
        return self.model_dump_json(exclude=None if self.causationid else {"causationid"})


AnyEvent = Event[Any]


def derive_id(*parts: object) -> str:
    return str(uuid.uuid5(_NAMESPACE, json.dumps(parts, default=str)))


def new_event(
    data: Model,
    *,
    id: str,
    key: tuple[str, str],
    stage: str,
    time: datetime,
    cause: str | None = None,
) -> AnyEvent:
    return Event(
        id=id,
        source=f"deskhand/{stage}",
        type=topic_for(data).event_type,
        tenant=key[0],
        subject=key[1],
        time=time,
        causationid=cause,
        data=data,
    )


def caused_by(
    cause: AnyEvent, stage: str, outputs: Sequence[Model], time: datetime
) -> list[AnyEvent]:
    return [
        new_event(
            data,
            id=derive_id(cause.id, stage, position),
            key=cause.key,
            stage=stage,
            time=time,
            cause=cause.id,
        )
        for position, data in enumerate(outputs)
    ]


def check_version(envelope: dict[str, Any]) -> None:
    version = envelope.get("schemaversion", SCHEMA_VERSION)
    if str(version) != str(SCHEMA_VERSION):
        raise InputError(
            f"unknown schema version {str(version)[:20]}; this release reads {SCHEMA_VERSION}"
        )


def parse_event(envelope: dict[str, Any]) -> AnyEvent:
    check_version(envelope)
    topic = _BY_TYPE.get(str(envelope.get("type")))
    if topic is None:
        raise InputError("the event's `type` is not one of Deskhand's")
    data = topic.payload.model_validate(envelope.get("data"))
    return Event.model_validate({**envelope, "schemaversion": SCHEMA_VERSION, "data": data})


def about(event: AnyEvent) -> dict[str, str] | None:
    match event.data:
        case Ticket(id=id):
            return {"ticket_id": id, "thread_id": event.subject, "message": event.id}
        case Context(interpretation=named) | HeldReply(verdict=named) | (About() as named):
            return named.about
    return None
