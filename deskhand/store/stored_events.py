"""How events and conversations are laid out in their rows. The topics carry them whole."""

import base64
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from deskhand.domain import topics
from deskhand.domain.base import digest
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent, parse_event
from deskhand.domain.recorded_reads import SIMILAR, StageInputs
from deskhand.store.packing import Fields, compact_json, decompress, pack, parse_object, unpack

# The fields that queries read from `events.body` and `conversations.state`. No others are there.
_ACTION: Fields = {"action": {"id": None, "type": None}, "overridden": None}
_GRANTED_ACTION: Fields = {**_ACTION, "grant": {"why": None}}
_READABLE_DATA: dict[topics.Topic, Fields | None] = {
    topics.TICKETS: {"*": None},
    topics.REVIEWS: None,
    topics.OUTCOMES: None,
    topics.DEAD_LETTERS: None,
    topics.CONTEXTS: {
        "profile": {"customer_id": None, "record": {"values": None}},
        "similar": None,
    },
    topics.VERIFIED: _GRANTED_ACTION,
    topics.REVIEW: _GRANTED_ACTION,
    topics.BLOCKED: _ACTION,
    topics.DELIVERED: _ACTION,
}
_READABLE_STATE: Fields = {"drafts": {"*": {"held": None}}}
# Similar tickets stay readable, since an erasure may have to blank their ids.
_READABLE_WITNESS: Fields = {"similar": None}

# A context repeats its interpretation, and every event about an action repeats the proposal. So
# those two are bases, against which the events that they lead to are compressed. A base has no base
# of its own, and erasure and retention never remove an event without all that it led to.
BASES = (topics.INTENTS, topics.PROPOSED)
PASSING_BASE_ON = (topics.VERIFIED, topics.HELD_REPLIES)

# What a stage read for an event is its witness. It is packed with the first output on one of these
# topics, which repeats most of it. Only an event with no such output has it added to its own row.
WITNESS_CARRIERS = {
    topics.TICKETS: (topics.INTENTS,),
    topics.INTENTS: (topics.CONTEXTS,),
    topics.CONTEXTS: (topics.PROPOSED,),
    topics.PROPOSED: (topics.VERIFIED, topics.REVIEW, topics.BLOCKED),
}

# In the order in which the SQL function `stored_event` gives their columns.
_IN_COLUMNS = ("id", "tenant", "subject", "causationid", "time")
_FROM_THE_DOC = (
    "source_id",
    "version",
    "time",
    "authority",
    "audience",
    "title",
    "url",
    "language",
    "text",
)


class PackedEvent(NamedTuple):
    body: str
    packed: bytes
    quotations: dict[str, str]
    """JSON by its digest. The event refers to each by its position here."""


def pack_event(
    event: AnyEvent, base: bytes = b"", cause_witness: StageInputs | None = None
) -> PackedEvent:
    # The column `due_at` has the event's time, except for a timer.
    in_columns = set(_IN_COLUMNS) - ({"time"} if event.topic.timer else set())
    whole = parse_object(event.model_dump_json(exclude=in_columns))
    quotations: dict[str, str] = {}
    for evidence in filter(_is_shared, _evidence_in(whole)):
        quotation = compact_json({name: evidence.pop(name) for name in _FROM_THE_DOC})
        quotations[key := digest(quotation)] = quotation
        evidence["quotation"] = list(quotations).index(key)
    if cause_witness:
        whole["witness"] = _witness_fields(cause_witness)
    readable = {"data": _READABLE_DATA.get(event.topic, {}), "witness": _READABLE_WITNESS}
    return PackedEvent(*pack(whole, readable, base), quotations)


def unpack_event(stored: list[Any]) -> AnyEvent:
    """Takes what the SQL function `stored_event` returns."""
    whole = _event_fields(stored)
    whole.pop("witness", None)
    return parse_event(whole)


def unpack_with_cause_witness(stored: list[Any]) -> tuple[AnyEvent, StageInputs | None]:
    whole = _event_fields(stored)
    witness = whole.pop("witness", None)
    return parse_event(whole), _parse_witness(witness) if witness else None


def pack_witness(inputs: StageInputs) -> tuple[str, bytes]:
    return pack(_witness_fields(inputs), _READABLE_WITNESS)


def unpack_witness(stored: list[Any]) -> StageInputs | None:
    """Takes what the SQL function `stored_witness` returns."""
    return None if stored[0] is None else _parse_witness(unpack(*stored))


def pack_conversation(conversation: Conversation) -> tuple[str, bytes]:
    return pack(parse_object(conversation.model_dump_json()), _READABLE_STATE)


def unpack_conversation(stored: list[Any]) -> Conversation:
    """Takes what the SQL function `stored_state` returns."""
    return Conversation.model_validate(unpack(*stored))


def _event_fields(stored: list[Any]) -> dict[str, Any]:
    body, packed, quotations, packed_base, *columns = stored
    base = _base_text(packed_base) if packed_base else b""
    whole = dict(zip(_IN_COLUMNS, columns, strict=True)) | unpack(body, packed, base)
    for evidence in _evidence_in(whole):
        if "quotation" in evidence:
            evidence.update(quotations[evidence.pop("quotation")])
    return whole


# Most of a conversation's events share a base, and are read one after another.
@lru_cache(maxsize=4)
def _base_text(packed_base64: str) -> bytes:
    return decompress(base64.b64decode(packed_base64))


def _witness_fields(inputs: StageInputs) -> dict[str, Any]:
    whole = parse_object(inputs.model_dump_json(exclude_defaults=True))
    whole["similar"] = [each.pop("answer") for each in _similar_reads(whole)]
    return whole


def _parse_witness(whole: dict[str, Any]) -> StageInputs:
    for read, answer in zip(_similar_reads(whole), whole.pop("similar", ()), strict=False):
        read["answer"] = answer
    return StageInputs.model_validate(whole)


def _similar_reads(witness: dict[str, Any]) -> list[dict[str, Any]]:
    return [each for each in witness.get("notes", ()) if each["question"] == SIMILAR.name]


def _evidence_in(event: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if event["type"] == topics.CONTEXTS.event_type:
        for findings in event["data"]["findings"]:
            yield from findings.get("evidence", ())
            yield from findings.get("suggestions", ())


def _is_shared(evidence: dict[str, Any]) -> bool:
    """A customer's records, logs and own docs stay in the event, to be erased with it."""
    is_personal = any(name.startswith("customer:") for name in evidence["audience"])
    return evidence["kind"] == "doc" and not is_personal
