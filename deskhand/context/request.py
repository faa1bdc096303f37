"""The request that context is fetched for, and the result of each fetch."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from deskhand.domain.evidence import Candidate, Conflict, Evidence, Missing, MissingCause, Profile
from deskhand.domain.payloads import Fields, Interpretation


@dataclass(frozen=True)
class ContextRequest:
    tenant: str
    text: str
    language: str
    fields: Fields
    profile: Profile
    team: str
    written_at: datetime
    now: datetime

    @classmethod
    def of(
        cls,
        tenant: str,
        text: str,
        interpretation: Interpretation,
        profile: Profile,
        team: str,
        now: datetime,
    ) -> Self:
        language = interpretation.signals.language
        return cls(
            tenant,
            text,
            language,
            interpretation.fields,
            profile,
            team,
            interpretation.written_at,
            now,
        )


@dataclass
class FetchResult:
    """What was fetched for one need."""

    need: str
    evidence: list[Evidence] = field(default_factory=list)
    supporting: list[Evidence] = field(default_factory=list)
    """Useful to a reviewer, but first to go when the budget is short."""
    retrieved: list[str] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    missing: Missing | None = None

    def keep(self, evidence: Evidence, why: str, score: float | None = None) -> None:
        self.evidence.append(evidence)
        self._note(evidence.source_id, True, why, score)

    def support(self, evidence: Evidence, why: str) -> None:
        self.supporting.append(evidence.model_copy(update={"need": f"{self.need} (related)"}))
        self._note(evidence.source_id, True, why, None)

    def drop(self, source_id: str, why: str, score: float | None = None) -> None:
        self._note(source_id, False, why, score)

    def lack(self, cause: MissingCause, detail: str) -> "FetchResult":
        self.missing = Missing(need=self.need, cause=cause, detail=detail)
        return self

    def _note(self, source_id: str, kept: bool, why: str, score: float | None) -> None:
        rounded = None if score is None else round(score, 3)
        self.candidates.append(
            Candidate(need=self.need, source_id=source_id, kept=kept, why=why, score=rounded)
        )
