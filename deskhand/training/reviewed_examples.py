"""The training data that reviewers give, and the attempts to learn from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.errors import DeskhandError
from deskhand.domain.ports import ReviewedExample
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "reviewed_examples")


@dataclass(frozen=True)
class RetrainingProgress:
    examples: int = 0
    corrections: int = 0
    examples_tried: int = 0
    """How many there were at the latest retraining."""
    tried_at: datetime | None = None
    outcome: str | None = None


class PostgresReviewedExamples(Repository):
    def add(self, tenant: str, example: ReviewedExample) -> None:
        self._query(tenant, _SQL["add"], {**vars(example), "tenant": tenant})

    def newest(self, tenant: str) -> int:
        [(seq,)] = self._query(tenant, _SQL["newest"], [tenant])
        return int(seq)

    def until(self, tenant: str, seq: int) -> list[ReviewedExample]:
        rows = self._query(tenant, _SQL["until"], [tenant, seq])
        return [ReviewedExample(*row) for row in rows]

    def progress(self, tenant: str) -> RetrainingProgress:
        rows = self._query(tenant, _SQL["progress"])
        return RetrainingProgress(*rows[0][1:]) if rows else RetrainingProgress()

    def progress_by_tenant(self) -> dict[str, RetrainingProgress]:
        rows = self._query_as_service(_SQL["progress"])
        return {tenant: RetrainingProgress(*counts) for tenant, *counts in rows}

    def record_attempt(self, tenant: str, examples: int, outcome: str | None = None) -> None:
        self._query(tenant, _SQL["record_attempt"], [tenant, examples, outcome])

    @contextmanager
    def retraining_lock(self, tenant: str) -> Iterator[None]:
        """The lock is freed if the process dies. It writes nothing, so it blocks no reader."""
        with self._database.as_service() as connection:
            [(is_ours, _)] = connection.execute(_SQL["try_lock"], [tenant])
            if not is_ours:
                raise DeskhandError("A model is being retrained already. Try again afterwards.")
            yield
