"""Matches a Kafka tombstone to the one doc or record that its key stands for."""

import json
import re

from deskhand.domain.base import digest, storable
from deskhand.domain.errors import InputError
from deskhand.domain.feeds import DOC, SourceChange
from deskhand.domain.topics import DOCS
from deskhand.handlers.intake.columns import key_of
from deskhand.handlers.intake.skipped_rows import quoted
from deskhand.ingestion.readers.docs.metadata import ALIASES as DOC_ALIASES
from deskhand.ingestion.readers.records import id_names
from deskhand.ingestion.topic_messages import Deletion, Tombstone
from deskhand.store.repositories.message_keys import KeyMatch, MessageKeys

_KIND_AND_ID = re.compile(r"([a-z][a-z0-9_]*)[:/](.+)")


def deletions_for(tombstone: Tombstone, keys: MessageKeys) -> list[Deletion]:
    """Deletes what arrived with the same Kafka key, or else what has the id in the key.

    Deleted things count as candidates. Debezium follows each deletion with a tombstone, which
    must not fall on another kind's or tenant's row with the same id.
    """
    is_doc = tombstone.topic is DOCS
    found = keys.candidates(tombstone.key_hash, _possible_ids(tombstone), docs=is_doc)
    found = [each for each in found if tombstone.tenant in (None, each.tenant)]
    matched = [each for each in found if each.came_with_key]
    matched = matched or [each for each in found if _is_named(each, tombstone)]
    if len(matched) == 1:
        [(tenant, kind, id, _, _)] = matched
        return [Deletion(tenant, SourceChange(kind, id, deleted_by=digest(tombstone.origin)))]
    if matched and not any(each.exists for each in matched):
        return []
    raise InputError(_why_unmatched(tombstone, matched))


def _key_fields(tombstone: Tombstone) -> dict[str, str]:
    key = storable(tombstone.key if isinstance(tombstone.key, dict) else {"id": tombstone.key})
    return {key_of(name): str(value).strip() for name, value in key.items()}


def _possible_ids(tombstone: Tombstone) -> set[str]:
    values = set(_key_fields(tombstone).values())
    return values | {match[2] for match in map(_KIND_AND_ID.fullmatch, values) if match}


def _is_named(candidate: KeyMatch, tombstone: Tombstone) -> bool:
    fields, kind = _key_fields(tombstone), candidate.kind
    names = DOC_ALIASES["id"] if kind == DOC else id_names(kind)
    id = next((fields[key] for key in map(key_of, names.split()) if key in fields), None)
    if kind == DOC:
        return id == candidate.id
    spellings = (candidate.id, f"{kind}:{candidate.id}", f"{kind}/{candidate.id}")
    return id in spellings and fields.get("kind", kind) == kind


def _why_unmatched(tombstone: Tombstone, matched: list[KeyMatch]) -> str:
    key = tombstone.key if isinstance(tombstone.key, str) else json.dumps(tombstone.key)
    noun, kind = ("doc", "") if tombstone.topic is DOCS else ("record", '"kind": …, ')
    # One tenant's admin may see the dead letter, so it counts the matches and names none.
    matches = f"{len(matched)} {noun}s" if matched else f"no {noun}"
    return (
        f"the key {quoted(key)} of this tombstone fits {matches}, so nothing was deleted; "
        f'send {{"tenant": …, {kind}"id": …, "deleted": true}} instead'
    )
