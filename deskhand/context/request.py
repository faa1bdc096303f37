"""The request that context is fetched for, and the result of each fetch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from deskhand.context.answers.answerer import DocAnswer
from deskhand.domain.conversation.dialogue import utterances
from deskhand.domain.evidence import (
    RELATED,
    Candidate,
    CandidateCause,
    Conflict,
    Evidence,
    Missing,
    MissingCause,
    Profile,
)
from deskhand.domain.moves import Utterance
from deskhand.domain.payloads import Fields, Interpretation, Request, Topic, Turn
from deskhand.domain.util.strings import comparison_key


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
    earlier: tuple[Turn, ...]
    utterances: tuple[Utterance, ...]
    topic: Topic
    general_question: str = ""
    """What a hypothetical question is about, for when the docs do not answer its own words."""
    turns_to_new_subject: bool = False
    """Its message first dealt with something else, as "Thanks! And can I pay by card?" does."""

    @classmethod
    def of(
        cls,
        tenant: str,
        request: Request,
        interpretation: Interpretation,
        profile: Profile,
        team: str,
        now: datetime,
    ) -> Self:
        language, text = interpretation.signals.language, request.description
        earlier = interpretation.earlier
        # The same question, in the conversation as it then was, finds the same answer.
        asked_at = [
            at
            for at, each in enumerate(earlier)
            if comparison_key(each.text) in comparison_key(text)
        ]
        if interpretation.move == "repeat" and asked_at:
            earlier = earlier[: asked_at[-1]]
        return cls(
            tenant,
            text,
            language,
            interpretation.fields_of(request),
            profile,
            team,
            interpretation.written_at,
            now,
            # A request that took several messages holds its earlier ones already.
            tuple(e for e in earlier if comparison_key(e.text) not in comparison_key(text)),
            utterances(request, interpretation.written_at),
            request.topic,
            turns_to_new_subject=comparison_key(interpretation.text).find(
                comparison_key(request.text)
            )
            > 0,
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
    suggestions: list[Evidence] = field(default_factory=list)
    missing: Missing | None = None
    is_inferred: bool = False
    """The row was picked by description or from the topic, and not by its id."""

    def keep(self, evidence: Evidence, why: str, score: float | None = None) -> None:
        self.evidence.append(evidence)
        self.note(evidence.source_id, CandidateCause.KEPT, why, score)

    def support(self, evidence: Evidence, why: str) -> None:
        self.supporting.append(evidence.model_copy(update={"need": self.need + RELATED}))
        self.note(evidence.source_id, CandidateCause.KEPT, why)

    def lack(self, cause: MissingCause, detail: str, options: Sequence[str] = ()) -> "FetchResult":
        self.missing = Missing(need=self.need, cause=cause, detail=detail, options=tuple(options))
        return self

    def note(
        self,
        source_id: str,
        cause: CandidateCause,
        why: str,
        score: float | None = None,
        answer: DocAnswer | None = None,
    ) -> None:
        """Records what became of a source that was considered."""
        signals = answer.signals._asdict() if answer else {}
        candidate = Candidate(
            need=self.need,
            source_id=source_id,
            kept=cause is CandidateCause.KEPT,
            cause=cause,
            why=why,
            score=None if score is None else round(score, 3),
            confidence=round(answer.confidence, 3) if answer else None,
            signals={name: round(value, 3) for name, value in signals.items()},
        )
        self.candidates.append(candidate)
