"""The verifier's checks. Each yields what is wrong with an action, if anything is."""

import logging
from collections.abc import Callable, Iterable, Mapping

from deskhand.domain.actions import Action, Failure
from deskhand.domain.errors import UnavailableError
from deskhand.handlers.verify.checks.context import CheckContext
from deskhand.text.spans import Span

__all__ = ["Check", "CheckContext", "Fault", "run_checks"]

_FAULTS_PER_CHECK = 10

Fault = tuple[str, Span | None]
"""A reason, and the words at fault if there are any."""
Check = Callable[[Action, CheckContext], Iterable[Fault]]

log = logging.getLogger(__name__)


def run_checks(checks: Mapping[str, Check], action: Action, setting: CheckContext) -> list[Failure]:
    failures = []
    for name, check in checks.items():
        try:
            found = [
                Failure(check=name, reason=why, span=span) for why, span in check(action, setting)
            ]
        except Exception as error:
            cause = str(error) if isinstance(error, UnavailableError) else type(error).__name__
            log.error("The check %s crashed: %s", name, cause)
            found = [Failure(check=name, reason=f"the check crashed: {cause}")]
        failures += found[:_FAULTS_PER_CHECK]
    return failures
