"""What was done about a ticket, cut down to what is scored."""

from dataclasses import dataclass

from deskhand.domain.actions import Action, Assign, Call, Classify, Reply, Suggestion
from deskhand.domain.evidence import Findings
from deskhand.handlers.escalations import suggestions_in
from deskhand.streams.dry_run import DryRunResult


@dataclass(frozen=True)
class Observed:
    """Any system's decisions can be put in this form, which is how a baseline is scored."""

    intent: str | None = None
    confidence: float = 0.0
    confident: bool = False
    team: str | None = None
    new_text: str = ""
    concerns: tuple[str, ...] = ()
    retrieved: tuple[str, ...] = ()
    best_doc: tuple[str, float] | None = None
    """The doc that an answer would come from at any threshold, and the confidence in it."""
    drafts: tuple[Reply, ...] = ()
    """Answers and refusals, blocked or not. A question or "a person will take this" is neither."""
    automatic: frozenset[str] = frozenset()
    """Those of `classify` and `route` that took no review."""
    suggestions: tuple[Suggestion, ...] = ()
    is_follow_up: bool = False

    @property
    def answer(self) -> Reply | None:
        return next((each for each in self.drafts if each.status != "blocked"), None)


def observe(outcome: DryRunResult) -> Observed:
    if (reading := outcome.interpretation) is None:
        return Observed()
    main, actions = reading.requests[0], outcome.actions
    findings = outcome.context.findings[0] if outcome.context else Findings(playbook="")
    return Observed(
        intent=main.intent,
        confidence=main.confidence,
        confident=main.confident,
        team=next((each.team for each in actions if isinstance(each, Assign)), None),
        new_text=reading.text,
        concerns=reading.signals.concerns,
        retrieved=findings.retrieved,
        best_doc=_best_doc(findings),
        drafts=tuple(filter(None, map(_answer_in, actions))),
        suggestions=suggestions_in(outcome.context) if outcome.context else (),
        is_follow_up=bool(reading.earlier),
        automatic=frozenset(
            each.type
            for each in actions
            if isinstance(each, Classify | Assign) and each.status == "automatic"
        ),
    )


def _answer_in(action: Action) -> Reply | None:
    """A call's reply is sent only after the call, so it takes the call's status."""
    if isinstance(action, Call) and action.then:
        action = action.then.model_copy(update={"status": action.status, "checks": action.checks})
    is_answer = isinstance(action, Reply) and action.purpose in ("answer", "refuse")
    return action if isinstance(action, Reply) and is_answer else None


def _best_doc(findings: Findings) -> tuple[str, float] | None:
    for candidate in findings.candidates:
        if candidate.confidence is not None:
            return candidate.source_id, candidate.confidence
    return None
