"""Updates each tenant's automation policy from its reviews and its admins' changes."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial

from deskhand.automation.config_fingerprint import ConfigFingerprints
from deskhand.automation.grade_store import PostgresGrades
from deskhand.automation.modes import may_announce_call
from deskhand.automation.policy_store import PolicyChange, PostgresPolicies
from deskhand.automation.statistics import ReviewStats, find_alarms
from deskhand.automation.status import (
    CHOICE_NAMES,
    EXAMPLE_RATE,
    KIND_NAMES,
    TYPE_NAMES,
    Section,
    percentage,
    section_of,
)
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
from deskhand.store.erasure_waits import skip_during_erasure
from deskhand.training.registry import IntentRegistry
from deskhand.workspace.settings import Workspace

# Automation stops while over half of the latest samples that are this old have no review.
_TIME_TO_REVIEW = timedelta(days=1)
_SAMPLES_WATCHED = 20
_REFRESH_SECONDS = 600
_MAX_INTENTS_NAMED = 4


@dataclass(frozen=True)
class PolicyService:
    workspace: Workspace
    fingerprints: ConfigFingerprints
    policies: PostgresPolicies
    grades: PostgresGrades
    models: IntentRegistry
    clock: Clock
    _evaluated: dict[tuple[str, AutomationKind], object] = field(default_factory=dict)

    def refresh(self) -> None:
        """Re-evaluates action kinds with new reviews, and all periodically, since samples age."""
        self.grades.catch_up()
        period = self.clock().timestamp() // _REFRESH_SECONDS
        for tenant in self.policies.tenants():
            with skip_during_erasure():
                self._refresh(tenant, period)

    def tolerate(self, tenant: str, who: str, rate: float | None) -> None:
        detail = "none" if rate is None else percentage(rate)
        admin_change = PolicyChange(who, "set the tolerated error rate", "", detail)
        summary = f"{who} set the tolerated error rate: {detail}"
        self._update(tenant, KINDS, lambda _: {"tolerated": rate}, admin_change, summary)

    def force(
        self, tenant: str, who: str, type: ActionType, intent: str | None, choice: ModeChoice | None
    ) -> None:
        """Forces a mode. A `choice` of None removes it, and the workspace's files apply again."""

        def edit(policy: Policy) -> dict[str, object]:
            kept = [each for each in policy.forced if (each.type, each.intent) != (type, intent)]
            if choice and intent and intent not in self.intents(tenant):
                raise InputError(f"There is no intent called {intent}.")
            new = [ModeOverride(type=type, intent=intent, choice=choice)] if choice else []
            return {"forced": (*kept, *new)}

        about = f"{type}, {intent or 'every intent'}"
        what = "forced a mode" if choice else "lifted a forced mode"
        setting = f"{TYPE_NAMES[type].lower()} for {intent or 'every intent'}"
        did = (
            f"set {setting}: {CHOICE_NAMES[choice]}"
            if choice
            else f"removed the setting of {setting}"
        )
        self._update(tenant, (), edit, PolicyChange(who, what, about, choice or ""), f"{who} {did}")

    def intents(self, tenant: str) -> list[str]:
        return sorted(self.models.intents(tenant))

    def section(self, tenant: str, kind: AutomationKind) -> Section:
        policy, model = self.policies.latest(tenant), self.models.version(tenant)
        stats = self._review_stats(tenant, kind, model, policy.tolerated)
        example = (
            None if policy.tolerated else self._review_stats(tenant, kind, model, EXAMPLE_RATE)
        )
        workspace, intents, unannounced = self.workspace, self.intents(tenant), []
        basis_of = partial(self.fingerprints.of, model=model)
        if kind == "call":
            intents = [each for each in intents if workspace.playbook(each).workflows]
            unannounced = [
                each
                for each in intents
                if not may_announce_call(policy, workspace, each, basis_of("reply", each))
            ]
        fingerprints = {each: basis_of(kind, each) for each in intents}
        return section_of(kind, stats, example, policy, workspace, fingerprints, unannounced)

    def _refresh(self, tenant: str, period: float) -> None:
        model = self.models.version(tenant)
        inputs = {kind: (period, model, self.grades.newest(tenant, kind)) for kind in KINDS}
        if stale := [kind for kind in KINDS if self._evaluated.get((tenant, kind)) != inputs[kind]]:
            self._update(tenant, stale)
            self._evaluated.update({(tenant, kind): inputs[kind] for kind in stale})

    def _update(
        self,
        tenant: str,
        kinds: Collection[AutomationKind],
        edit: Callable[[Policy], Mapping[str, object]] = lambda _: {},
        admin_change: PolicyChange | None = None,
        summary: str = "",
    ) -> None:
        while True:
            old = self.policies.latest(tenant)
            new = edited = old.model_copy(update=edit(old))
            for kind in kinds:
                new = self._with_clearances(tenant, kind, new)
            if new == old:
                return
            changes = [summary] if summary and edited != old else []
            changes += [each for kind in kinds for each in _changes(kind, old, new)]
            numbered = new.model_copy(update={"version": old.version + 1})
            if self.policies.add(tenant, numbered, changes, self.clock(), admin_change):
                return

    def _with_clearances(self, tenant: str, kind: AutomationKind, policy: Policy) -> Policy:
        model, tolerated = self.models.version(tenant), policy.tolerated
        if tolerated is not None:
            unsampled = self.grades.unsampled(tenant, kind, self.fingerprints.every(kind, model))
            may_pool = partial(self.fingerprints.may_pool, kind)
            self.grades.raise_alarms(tenant, find_alarms(unsampled, tolerated, may_pool))
        stats = self._review_stats(tenant, kind, model, tolerated)
        earned = stats.clearances(lambda intent: self.fingerprints.of(kind, intent, model))
        cleared = {each: given for each, given in {**policy.cleared, kind: earned}.items() if given}
        unwatched = set(policy.unwatched) - {kind}
        if earned and self._is_unwatched(tenant, kind):
            unwatched.add(kind)
        return policy.model_copy(update={"cleared": cleared, "unwatched": tuple(sorted(unwatched))})

    def _review_stats(
        self, tenant: str, kind: AutomationKind, model: int | None, tolerated: float | None
    ) -> ReviewStats:
        found = self.grades.observations(tenant, kind, self.fingerprints.every(kind, model))
        # An intent may have got a playbook of its own since the default one served it.
        current = (
            seen for basis, seen in found if basis == self.fingerprints.of(kind, seen.intent, model)
        )
        return ReviewStats(kind, tolerated, partial(self.fingerprints.may_pool, kind), current)

    def _is_unwatched(self, tenant: str, kind: AutomationKind) -> bool:
        before = self.clock() - _TIME_TO_REVIEW
        unreviewed = self.grades.unreviewed_samples(tenant, kind, before, _SAMPLES_WATCHED)
        return unreviewed > _SAMPLES_WATCHED / 2


def _changes(kind: AutomationKind, old: Policy, new: Policy) -> Iterator[str]:
    before, after, name = old.cleared.get(kind, {}), new.cleared.get(kind, {}), KIND_NAMES[kind]
    if gained := after.keys() - before.keys():
        yield f"{name} has enough good reviews: {_summarise_intents(gained)}"
    if lost := before.keys() - after.keys():
        yield f"{name} no longer has enough good reviews: {_summarise_intents(lost)}"
    if after and (kind in old.unwatched) != (kind in new.unwatched):
        is_stopped = kind in new.unwatched
        yield f"{name} {'stopped: samples go unreviewed' if is_stopped else 'resumed'}"


def _summarise_intents(intents: Collection[str]) -> str:
    is_few = len(intents) <= _MAX_INTENTS_NAMED
    return ", ".join(sorted(intents)) if is_few else f"{len(intents)} intents"
