"""Learns from reviewers' corrections, and keeps the new model only if it is better."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deskhand.automation.error_bounds import is_better
from deskhand.automation.statistics import SAMPLE_RATE
from deskhand.domain.models import Advance, IntentModel
from deskhand.domain.ports import Policies, ReviewedExample
from deskhand.domain.util.strings import comparison_key
from deskhand.handlers.interpret.requests import predict
from deskhand.store.auth.audit import Audit
from deskhand.training.registry import IntentRegistry
from deskhand.training.reviewed_examples import PostgresReviewedExamples

_MIN_EXAMPLES = 100


@dataclass(frozen=True)
class Retrainer:
    models: IntentRegistry
    examples: PostgresReviewedExamples
    policies: Policies
    audit: Audit

    def due(self) -> list[str]:
        """The tenants to retrain: those with no earned automation whose reviews have doubled.

        A new model has to earn automation again, so a tenant that has some is left alone.
        """
        return [
            tenant
            for tenant, progress in self.examples.progress_by_tenant().items()
            if progress.corrections
            and progress.examples >= max(_MIN_EXAMPLES, 2 * progress.examples_tried)
            and not self.policies.current(tenant).cleared
        ]

    def retrain(
        self, tenant: str, who: str, progress: Callable[[str, int], Advance] | None = None
    ) -> str:
        """Returns the outcome as a sentence."""
        with self.examples.retraining_lock(tenant):
            until = self.examples.newest(tenant)
            reviewed = self.examples.until(tenant, until)
            # Noted first, so that an attempt that crashes is not repeated every hour.
            self.examples.record_attempt(tenant, len(reviewed))
            outcome = self._attempt(tenant, until, reviewed, progress)
            self.examples.record_attempt(tenant, len(reviewed), outcome)
        self.audit.record(tenant, who, "retrained the intent model", detail=outcome)
        return outcome

    def _attempt(
        self,
        tenant: str,
        until: int,
        reviewed: Sequence[ReviewedExample],
        progress: Callable[[str, int], Advance] | None,
    ) -> str:
        active = self.models.active(tenant)
        learned = {
            comparison_key(each.text) for each in self.models.training_examples(tenant, until)
        }
        unseen = {comparison_key(each.text): each for each in reviewed if each.held_out}
        test_set = [each for words, each in unseen.items() if words not in learned]
        before = _correctness(active.model, test_set)
        score = f"{sum(before):,} of {len(test_set):,} held-out reviews right"
        if not is_better(before.count(False), 0):
            return f"The model stays: with {score}, no other could be shown to be better."
        candidate = self.models.candidate(tenant, until, progress)
        after = _correctness(candidate.model, test_set)
        if not _is_improvement(test_set, before, after):
            return f"The model stays: it gets {score}, and the new one {sum(after):,}."
        if self.models.version(tenant) != active.version:
            return "The new model was dropped, because another was made active meanwhile."
        number = self.models.adopt(tenant, candidate)
        return f"Model {number} is active: the old one got {score}, and this one {sum(after):,}."


def _correctness(model: IntentModel | None, test_set: Sequence[ReviewedExample]) -> list[bool]:
    return [predict(model, each.text).intent == each.intent for each in test_set]


def _is_improvement(
    test_set: Sequence[ReviewedExample], before: Sequence[bool], after: Sequence[bool]
) -> bool:
    changes = [new - old for old, new in zip(before, after, strict=True)]
    # A sample stands for the many tickets like it that nobody reviewed.
    on_all_traffic = sum(
        change / (SAMPLE_RATE if test.is_sample else 1)
        for test, change in zip(test_set, changes, strict=True)
    )
    return on_all_traffic > 0 and is_better(changes.count(1), changes.count(-1))
