"""Stores what people made of answers from the docs, and serves the calibration that follows."""

import time

from deskhand.automation.calibration import fit_calibration
from deskhand.domain.ports import AnswerOutcome
from deskhand.domain.recorded_reads import Calibration
from deskhand.domain.util.sized_cache import SizedCache
from deskhand.store.database import Database
from deskhand.store.queries import load_queries
from deskhand.store.repository import Repository

_SQL = load_queries(__package__, "answer_outcomes")
_MAX_OUTCOMES = 2_000
# `assemble` asks for every batch. It sees what another process has recorded within this time.
_CACHE_SECONDS = 60
_CACHED_TENANTS = 1_000


class PostgresCalibrations(Repository):
    def __init__(self, database: Database, fingerprint: str) -> None:
        """Only outcomes with this fingerprint count, since other models score differently."""
        super().__init__(database)
        self._fingerprint = fingerprint
        self._cache: SizedCache[str, tuple[float, Calibration | None]] = SizedCache(_CACHED_TENANTS)

    def current(self, tenant: str) -> Calibration | None:
        fitted = self._cache.get([tenant]).get(tenant)
        if fitted is None or time.monotonic() - fitted[0] > _CACHE_SECONDS:
            return self._refit(tenant)
        return fitted[1]

    def record(self, tenant: str, outcome: AnswerOutcome, *, is_complaint: bool = False) -> None:
        row = {**vars(outcome), "tenant": tenant, "basis": self._fingerprint, "kept": _MAX_OUTCOMES}
        with self._database.as_tenant(tenant) as connection:
            connection.execute(_SQL["record"], row | {"is_complaint": is_complaint})
            connection.execute(_SQL["remove_oldest"], row)
        self._refit(tenant)

    def _refit(self, tenant: str) -> Calibration | None:
        rows = self._query(tenant, _SQL["outcomes"], [tenant, self._fingerprint])
        calibration = fit_calibration([AnswerOutcome(*row) for row in rows])
        self._cache.put(tenant, (time.monotonic(), calibration), 1)
        return calibration
