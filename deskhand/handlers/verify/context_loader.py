"""Gathers what an action is checked against, from sources that `decide` cannot write to."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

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
from deskhand.inference.parallel import parallel_map
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace

_Reader = tuple[str, frozenset[str]]
"""A tenant, and a sender's audiences there."""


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
        contexts = [_context_in(found, each) for each in batches]
        versions = self._doc_versions(batches, contexts)
        return [
            self._check_context(batch, context, learned[batch.job.event.tenant], cited)
            for batch, context, cited in zip(batches, contexts, versions, strict=True)
        ]

    def teams(self, tenant: str) -> frozenset[str]:
        return self.workspace.teams | self.models.teams(tenant)

    def intents(self, tenant: str) -> frozenset[str]:
        model = self.models.active(tenant).model
        written = self.workspace.playbooks.keys() - {DEFAULT_PLAYBOOK}
        return frozenset({OUT_OF_SCOPE, *written, *(model.intents if model else ())})

    def _check_context(
        self,
        batch: ActionsToCheck,
        context: Context | None,
        learned: list[str],
        doc_versions: dict[str, str],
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
            doc_versions=doc_versions,
            check_models=self.check_models,
            llm=open_session(self.assistant, job, sender, context.profile if context else None),
            is_reviewed=isinstance(job.event.data, Review),
            reads=job.reads,
        )

    def _doc_versions(
        self, batches: Sequence[ActionsToCheck], contexts: Sequence[Context | None]
    ) -> list[dict[str, str]]:
        """For each, the cited docs that its sender may see. Equal audiences share one query."""
        wanted: dict[_Reader, set[str]] = defaultdict(set)
        citing: list[tuple[Job, _Reader, tuple[str, ...]]] = []
        for batch, context in zip(batches, contexts, strict=True):
            audiences = context.profile.audiences if context else frozenset()
            reader, cited = (batch.job.event.tenant, audiences), _cited(batch) if context else ()
            wanted[reader].update(cited)
            citing.append((batch.job, reader, cited))

        @cache
        def visible(reader: _Reader) -> Mapping[str, str]:
            return self.document_store.visible(*reader, wanted[reader])

        def versions(reader: _Reader, cited: Sequence[str]) -> dict[str, str]:
            return {id: visible(reader)[id] for id in cited if id in visible(reader)}

        def recorded(job: Job, reader: _Reader, cited: tuple[str, ...]) -> dict[str, str]:
            return job.reads.read(VISIBLE, cited, partial(versions, reader, cited)) if cited else {}

        # Each verified customer has audiences of their own, so their queries go side by side.
        if len(wanted) > 1:
            return parallel_map(lambda each: recorded(*each), citing)
        return [recorded(*each) for each in citing]


def _cited(batch: ActionsToCheck) -> tuple[str, ...]:
    """By the actions, and by the replies that may follow them or take their place."""
    actions = batch.actions
    cited = [id for each in actions if isinstance(each, Reply | Call) for id in each.citations]
    later = [each.then for each in actions if isinstance(each, Call) and each.then]
    if isinstance(proposal := batch.job.event.data, Proposal) and proposal.fallback:
        later.append(proposal.fallback)
    return (*cited, *(id for each in later for id in each.citations if id not in cited))


def stored_context(events: EventLookup, batch: ActionsToCheck) -> Context | None:
    keys = [(batch.job.event.tenant, batch.context)] if batch.context else []
    return _context_in(events.find(keys), batch)


def _context_in(found: Mapping[EventKey, AnyEvent], batch: ActionsToCheck) -> Context | None:
    """A context counts only if it is about that very message: another's would unlock its data."""
    event = found.get((batch.job.event.tenant, batch.context or ""))
    data = event.data if event and event.key == batch.job.event.key else None
    is_own = isinstance(data, Context) and data.interpretation.message == batch.message
    return data if is_own else None
