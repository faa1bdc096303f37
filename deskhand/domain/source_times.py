"""Tells which of two versions of a doc or record is the older, by its source's own dates."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

DOC = "*"
"""Stands for a doc where a record has its kind."""

_TICK = timedelta(microseconds=1)


@dataclass(frozen=True)
class SourceTime:
    updated_at: datetime | None = None
    """The version's own date."""
    changed_at: datetime | None = None
    """When the source database committed the change, if it was captured from there."""

    def __bool__(self) -> bool:
        return bool(self.updated_at or self.changed_at)

    def is_before(self, other: "SourceTime") -> bool:
        """False for a tie and for an undated version: those count in the order of arrival."""
        if self.changed_at and other.changed_at:
            if self.changed_at != other.changed_at:
                return self.changed_at < other.changed_at
            ours, theirs = self.updated_at, other.updated_at
        else:
            ours, theirs = self.updated_at or self.changed_at, other.updated_at or other.changed_at
        return bool(ours and theirs and ours < theirs)


@dataclass(frozen=True)
class SourceChange:
    """A version of one doc or record, or its deletion."""

    kind: str
    id: str
    time: SourceTime = SourceTime()
    deleted_by: str | None = None
    """For a deletion that the source sent, what names that message."""


@dataclass(frozen=True)
class Latest:
    """The newest version or deletion that has been seen of one doc or record."""

    time: SourceTime = SourceTime()
    deleted_by: tuple[str, ...] = ()

    def after(self, time: SourceTime, deleted_by: str | None) -> "Latest":
        """Takes a change that is not older.

        A deletion with no later date of its own counts as just after the version that it deletes,
        so that this version cannot return. If Kafka delivers that deletion again, the time must
        not move again: it would shut out a version that followed the deletion.
        """
        if not deleted_by or time.changed_at or self.time.is_before(time):
            return replace(self, time=time or self.time)
        if deleted_by in self.deleted_by:
            return self
        known = self.time.updated_at or time.updated_at
        later = replace(self.time, updated_at=known + _TICK) if known else self.time
        return Latest(later, (*self.deleted_by, deleted_by))
