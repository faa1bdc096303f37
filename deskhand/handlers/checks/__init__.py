"""The verifier's checks. Each yields what is wrong with an action, if anything is."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from deskhand.domain.actions import Action, Failure
from deskhand.domain.conversation import Conversation
from deskhand.domain.evidence import Evidence
from deskhand.domain.payloads import Context
from deskhand.domain.workspace import Workspace

log = logging.getLogger(__name__)

Span = tuple[int, int]
Fault = tuple[str, Span | None]
"""A reason, and the words at fault if there are any."""


@dataclass(frozen=True)
class Setting:
    """What an action is checked against. None of it comes from `decide`."""

    workspace: Workspace
    conversation: Conversation
    context: Context | None
    """As `assemble` stored it."""
    teams: frozenset[str]
    doc_versions: Mapping[str, str]
    """The current version of each cited doc that the database lets the recipient see."""

    @cached_property
    def evidence(self) -> list[Evidence]:
        if self.context is None:
            return []
        found = [each for findings in self.context.findings for each in findings.evidence]
        return [*found, *filter(None, [self.context.profile.record])]

    def cited(self, ids: Iterable[str]) -> list[Evidence]:
        wanted = set(ids)
        return [each for each in self.evidence if each.source_id in wanted]


Check = Callable[[Action, Setting], Iterable[Fault]]


def run_checks(checks: Mapping[str, Check], action: Action, setting: Setting) -> list[Failure]:
    failures = []
    for name, check in checks.items():
        try:
            faults = list(check(action, setting))
        except Exception as error:
            log.error("The check %s crashed with %s.", name, type(error).__name__)
            faults = [(f"the check crashed with {type(error).__name__}", None)]
        failures += [Failure(check=name, reason=reason, span=span) for reason, span in faults[:10]]
    return failures
