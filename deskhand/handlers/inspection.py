"""Gathers what an action is checked against, from sources that `decide` cannot write to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from deskhand.domain.actions import Action, Reply
from deskhand.domain.payloads import Context
from deskhand.domain.ports import EventLookup, IntentModels, Job, Library
from deskhand.domain.workspace import Workspace
from deskhand.handlers.checks import Setting


@dataclass(frozen=True)
class Claim:
    """Actions that claim to follow from a context event about a message."""

    job: Job
    context: str | None
    message: str
    actions: Sequence[Action]


@dataclass(frozen=True)
class Inspector:
    workspace: Workspace
    events: EventLookup
    library: Library
    models: IntentModels

    def settings(self, claims: Sequence[Claim]) -> list[Setting]:
        contexts = stored_contexts(self.events, claims)
        tenants = {claim.job.event.tenant for claim in claims}
        teams = {each: self.workspace.teams | self.models.teams(each) for each in tenants}
        return [
            Setting(
                self.workspace,
                claim.job.conversation,
                context,
                teams[claim.job.event.tenant],
                self._doc_versions(claim.job.event.tenant, context, claim.actions),
            )
            for claim, context in zip(claims, contexts, strict=True)
        ]

    def _doc_versions(
        self, tenant: str, context: Context | None, actions: Iterable[Action]
    ) -> dict[str, str]:
        cited = [id for each in actions if isinstance(each, Reply) for id in each.citations]
        if context is None or not cited:
            return {}
        return self.library.visible(tenant, context.profile.audiences, cited)


def stored_contexts(events: EventLookup, claims: Sequence[Claim]) -> list[Context | None]:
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
