"""Removes from a conversation's events whatever a reviewer may not see."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from deskhand.domain.actions import Action, Brief, Call, Escalate, Reply
from deskhand.domain.audience import INTERNAL
from deskhand.domain.base import Model
from deskhand.domain.events import AnyEvent
from deskhand.domain.evidence import Evidence, Findings, Missing
from deskhand.domain.payloads import Context, Delivery, Interpretation, Verdict
from deskhand.domain.reviews import ReviewOutcome
from deskhand.domain.staff import Staff
from deskhand.domain.tickets import Ticket
from deskhand.store.database import Database
from deskhand.store.repositories.lookups import doc_audiences

WITHHELD = "[withheld]"

# These topics and the timers repeat other events, but lack the checks that say what to withhold.
_HIDDEN_TOPICS = frozenset({"actions.proposed", "reviews"})
_WITHOUT_SLOTS: dict[str, object] = {"question": None, "values": {}}


def redacted(events: Sequence[AnyEvent], staff: Staff, database: Database) -> list[AnyEvent]:
    findings = [
        each for event in events if isinstance(event.data, Context) for each in event.data.findings
    ]
    named = {id for each in findings for id in _sources_named(each)}
    docs = doc_audiences(database, staff.tenant, named) if named else {}
    restricted = _restricted_sources(findings, docs, staff)
    # Why a need was not met may quote the sources that failed to meet it.
    details = {detail for each in findings for detail in _details_about(each, restricted)}
    redactor = _Redactor(staff, restricted, _any_of(restricted | details))
    return [
        event.model_copy(update={"data": redactor.payload(event.data)})
        for event in events
        if not (
            event.topic.name in _HIDDEN_TOPICS or event.topic.timer or redactor.hides(event.data)
        )
    ]


def _sources_named(findings: Findings) -> Iterator[str]:
    yield from findings.retrieved
    yield from (each.source_id for each in findings.candidates)
    yield from (each.source_id for each in findings.suggestions)
    yield from (id for each in findings.conflicts for id in each.statements)


def _restricted_sources(
    findings: Sequence[Findings], docs: Mapping[str, Sequence[str]], staff: Staff
) -> set[str]:
    evidence = [each for found in findings for each in (*found.evidence, *found.suggestions)]
    restricted = {id for id, audiences in docs.items() if not staff.may_see(audiences)}
    restricted |= {each.source_id for each in evidence if not staff.may_see(each.audience)}
    return restricted | {
        each.source_id for each in evidence if not restricted.isdisjoint(each.inputs)
    }


def _details_about(findings: Findings, restricted: set[str]) -> Iterator[str]:
    needs = {each.need for each in findings.candidates if each.source_id in restricted}
    return (each.detail for each in findings.missing if each.need in needs and each.detail)


def _any_of(texts: Iterable[str]) -> re.Pattern[str] | None:
    longest_first = sorted(map(re.escape, texts), key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join(longest_first)})(?!\w)") if longest_first else None


@dataclass(frozen=True)
class _Redactor:
    staff: Staff
    restricted: set[str]
    restricted_text: re.Pattern[str] | None

    def hides(self, data: Model) -> bool:
        is_note = (
            (isinstance(data, Ticket) and data.private)
            or (isinstance(data, Interpretation) and data.role == "agent_note")
            or (isinstance(data, ReviewOutcome) and data.review.decision == "note")
        )
        return is_note and not self.staff.may_see([INTERNAL])

    def payload(self, data: Model) -> Model:
        if isinstance(data, Context):
            findings = tuple(map(self._findings, data.findings))
            similar = tuple(each for each in data.similar if self.staff.may_open(each.team))
            reading = self._interpretation(data.interpretation)
            return data.model_copy(
                update={"findings": findings, "similar": similar, "interpretation": reading}
            )
        if isinstance(data, Interpretation):
            return self._interpretation(data)
        if isinstance(data, Delivery) and not self.staff.may_see([INTERNAL]):
            data = data.model_copy(update={"response": None})
        if isinstance(data, Verdict | Delivery):
            return data.model_copy(update={"action": self._action(data.action)})
        return data

    def _interpretation(self, reading: Interpretation) -> Interpretation:
        """It carries the sources of an earlier reply along."""
        answer = reading.last_answer
        if answer is None or self.restricted.isdisjoint(answer.citations):
            return reading
        cited = tuple(id for id in answer.citations if id not in self.restricted)
        return reading.model_copy(
            update={"last_answer": answer.model_copy(update={"citations": cited})}
        )

    def _findings(self, findings: Findings) -> Findings:
        restricted = self.restricted
        shown = {
            "retrieved": tuple(id for id in findings.retrieved if id not in restricted),
            "evidence": tuple(
                self._evidence(each)
                for each in findings.evidence
                if each.source_id not in restricted
            ),
            "suggestions": tuple(
                each for each in findings.suggestions if each.source_id not in restricted
            ),
            "conflicts": tuple(
                each for each in findings.conflicts if restricted.isdisjoint(each.statements)
            ),
            "candidates": tuple(
                each.model_copy(update={"why": self._text(each.why)})
                for each in findings.candidates
                if each.source_id not in restricted
            ),
            "missing": tuple(map(self._missing, findings.missing)),
        }
        return findings.model_copy(update=shown)

    def _missing(self, missing: Missing) -> Missing:
        """Its options and choices come from the sources that its detail is about."""
        detail = self._text(missing.detail)
        if detail == missing.detail:
            return missing
        rows = {"options": (), "choices": (), "more": 0, "about": None, "unmatched": None}
        return missing.model_copy(update={"detail": detail, **rows})

    def _evidence(self, evidence: Evidence) -> Evidence:
        """A log line's text and a workflow's response were not written for customers."""
        if self.staff.may_see([INTERNAL]):
            return evidence
        if evidence.is_response:
            return evidence.model_copy(update={"values": {"value": WITHHELD}})
        return evidence.model_copy(update={"text": ""}) if evidence.kind == "log" else evidence

    def _action(self, action: Action) -> Action:
        checks = [
            each.model_copy(update={"reason": self._text(each.reason)}) for each in action.checks
        ]
        shown: dict[str, object] = {"checks": tuple(checks)}
        if isinstance(action, Escalate) and self.restricted:
            shown["brief"] = self._brief(action.brief)
        if hasattr(action, "citations"):
            shown["citations"] = tuple(id for id in action.citations if id not in self.restricted)
        if isinstance(action, Reply) and self.restricted:
            shown["sentences"] = ()
        if isinstance(action, Reply) and not self.restricted.isdisjoint(action.citations):
            shown |= _WITHOUT_SLOTS
        if isinstance(action, Call) and action.then:
            shown["then"] = self._action(action.then)
        # The reply quotes restricted text whose audience is unknown, so only an admin sees it.
        is_leak = any(each.check == "permitted" for each in checks) and not self.staff.is_at_least(
            "admin"
        )
        if is_leak and isinstance(action, Call) and action.then:
            shown["then"] = Reply(purpose=action.then.purpose, text=WITHHELD)
        if is_leak and isinstance(action, Reply):
            without_spans = tuple(each.model_copy(update={"span": None}) for each in checks)
            shown |= {"text": WITHHELD, "sentences": (), "checks": without_spans, **_WITHOUT_SLOTS}
        return action.model_copy(update=shown)

    def _brief(self, brief: Brief) -> Brief:
        suggestions = tuple(e for e in brief.suggestions if e.source_id not in self.restricted)
        shown = {"why": self._text(brief.why), "suggestions": suggestions}
        return brief.model_copy(update=shown | {"summary": None, "found": (), "missing": ()})

    def _text(self, text: str) -> str:
        return self.restricted_text.sub(WITHHELD, text) if self.restricted_text else text
