"""Plans what a request needs, fetches only that, and combines it into findings."""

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
from deskhand.domain.evidence import MAX_SUGGESTIONS, Findings, PlannedNeed, Profile
from deskhand.domain.payloads import Interpretation, Request
from deskhand.workspace.playbooks import DocsNeed, LogsNeed, Need, RecordsNeed, answers_ticket
from deskhand.workspace.settings import Workspace

_TOP_RANKS = 5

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
        interpretation: Interpretation,
        profile: Profile,
        now: datetime,
        rewrite: Rewrite,
    ) -> Callable[[], Findings]:
        """Sets the live calls going. The function returned does the rest while they run."""
        playbook = self.workspace.playbook(request.intent)
        team = playbook.team or self.workspace.settings.default_team
        context_request = ContextRequest.of(
            self.tenant, request.text, interpretation, profile, team, now
        )
        fetches = [
            self._start(name, need, context_request, rewrite)
            for name, need in playbook.plan.items()
        ]

        def finish() -> Findings:
            results = [fetch() for fetch in fetches]
            findings = self._combined(request, results)
            scope = build_scope(playbook, findings, interpretation, profile, now)
            facts, unknown = compute_facts(playbook, scope, findings.evidence, profile)
            found = {
                "evidence": (*findings.evidence, *facts),
                "missing": (*findings.missing, *unknown),
            }
            supporting = [each for result in results for each in result.supporting]
            budget = self.workspace.settings.context.budget
            return pack(findings.model_copy(update=found), supporting, budget)

        return finish

    def _start(
        self, name: str, need: Need, context_request: ContextRequest, rewrite: Rewrite
    ) -> Callable[[], FetchResult]:
        if isinstance(need, RecordsNeed):
            return self.records.start(name, need, context_request)
        if isinstance(need, DocsNeed):
            return lambda: self._search(name, need, context_request, rewrite)
        return lambda: fetch_logs(name, need, context_request, self.records, self.docs)

    def _search(
        self, name: str, need: DocsNeed, context_request: ContextRequest, rewrite: Rewrite
    ) -> FetchResult:
        result = self.docs.fetch(name, need, context_request)
        is_unanswered = (
            answers_ticket(need) and result.missing and result.missing.cause == "not_found"
        )
        if is_unanswered and result.retrieved and (query := rewrite(context_request.text)):
            again = self.docs.fetch(name, need, replace(context_request, text=query))
            # A rewrite can drift into another question, so it only gets to choose among the docs
            # that the customer's own words found.
            # In another language those words may find nothing, and a person reads the translation.
            for doc in again.evidence:
                if (
                    doc.source_id in result.retrieved[:_TOP_RANKS]
                    or doc.language != context_request.language
                ):
                    return again
        return result

    def _combined(self, request: Request, results: Sequence[FetchResult]) -> Findings:
        plan = self.workspace.playbook(request.intent).plan
        # What the customer's own words found comes before what the playbook looked up.
        ordered = sorted(results, key=lambda result: not answers_ticket(plan[result.need]))
        suggested = [each for result in ordered for each in result.suggestions]
        return Findings(
            playbook=self.workspace.playbook_name(request.intent),
            plan=tuple(self._planned(name, need) for name, need in plan.items()),
            retrieved=tuple(next((result.retrieved for result in results if result.retrieved), ())),
            evidence=tuple(each for result in results for each in result.evidence),
            missing=tuple(result.missing for result in results if result.missing),
            conflicts=tuple(each for result in results for each in result.conflicts),
            candidates=tuple(each for result in results for each in result.candidates),
            suggestions=tuple(suggested[:MAX_SUGGESTIONS]),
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
