"""Gathers what an action is checked against, from sources that `decide` cannot write to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from deskhand.domain.actions import Action, Call, Reply
from deskhand.domain.events import AnyEvent
from deskhand.domain.models import OUT_OF_SCOPE
from deskhand.domain.payloads import Context, Proposal
from deskhand.domain.ports import DocumentRepository, EventKey, EventLookup, IntentModels, Job
from deskhand.domain.recorded_reads import TEAMS, VISIBLE
from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Customer
from deskhand.handlers.llm_session import open_session
from deskhand.handlers.verify.checks.context import CheckContext, CheckModels
from deskhand.inference.llm.assistant import Assistant
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class ActionsToCheck:
    """Actions that were proposed together, with the ids of their context event and message."""

    job: Job
    context: str | None
    message: str
    actions: Sequence[Action]


@dataclass(frozen=True)
class CheckContextLoader:
    workspace: Workspace
    events: EventLookup
    document_store: DocumentRepository
    models: IntentModels
    check_models: CheckModels
    assistant: Assistant

    def load(self, batches: Sequence[ActionsToCheck]) -> list[CheckContext]:
        keys = [(each.job.event.tenant, each.context) for each in batches if each.context]
        found = self.events.find(keys)
        tenants = {batch.job.event.tenant for batch in batches}
        learned = {each: sorted(self.models.teams(each)) for each in tenants}
        return [
            self._check_context(each, _context_in(found, each), learned[each.job.event.tenant])
            for each in batches
        ]

    def teams(self, tenant: str) -> frozenset[str]:
        return self.workspace.teams | self.models.teams(tenant)

    def intents(self, tenant: str) -> frozenset[str]:
        model = self.models.active(tenant).model
        written = self.workspace.playbooks.keys() - {DEFAULT_PLAYBOOK}
        return frozenset({OUT_OF_SCOPE, *written, *(model.intents if model else ())})

    def _check_context(
        self, batch: ActionsToCheck, context: Context | None, learned: list[str]
    ) -> CheckContext:
        job, tenant = batch.job, batch.job.event.tenant
        sender = context.interpretation.customer if context else Customer()
        return CheckContext(
            tenant=tenant,
            workspace=self.workspace,
            conversation=job.conversation,
            context=context,
            siblings=batch.actions,
            teams=self.workspace.teams.union(job.reads.read(TEAMS, (), lambda: learned)),
            doc_versions=self._doc_versions(job, context, batch.actions),
            check_models=self.check_models,
            llm=open_session(self.assistant, job, sender, context.profile if context else None),
            is_reviewed=isinstance(job.event.data, Review),
            reads=job.reads,
        )

    def _doc_versions(
        self, job: Job, context: Context | None, actions: Sequence[Action]
    ) -> dict[str, str]:
        cited = [id for each in actions if isinstance(each, Reply | Call) for id in each.citations]
        later = [each.then for each in actions if isinstance(each, Call) and each.then]
        if isinstance(proposal := job.event.data, Proposal) and proposal.fallback:
            later.append(proposal.fallback)
        cited += [id for each in later for id in each.citations if id not in cited]
        if context is None or not cited:
            return {}
        fetch = partial(
            self.document_store.visible, job.event.tenant, context.profile.audiences, cited
        )
        return job.reads.read(VISIBLE, tuple(cited), fetch)


def stored_context(events: EventLookup, batch: ActionsToCheck) -> Context | None:
    keys = [(batch.job.event.tenant, batch.context)] if batch.context else []
    return _context_in(events.find(keys), batch)


def _context_in(found: Mapping[EventKey, AnyEvent], batch: ActionsToCheck) -> Context | None:
    """A context counts only if it is about that very message: another's would unlock its data."""
    event = found.get((batch.job.event.tenant, batch.context or ""))
    data = event.data if event and event.key == batch.job.event.key else None
    is_own = isinstance(data, Context) and data.interpretation.message == batch.message
    return data if is_own else None
