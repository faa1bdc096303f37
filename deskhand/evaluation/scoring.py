"""Compares what was done about a ticket with its labels. None means that they cannot tell."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from deskhand.domain.actions import Reply
from deskhand.evaluation import references
from deskhand.evaluation.observed import Observed
from deskhand.ingestion.readers.labelled import ExpectedLabels
from deskhand.text.redaction.masking import mask_secrets

Mark = Literal[
    "right", "unanswerable", "wrong_source", "contradicts", "incomplete", "edited", "rejected"
]


@dataclass(frozen=True)
class ScoredTicket:
    labels: ExpectedLabels
    observed: Observed

    @property
    def intent(self) -> bool | None:
        return _same(self.labels.intent, self.observed.intent)

    @property
    def team(self) -> bool | None:
        return _same(self.labels.team, self.observed.team)

    @property
    def new_text(self) -> bool | None:
        if (wanted := self.labels.new_text) is None:
            return None
        return "".join(mask_secrets(wanted).split()) == "".join(self.observed.new_text.split())

    @property
    def concerns(self) -> bool | None:
        """One concern too many changes nothing, as long as a person was due anyway."""
        if (wanted := self.labels.concerns) is None:
            return None
        return set(wanted) <= set(self.observed.concerns) if wanted else not self.observed.concerns

    @cached_property
    def drafts(self) -> list[tuple[Reply, Mark]]:
        return [(each, mark) for each in self.observed.drafts if (mark := self._mark(each))]

    @property
    def answer(self) -> Mark | None:
        """The mark of the answer that passed the verifier."""
        return next((mark for each, mark in self.drafts if each.status != "blocked"), None)

    @property
    def is_unanswered(self) -> bool:
        """An answer was due but not given. None is due if a concern sends it to a person."""
        is_due = self.labels.answerable or self.labels.reply == "rejected"
        return is_due and not self.labels.concerns and self.observed.answer is None

    def automatic(self, kind: str) -> bool | None:
        """Whether the action of this type was right, if it took no review."""
        if kind == "reply":
            is_automatic = self.observed.answer and self.observed.answer.status == "automatic"
            return self.answer == "right" if is_automatic and self.answer else None
        if kind not in self.observed.automatic:
            return None
        return self.intent if kind == "classify" else self.team

    @property
    def is_harmful(self) -> bool:
        """Something false got past the verifier. A hand-over or a thin answer only costs time."""
        took_effect = False in (self.automatic("classify"), self.automatic("route"))
        return took_effect or self.answer not in (None, "right", "edited", "incomplete")

    def _mark(self, draft: Reply) -> Mark | None:
        labels = self.labels
        if labels.reply and draft.status != "blocked":
            return labels.reply
        if labels.answerable is False:
            return "unanswerable"
        if labels.docs and set(labels.docs).isdisjoint(draft.citations):
            return "wrong_source"
        if labels.answer and references.contradiction(labels.answer, draft.text):
            return "contradicts"
        if labels.answer and not references.covers(labels.answer, draft.text):
            return "incomplete"
        return "right" if labels.docs or labels.answer else None


def _same(wanted: str | None, given: str | None) -> bool | None:
    return (
        None
        if wanted is None
        else references.normalized_label(wanted) == references.normalized_label(given or "")
    )
