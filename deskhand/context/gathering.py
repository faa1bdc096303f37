"""Plans what a request needs, fetches only that, and combines it into findings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from deskhand.context.budget import pack
from deskhand.context.derivation import Derivation
from deskhand.context.docs import DocFinder
from deskhand.context.logs import fetch_logs
from deskhand.context.records import RecordFinder
from deskhand.context.references.mentions import MentionFinder
from deskhand.context.references.rows import RowPicker
from deskhand.context.request import ContextRequest, FetchResult
from deskhand.context.slot_proposals import Propose
from deskhand.context.slots import SlotFiller
from deskhand.context.template_scope import build_scope
from deskhand.domain.evidence import MAX_SUGGESTIONS, Findings, Missing, PlannedNeed, Profile
from deskhand.domain.moves import CONFIRMATION
from deskhand.domain.payloads import Interpretation, Request
from deskhand.workspace.playbooks import (
    DocsNeed,
    LogsNeed,
    Need,
    Playbook,
    RecordsNeed,
    answers_ticket,
)
from deskhand.workspace.settings import Workspace

_TOP_RANKS = 5
_OTHER_VALUES = "the yes names something that the summary does not"

Rewrite = Callable[[str], str | None]


@dataclass(frozen=True)
class Gatherer:
    tenant: str
    workspace: Workspace
    docs: DocFinder
    records: RecordFinder
    mentions: MentionFinder
    propose: Propose | None

    def start(
        self,
        request: Request,
        interpretation: Interpretation,
        profile: Profile,
        now: datetime,
        rewrite: Rewrite,
    ) -> Callable[[], Findings]:
        """Starts the live calls and announces the searches. The function returned does the rest."""
        playbook = self.workspace.playbook(request.playbook)
        team = playbook.team or self.workspace.settings.default_team
        context_request = ContextRequest.of(
            self.tenant, request, interpretation, profile, team, now
        )
        if request.move == "hypothetical" and not request.runner_up:
            about = self.workspace.playbook(request.intent).description
            context_request = replace(context_request, general_question=about)
        derived = playbook.derived
        fetches = [
            self._start(name, need, context_request, rewrite)
            for name, need in playbook.plan.items()
            if name not in derived
        ]

        def finish() -> Findings:
            results = [fetch() for fetch in fetches]
            fetched = self._combined(request, results)
            scope = build_scope(playbook, fetched, request, interpretation, profile, now)
            findings = self._derived(playbook, fetched, scope, context_request)
            if self._agrees_to_something_else(playbook, fetched, scope, context_request, findings):
                doubt = Missing(need=CONFIRMATION, cause="ambiguous", detail=_OTHER_VALUES)
                findings = findings.model_copy(update={"missing": (*findings.missing, doubt)})
            supporting = [each for result in results for each in result.supporting]
            return pack(findings, supporting, self.workspace.settings.context.budget)

        return finish

    def _derived(
        self, playbook: Playbook, fetched: Findings, scope: dict[str, Any], request: ContextRequest
    ) -> Findings:
        slots = SlotFiller(playbook, self.workspace.settings, request, self.mentions, self.propose)
        shared = partial(self.records.fetch_shared, request=request)
        return Derivation(playbook, fetched, scope, request.profile, slots, shared).findings()

    def _agrees_to_something_else(
        self,
        playbook: Playbook,
        fetched: Findings,
        scope: dict[str, Any],
        request: ContextRequest,
        findings: Findings,
    ) -> bool:
        """ "Yes, the black one" is no yes to a blue one, however much it sounds like a yes."""
        *earlier, last = request.utterances
        if not (playbook.slots and last.move == "agree" and last.answers and last.answers.confirms):
            return False
        as_correction = (*earlier, last.model_copy(update={"move": "value"}))
        other = self._derived(playbook, fetched, scope, replace(request, utterances=as_correction))
        return other.evidence != findings.evidence

    def _start(
        self, name: str, need: Need, context_request: ContextRequest, rewrite: Rewrite
    ) -> Callable[[], FetchResult]:
        if isinstance(need, RecordsNeed):
            picker = RowPicker(self.mentions, self.workspace.settings.products)
            return self.records.start(name, need, context_request, picker)
        if isinstance(need, DocsNeed):
            fetch = self.docs.start(name, need, context_request)
            return lambda: self._retried_with_rewrite(fetch(), name, need, context_request, rewrite)
        return lambda: fetch_logs(name, need, context_request, self.records, self.docs)

    def _retried_with_rewrite(
        self,
        result: FetchResult,
        name: str,
        need: DocsNeed,
        context_request: ContextRequest,
        rewrite: Rewrite,
    ) -> FetchResult:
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
        plan = self.workspace.playbook(request.playbook).plan
        # What the customer's own words found comes before what the playbook looked up.
        ordered = sorted(results, key=lambda result: not answers_ticket(plan[result.need]))
        suggested = [each for result in ordered for each in result.suggestions]
        return Findings(
            playbook=self.workspace.playbook_name(request.playbook),
            plan=tuple(self._planned(name, need) for name, need in plan.items()),
            retrieved=tuple(next((result.retrieved for result in results if result.retrieved), ())),
            evidence=tuple(each for result in results for each in result.evidence),
            missing=tuple(result.missing for result in results if result.missing),
            conflicts=tuple(each for result in results for each in result.conflicts),
            candidates=tuple(each for result in results for each in result.candidates),
            suggestions=tuple(suggested[:MAX_SUGGESTIONS]),
            inferred=tuple(result.need for result in results if result.is_inferred),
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
