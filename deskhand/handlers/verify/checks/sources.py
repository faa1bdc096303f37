"""Checks that an action's sources exist and are current."""

from collections.abc import Iterator

from deskhand.domain.actions import Action, Call, Reply
from deskhand.handlers.verify.checks import CheckContext, Fault


def citations(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Reply | Call):
        return
    known = {each.source_id for each in setting.evidence}
    for id in action.citations:
        if id not in known:
            yield f"it cites {id}, which is not in the evidence", None


def current(action: Action, setting: CheckContext) -> Iterator[Fault]:
    if not isinstance(action, Reply | Call):
        return
    docs = {e.source_id: e.version for e in setting.cited(action.citations) if e.kind == "doc"}
    for id, version in docs.items():
        if setting.doc_versions.get(id) != version:
            yield f"{id} has changed, was removed, or is closed to the recipient", None
