"""A backup knows nothing of what was sent after it, so a restore must not send that again."""

from dataclasses import dataclass
from datetime import datetime
from typing import Final

from deskhand.domain.actions import Failure

MAYBE_DONE_ALREADY: Final = Failure(
    check="restored",
    reason="the database was restored from a backup, and this may have been done since it",
)


@dataclass(frozen=True)
class Restore:
    restored_at: datetime
    finished_at: datetime | None
    """When an operator said that every ticket since the backup had been published again."""

    def may_have_handled(self, written_at: datetime) -> bool:
        """Whether the workers before the restore may have seen a message written then."""
        return self.finished_at is None or written_at <= self.finished_at
