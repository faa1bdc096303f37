"""Plans what a request needs, fetches only that, and refines it into findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from deskhand.context.budget import pack
from deskhand.context.docs import DocFinder
from deskhand.context.facts import compute_facts
from deskhand.context.logs import fetch_logs
from deskhand.context.records import RecordFinder
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.context.template_scope import build_scope
from deskhand.domain.evidence import Findings, PlannedNeed, Profile
from deskhand.domain.payloads import Interpretation, Request
from deskhand.workspace.playbooks import DocsNeed, LogsNeed, Need, RecordsNeed, answers_ticket
from deskhand.workspace.settings import Workspace

_NEAR_THE_TOP = 5

Rewrite = Callable[[str], str | None]


@dataclass(frozen=True)
class Gatherer:
    tenant: str
    workspace: Workspace
    docs: DocFinder
    records: RecordFinder

    def start(
        self,
        request: Request,
        reading: Interpretation,
        profile: Profile,
        now: datetime,
        rewrite: Rewrite,
    ) -> Callable[[], Findings]:
        """Sets the live calls going. The function returned does the rest while they run."""
        playbook = self.workspace.playbook(request.intent)
        team = playbook.team or self.workspace.settings.default_team
        inquiry = ContextRequest.of(self.tenant, request.text, reading, profile, team, now)
        fetches = [
            self._start(name, need, inquiry, rewrite) for name, need in playbook.plan.items()
        ]

        def finish() -> Findings:
            hauls = [fetch() for fetch in fetches]
            findings = self._combined(request, hauls)
            scope = build_scope(playbook, findings, reading, profile, now)
            facts, unknown = compute_facts(playbook, scope, findings.evidence, profile)
            found = {
                "evidence": (*findings.evidence, *facts),
                "missing": (*findings.missing, *unknown),
            }
            supporting = [each for haul in hauls for each in haul.supporting]
            budget = self.workspace.settings.context.budget
            return pack(findings.model_copy(update=found), supporting, budget)

        return finish

    def _start(
        self, name: str, need: Need, inquiry: ContextRequest, rewrite: Rewrite
    ) -> Callable[[], FetchResult]:
        if isinstance(need, RecordsNeed):
            return self.records.start(name, need, inquiry)
        if isinstance(need, DocsNeed):
            return lambda: self._search(name, need, inquiry, rewrite)
        return lambda: fetch_logs(name, need, inquiry, self.records, self.docs)

    def _search(
        self, name: str, need: DocsNeed, inquiry: ContextRequest, rewrite: Rewrite
    ) -> FetchResult:
        haul = self.docs.fetch(name, need, inquiry)
        is_unanswered = answers_ticket(need) and haul.missing and haul.missing.cause == "not_found"
        if is_unanswered and haul.retrieved and (query := rewrite(inquiry.text)):
            again = self.docs.fetch(name, need, replace(inquiry, text=query))
            # A rewrite can drift into another question, so it only gets to choose among the docs
            # that the customer's own words found.
            # In another language those words may find nothing, and a person reads the translation.
            for doc in again.evidence:
                if (
                    doc.source_id in haul.retrieved[:_NEAR_THE_TOP]
                    or doc.language != inquiry.language
                ):
                    return again
        return haul

    def _combined(self, request: Request, hauls: Sequence[FetchResult]) -> Findings:
        plan = self.workspace.playbook(request.intent).plan
        return Findings(
            playbook=self.workspace.playbook_name(request.intent),
            plan=tuple(self._planned(name, need) for name, need in plan.items()),
            retrieved=tuple(next((haul.retrieved for haul in hauls if haul.retrieved), ())),
            evidence=tuple(each for haul in hauls for each in haul.evidence),
            missing=tuple(haul.missing for haul in hauls if haul.missing),
            conflicts=tuple(each for haul in hauls for each in haul.conflicts),
            candidates=tuple(each for haul in hauls for each in haul.candidates),
        )

    def _planned(self, name: str, need: Need) -> PlannedNeed:
        source: str = need.source
        if isinstance(need, RecordsNeed):
            live = self.records.live.get(need.kind or name)
            source = (
                f"{'live' if live and live.serves(self.tenant) else 'imported'} {need.kind or name}"
            )
        age = need.within if isinstance(need, LogsNeed) else need.max_age
        seconds = None if age is None else age.total_seconds()
        return PlannedNeed(
            need=name, source=source, required=need.required, max_age_seconds=seconds
        )
