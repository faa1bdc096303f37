"""Keeps each tenant's policy in step with its reviews, and makes its admins' changes."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from deskhand.automation.config_fingerprint import ConfigFingerprints
from deskhand.automation.grade_store import PostgresGrades
from deskhand.automation.policy_store import PolicyChange, PostgresPolicies
from deskhand.automation.statistics import ReviewStats, alarms_among, review_stats
from deskhand.automation.status import NAMES, Section, percentage, section_of
from deskhand.domain.errors import InputError
from deskhand.domain.grants import (
    KINDS,
    ActionType,
    AutomationKind,
    ModeChoice,
    ModeOverride,
    Policy,
)
from deskhand.domain.util.clock import Clock
from deskhand.training.registry import IntentRegistry
from deskhand.workspace.settings import Workspace

# Automation stops while over half of the latest samples that are this old have no review.
_TIME_TO_REVIEW = timedelta(days=1)
_SAMPLES_WATCHED = 20
_REFRESH_SECONDS = 600
_NAMED_IN_FULL = 4


@dataclass(frozen=True)
class PolicyService:
    workspace: Workspace
    bases: ConfigFingerprints
    policies: PostgresPolicies
    grades: PostgresGrades
    models: IntentRegistry
    clock: Clock
    _weighed: dict[tuple[str, AutomationKind], object] = field(default_factory=dict)

    def refresh(self) -> None:
        """Weighs what has new reviews, and now and then the rest, since samples grow old."""
        self.grades.catch_up()
        period = self.clock().timestamp() // _REFRESH_SECONDS
        for tenant in self.policies.tenants():
            model = self.models.version(tenant)
            marks = {kind: (period, model, self.grades.newest(tenant, kind)) for kind in KINDS}
            if stale := [
                kind for kind in KINDS if self._weighed.get((tenant, kind)) != marks[kind]
            ]:
                self._revise(tenant, stale)
                self._weighed.update({(tenant, kind): marks[kind] for kind in stale})

    def tolerate(self, tenant: str, who: str, rate: float | None) -> None:
        said = "none" if rate is None else percentage(rate)
        deed = PolicyChange(who, "set the tolerated error rate", "", said)
        self._revise(tenant, KINDS, lambda _: {"tolerated": rate}, deed)

    def force(
        self, tenant: str, who: str, type: ActionType, intent: str | None, choice: ModeChoice | None
    ) -> None:
        """With no choice, the workspace's files decide again."""

        def edit(policy: Policy) -> dict[str, object]:
            kept = [each for each in policy.forced if (each.type, each.intent) != (type, intent)]
            if choice and intent and intent not in self.intents(tenant):
                raise InputError(f"There is no intent called {intent}.")
            new = [ModeOverride(type=type, intent=intent, choice=choice)] if choice else []
            return {"forced": (*kept, *new)}

        about = f"{type}, {intent or 'every intent'}"
        what = "forced a mode" if choice else "lifted a forced mode"
        self._revise(tenant, (), edit, PolicyChange(who, what, about, choice or ""))

    def intents(self, tenant: str) -> list[str]:
        return sorted(self.models.intents(tenant))

    def section(self, tenant: str, kind: AutomationKind) -> Section:
        policy, model = self.policies.latest(tenant), self.models.version(tenant)
        evidence = self._evidence(tenant, kind, model, policy.tolerated)
        bases = {each: self.bases.of(kind, each, model) for each in self.intents(tenant)}
        return section_of(kind, evidence, policy, self.workspace, bases)

    def _revise(
        self,
        tenant: str,
        kinds: Collection[AutomationKind],
        edit: Callable[[Policy], Mapping[str, object]] = lambda _: {},
        deed: PolicyChange | None = None,
    ) -> None:
        while True:
            old = self.policies.latest(tenant)
            new = edited = old.model_copy(update=edit(old))
            for kind in kinds:
                new = self._with_earnings(tenant, kind, new)
            if new == old:
                return
            changes = [_said(deed)] if deed and edited != old else []
            changes += [each for kind in kinds for each in _changes(kind, old, new)]
            numbered = new.model_copy(update={"version": old.version + 1})
            if self.policies.add(tenant, numbered, changes, self.clock(), deed):
                return

    def _with_earnings(self, tenant: str, kind: AutomationKind, policy: Policy) -> Policy:
        model, tolerated = self.models.version(tenant), policy.tolerated
        if tolerated is not None:
            unsampled = self.grades.unsampled(tenant, kind, self.bases.every(kind, model))
            may_pool = partial(self.bases.may_pool, kind)
            self.grades.raise_alarms(tenant, alarms_among(unsampled, tolerated, may_pool))
        evidence = self._evidence(tenant, kind, model, tolerated)
        earned = evidence.clearances(lambda intent: self.bases.of(kind, intent, model))
        cleared = {each: given for each, given in {**policy.cleared, kind: earned}.items() if given}
        unwatched = set(policy.unwatched) - {kind}
        if earned and self._is_unwatched(tenant, kind):
            unwatched.add(kind)
        return policy.model_copy(update={"cleared": cleared, "unwatched": tuple(sorted(unwatched))})

    def _evidence(
        self, tenant: str, kind: AutomationKind, model: int | None, tolerated: float | None
    ) -> ReviewStats:
        found = self.grades.observations(tenant, kind, self.bases.every(kind, model))
        # An intent may have got a playbook of its own since the default one served it.
        current = (
            seen for basis, seen in found if basis == self.bases.of(kind, seen.intent, model)
        )
        return review_stats(kind, current, tolerated, partial(self.bases.may_pool, kind))

    def _is_unwatched(self, tenant: str, kind: AutomationKind) -> bool:
        before = self.clock() - _TIME_TO_REVIEW
        unreviewed = self.grades.unreviewed_samples(tenant, kind, before, _SAMPLES_WATCHED)
        return unreviewed > _SAMPLES_WATCHED / 2


def _said(deed: PolicyChange) -> str:
    about = f" for {deed.about}" if deed.about else ""
    return f"{deed.who} {deed.what}{about}{f': {deed.detail}' if deed.detail else ''}"


def _changes(kind: AutomationKind, old: Policy, new: Policy) -> Iterator[str]:
    before, after, name = old.cleared.get(kind, {}), new.cleared.get(kind, {}), NAMES[kind]
    if gained := after.keys() - before.keys():
        yield f"{name} earned automation: {_some(gained)}"
    if lost := before.keys() - after.keys():
        yield f"{name} fell back to review: {_some(lost)}"
    if after and (kind in old.unwatched) != (kind in new.unwatched):
        is_stopped = kind in new.unwatched
        yield f"{name} {'stopped: samples go unreviewed' if is_stopped else 'resumed'}"


def _some(intents: Collection[str]) -> str:
    is_few = len(intents) <= _NAMED_IN_FULL
    return ", ".join(sorted(intents)) if is_few else f"{len(intents)} intents"
