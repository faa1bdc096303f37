"""Puts unanswered questions to the docs again when the docs change, so that gaps close."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

import numpy as np

from deskhand.context.answers.answerer import Answerer
from deskhand.context.docs import DocFinder
from deskhand.context.request import ContextRequest
from deskhand.context.search.tenant_index import IndexCache, TenantIndex
from deskhand.domain.base import digest
from deskhand.domain.events import AnyEvent
from deskhand.domain.evidence import Findings
from deskhand.domain.payloads import Context, Request
from deskhand.domain.ports import Calibrations
from deskhand.domain.util.clock import Clock
from deskhand.insights.projections import decode_vectors
from deskhand.store.database import Database
from deskhand.store.erasure_waits import skip_during_erasure
from deskhand.store.event_store import EventStore
from deskhand.store.queries import load_queries
from deskhand.workspace.playbooks import DocsNeed
from deskhand.workspace.settings import Workspace

_SQL = load_queries(__package__, "gaps")
_QUESTIONS_PER_RUN = 2_000
# A search costs as much as a ticket does, and live tickets come first.
_SEARCHES_PER_RUN = 30
# Unrelated texts have a cosine near 0, and a question and its answer mostly 0.4 or more.
_MIN_SIMILARITY = 0.25


class _Question(NamedTuple):
    tenant: str
    thread_id: str
    id: str
    asked_at: datetime
    checked_in: int | None
    answered_by: str | None
    vector: bytes


@dataclass(frozen=True)
class GapChecker:
    database: Database
    event_store: EventStore
    workspace: Workspace
    indexes: IndexCache
    answerer: Answerer
    calibrations: Calibrations
    translates: bool
    clock: Clock

    def check_next(self, tenant: str | None = None) -> None:
        """Checks some of the questions that are due, of one tenant or of all."""
        encoder = self.answerer.encoder.name
        wanted = {"tenant": tenant, "encoder": encoder, "limit": _QUESTIONS_PER_RUN}
        with self.database.as_service() as connection:
            due = [_Question(*row) for row in connection.execute(_SQL["to_check"], wanted)]
        for name, own in groupby(due, key=lambda each: each.tenant):
            with skip_during_erasure():
                self._check(name, list(own))

    def _check(self, tenant: str, questions: Sequence[_Question]) -> None:
        index = self.indexes.current(tenant)
        with self.database.as_tenant(tenant) as connection:
            times = connection.execute(_SQL["revision_times"], [tenant]).fetchall()
        affected = [each for each in questions if _may_have_changed(each, index, times)]
        postponed = set(affected[_SEARCHES_PER_RUN:])
        answers = {each: self._answering_doc(each, index) for each in affected[:_SEARCHES_PER_RUN]}
        rows = [
            each._asdict()
            | {"revision": index.version.docs, "doc": answers.get(each, each.answered_by)}
            for each in sorted(set(questions) - postponed)
        ]
        with self.database.as_tenant(tenant) as connection:
            connection.cursor().executemany(_SQL["save_check"], rows)

    def _answering_doc(self, question: _Question, index: TenantIndex) -> str | None:
        """Repeats the searches that failed, with the sender's rights and in the conversation."""
        tenant, settings = question.tenant, self.workspace.settings
        asked = _last_asked(self.event_store.thread(tenant, question.thread_id), question.id)
        if asked is None:
            return None
        context, request, findings = asked
        playbook = self.workspace.playbook(request.playbook)
        lacking = {each.need for each in findings.missing}
        team = playbook.team or settings.default_team
        again = ContextRequest.of(
            tenant, request, context.interpretation, context.profile, team, self.clock()
        )
        finder, found = self._finder(tenant, index), []
        for name, need in playbook.plan.items():
            if name in lacking and isinstance(need, DocsNeed):
                evidence = finder.fetch(name, need, again).evidence
                if need.required and not evidence:
                    return None
                found += evidence
        return found[0].source_id if found else None

    def _finder(self, tenant: str, index: TenantIndex) -> DocFinder:
        answerer = self.answerer
        if fitted := self.calibrations.current(tenant):
            answerer = replace(answerer, model=replace(answerer.model, **fitted.model_dump()))
        return DocFinder(index, answerer, self.workspace.settings.languages[0], self.translates)


def _last_asked(
    events: Sequence[AnyEvent], question_id: str
) -> tuple[Context, Request, Findings] | None:
    for event in reversed(events):
        if isinstance(context := event.data, Context) and context.interpretation.role == "request":
            requests = context.interpretation.requests
            for request, findings in zip(requests, context.findings, strict=False):
                if digest(request.text) == question_id:
                    return context, request, findings
    return None


def _may_have_changed(
    question: _Question, index: TenantIndex, times: Sequence[tuple[int, datetime]]
) -> bool:
    """Whether its answer has changed or gone, or a doc that it has not met is close to it."""
    seen = question.checked_in
    if seen is None:
        seen = max((revision for revision, at in times if at < question.asked_at), default=0)
    docs = index.index.docs
    if question.answered_by:
        return not any(e.id == question.answered_by and e.added_in <= seen for e in docs)
    if seen >= index.version.docs:
        return False
    [vector] = decode_vectors([question.vector])
    unmet = index.index.nearest(vector, np.array([each.added_in > seen for each in docs]))
    return any((each @ vector).max() >= _MIN_SIMILARITY for each in unmet)
