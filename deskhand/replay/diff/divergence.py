"""Finds the first stage at which two runs of a message differ, and says how."""

import json
from collections.abc import Iterator, Mapping

from deskhand.domain.actions import Action, Assign, Call, Classify, Reply
from deskhand.domain.base import Model, digest
from deskhand.domain.evidence import RELATED, Evidence
from deskhand.domain.payloads import Context, DeadLetter, Interpretation, Proposal, Verdict
from deskhand.replay.case import Case
from deskhand.streams.stage_factory import DECIDING_STAGES

_MAX_REASONS = 8
_MAX_VALUE_LENGTH = 160

Facts = Iterator[tuple[str, str]]


def first_divergence(before: Case, after: Case) -> tuple[str, list[str]]:
    for stage in DECIDING_STAGES:
        if reasons := list(_differing(_facts(before, stage), _facts(after, stage))):
            more = len(reasons) - _MAX_REASONS
            return stage, reasons[:_MAX_REASONS] + ([f"and {more} more"] if more > 0 else [])
    return DECIDING_STAGES[-1], []


def _differing(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[str]:
    for name in {**before, **after}:
        if (was := before.get(name)) != (now := after.get(name)):
            yield f"{name}: {_short(was)} → {_short(now)}"


def _short(value: str | None) -> str:
    if value is None:
        return "none"
    return value if len(value) <= _MAX_VALUE_LENGTH else value[: _MAX_VALUE_LENGTH - 1] + "…"


def _facts(case: Case, stage: str) -> dict[str, str]:
    """Only what the next stage depends on. A score that moves without effect is left out."""
    outputs = (event for step in case.steps if step.stage == stage for event in step.outputs)
    return dict(fact for event in outputs for fact in _facts_of(event.data))


def _facts_of(data: Model) -> Facts:
    match data:
        case Interpretation():
            yield from _interpretation_facts(data)
        case Context():
            yield from _context_facts(data)
        case Proposal():
            yield from ((f"the proposed {each.type}", _summary(each)) for each in data.actions)
        case Verdict(action=action, grant=grant):
            why = "; ".join(each.reason for each in action.checks) or (grant.why if grant else "")
            status = f"{action.status} ({why})" if why else action.status
            yield f"the {action.type}'s verdict", status
        case DeadLetter():
            yield "failure", data.reason


def _interpretation_facts(reading: Interpretation) -> Facts:
    yield "role", reading.role
    intents = (e.intent + ("" if e.confident else " (unsure)") for e in reading.requests)
    yield "intent", ", ".join(intents)
    if team := reading.requests[0].team:
        yield "the team that history suggests", team
    yield from ((f"the field {name}", ", ".join(each)) for name, each in reading.fields.items())
    yield from ((name, _plain(value)) for name, value in reading.signals.model_dump().items())


def _context_facts(context: Context) -> Facts:
    yield "the sender's rights", ", ".join(sorted(context.profile.audiences))
    for findings in context.findings:
        for each in findings.evidence:
            if not each.need.endswith(RELATED):
                yield from _evidence_facts(each)
        yield from ((f"missing {e.need}", e.detail or e.cause) for e in findings.missing)


def _evidence_facts(evidence: Evidence) -> Facts:
    if evidence.kind == "fact":
        yield from ((f"the fact {evidence.need}", _plain(v)) for v in evidence.values.values())
    elif evidence.kind == "doc":
        stated = {name: value for name, value in evidence.values.items() if name != "passage"}
        yield f"{evidence.need}, from {evidence.source_id}", _plain(stated or evidence.text)
    else:
        yield f"{evidence.need}, {evidence.source_id}", _plain(evidence.values)


def _summary(action: Action) -> str:
    match action:
        case Classify():
            return action.intent
        case Assign():
            due = f"{action.deadline:%d %b %H:%M}"
            return f"{action.team} ({action.reason}), {action.priority}, by {due}"
        case Reply():
            return f"{action.purpose} (wording {digest(action.text, action.citations)[:6]})"
        case Call():
            return f"{action.workflow} {_plain(action.arguments)}"
    return f"{action.reason}: {action.brief.why}"


def _plain(value: object) -> str:
    if isinstance(value, str):
        return " ".join(value.split())
    return json.dumps(value, ensure_ascii=False, sort_keys=True)
