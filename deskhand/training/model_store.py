"""Intent models in every version, and the examples that they learned from."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from deskhand.domain.base import digest
from deskhand.domain.errors import UnavailableError
from deskhand.domain.models import Example
from deskhand.domain.util.strings import comparison_key
from deskhand.store.database import AccessScope
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

SHARED = "*"
"""The pseudo-tenant whose model, from playbook examples alone, serves untrained tenants."""

_SQL = load_queries(__package__, "models")


@dataclass(frozen=True)
class Recipe:
    """How a model was made, so that it can be made again when the playbooks change."""

    dataset: str | None
    playbook_digest: str
    encoder: str
    base_encoder: str
    """The workspace's encoder at the time. It differs from `encoder` after tuning."""
    target_precision: float
    teams: list[str]
    reviewed_until: int = 0
    """The sequence number of the last reviewed example that it was trained on."""

    @property
    def is_tuned(self) -> bool:
        return self.encoder != self.base_encoder


@dataclass(frozen=True)
class ModelVersion:
    number: int
    active: bool
    is_tainted: bool
    """It learned from someone who has been erased, and is about to be removed."""
    created_at: datetime
    report_json: str
    recipe: Recipe

    @property
    def report(self) -> dict[str, Any]:
        """Parsed on demand: it is large, and workers ask for the active version with each batch."""
        return dict(json.loads(self.report_json))


class ModelStore(Repository):
    def versions(self, tenant: str, *, only_active: bool = False) -> list[ModelVersion]:
        wanted = {"tenant": tenant, "only_active": only_active}
        [rows] = self._database.run_pipelined(
            AccessScope("tenant", tenant), (_SQL["versions"], wanted)
        )
        return [
            ModelVersion(number, active, is_tainted, created_at, report, Recipe(*recipe))
            for number, active, is_tainted, created_at, report, *recipe in rows
        ]

    def active(self, tenant: str) -> ModelVersion | None:
        return next(iter(self.versions(tenant, only_active=True)), None)

    def weights(self, tenant: str, version: int) -> bytes:
        [(weights,)] = self._query(tenant, _SQL["weights"], [tenant, version], binary=True)
        return bytes(weights)

    def add(
        self,
        tenant: str,
        recipe: Recipe,
        report_json: str,
        weights: bytes,
        like: ModelVersion | None = None,
    ) -> int:
        """Stores a new version and makes it the active one.

        `like` is a version with the same examples, as it was before they were read. If an erasure
        has tainted or removed it since, the new one has learned from the erased customer too.
        """
        row = {**vars(recipe), "tenant": tenant, "report": report_json, "model": weights}
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["lock"], [tenant])
            before = like and [tenant, like.number, like.is_tainted]
            if before and not connection.execute(_SQL["is_unchanged"], before).rowcount:
                raise UnavailableError("A customer was erased during training, so it starts again.")
            connection.execute(_SQL["deactivate"], [tenant])
            [(version,)] = connection.execute(_SQL["add"], row)
        return int(version)

    def activate(self, tenant: str, version: int) -> None:
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["lock"], [tenant])
            connection.execute(_SQL["deactivate"], [tenant])
            connection.execute(_SQL["activate"], [tenant, version])

    def without_erased(self, tenant: str, examples: Sequence[Example]) -> list[Example]:
        """Drops the examples of erased customers, which a training file may still hold."""
        wanted = {"tenant": tenant, "gists": [comparison_key(each.text) for each in examples]}
        erased = {words for (words,) in self._query(tenant, _SQL["erased_examples"], wanted)}
        return [each for each in examples if comparison_key(each.text) not in erased]

    def add_examples(self, tenant: str, examples: Sequence[Example]) -> str:
        columns = [
            [getattr(each, name) for each in examples] for name in ("text", "intent", "team")
        ]
        dataset = digest(columns)
        self._query(tenant, _SQL["add_examples"], [tenant, dataset, *columns])
        return dataset

    def intents(self, tenant: str, dataset: str | None) -> set[str]:
        return {name for (name,) in self._query(tenant, _SQL["intents"], [tenant, dataset])}

    def examples(self, tenant: str, dataset: str | None) -> list[Example]:
        return [Example(*row) for row in self._query(tenant, _SQL["examples"], [tenant, dataset])]
