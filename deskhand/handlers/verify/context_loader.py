"""Gathers what an action is checked against, from sources that `decide` cannot write to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from deskhand.domain.actions import Action, Call, Reply
from deskhand.domain.models import OUT_OF_SCOPE
from deskhand.domain.payloads import Context
from deskhand.domain.ports import DocumentRepository, EventLookup, IntentModels, Job
from deskhand.domain.recorded_reads import TEAMS, VISIBLE
from deskhand.domain.reviews import Review
from deskhand.domain.tickets import Customer
from deskhand.handlers.llm_session import consult
from deskhand.handlers.verify.checks.context import CheckContext, CheckModels
from deskhand.inference.llm.assistant import Assistant
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class ActionsToCheck:
    """Actions that claim to follow from a context event about a message."""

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

    def settings(self, claims: Sequence[ActionsToCheck]) -> list[CheckContext]:
        contexts = stored_contexts(self.events, claims)
        tenants = {claim.job.event.tenant for claim in claims}
        learned = {each: sorted(self.models.teams(each)) for each in tenants}
        return [
            self._setting(claim, context, learned[claim.job.event.tenant])
            for claim, context in zip(claims, contexts, strict=True)
        ]

    def teams(self, tenant: str) -> frozenset[str]:
        return self.workspace.teams | self.models.teams(tenant)

    def intents(self, tenant: str) -> frozenset[str]:
        model = self.models.active(tenant).model
        written = self.workspace.playbooks.keys() - {DEFAULT_PLAYBOOK}
        return frozenset({OUT_OF_SCOPE, *written, *(model.intents if model else ())})

    def _setting(
        self, claim: ActionsToCheck, context: Context | None, learned: list[str]
    ) -> CheckContext:
        job, tenant = claim.job, claim.job.event.tenant
        sender = context.interpretation.customer if context else Customer()
        return CheckContext(
            tenant=tenant,
            workspace=self.workspace,
            conversation=job.conversation,
            context=context,
            siblings=claim.actions,
            teams=self.workspace.teams.union(job.notes.answer(TEAMS, (), lambda: learned)),
            intents=partial(self.intents, tenant),
            doc_versions=self._doc_versions(job, context, claim.actions),
            check_models=self.check_models,
            llm=consult(self.assistant, job, sender, context.profile if context else None),
            is_reviewed=isinstance(job.event.data, Review),
            notes=job.notes,
        )

    def _doc_versions(
        self, job: Job, context: Context | None, actions: Sequence[Action]
    ) -> dict[str, str]:
        cited = [id for each in actions if isinstance(each, Reply | Call) for id in each.citations]
        announcements = [each.then for each in actions if isinstance(each, Call) and each.then]
        cited += [id for each in announcements for id in each.citations if id not in cited]
        if context is None or not cited:
            return {}
        ask = partial(
            self.document_store.visible, job.event.tenant, context.profile.audiences, cited
        )
        return job.notes.answer(VISIBLE, tuple(cited), ask)


def stored_contexts(events: EventLookup, claims: Sequence[ActionsToCheck]) -> list[Context | None]:
    """A context counts only if it is about that very message: another's would unlock its data."""
    keys = [(claim.job.event.tenant, claim.context or "") for claim in claims]
    found = events.find([key for key in keys if key[1]])
    contexts: list[Context | None] = []
    for claim, key in zip(claims, keys, strict=True):
        event = found.get(key)
        data = event.data if event and event.key == claim.job.event.key else None
        is_own = isinstance(data, Context) and data.interpretation.message == claim.message
        contexts.append(data if is_own else None)
    return contexts
