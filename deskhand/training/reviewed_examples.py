"""The training data that reviewers give, and the attempts to learn from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.errors import DeskhandError
from deskhand.domain.ports import ReviewedExample
from deskhand.store.database import Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "reviewed_examples")


@dataclass(frozen=True)
class RetrainingProgress:
    examples: int = 0
    corrections: int = 0
    examples_tried: int = 0
    """How many there were at the latest retraining."""
    tried_at: datetime | None = None
    outcome: str | None = None


class PostgresReviewedExamples:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, tenant: str, example: ReviewedExample) -> None:
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["add"], {**vars(example), "tenant": tenant})

    def newest(self, tenant: str) -> int:
        with self._database.as_tenant(tenant) as connection:
            [(seq,)] = connection.execute(_SQL["newest"], [tenant])
        return int(seq)

    def until(self, tenant: str, seq: int) -> list[ReviewedExample]:
        with self._database.as_tenant(tenant) as connection:
            rows = connection.execute(_SQL["until"], [tenant, seq]).fetchall()
        return [ReviewedExample(*row) for row in rows]

    def progress(self, tenant: str) -> RetrainingProgress:
        with self._database.as_tenant(tenant) as connection:
            row = connection.execute(_SQL["progress"]).fetchone()
        return RetrainingProgress(*row[1:]) if row else RetrainingProgress()

    def progress_by_tenant(self) -> dict[str, RetrainingProgress]:
        with self._database.as_service() as connection:
            return {
                row[0]: RetrainingProgress(*row[1:]) for row in connection.execute(_SQL["progress"])
            }

    def record_attempt(self, tenant: str, examples: int, outcome: str | None = None) -> None:
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["note_attempt"], [tenant, examples, outcome])

    @contextmanager
    def retraining_lock(self) -> Iterator[None]:
        """The lock goes with the process. Its transaction writes nothing, so it holds up nobody."""
        with self._database.as_service() as connection:
            [(is_ours, _)] = connection.execute(_SQL["take_turn"])
            if not is_ours:
                raise DeskhandError("A model is being retrained already. Try again afterwards.")
            yield
