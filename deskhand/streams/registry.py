"""Trains, stores and serves each tenant's intent model."""

import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from deskhand.domain.models import OUT_OF_SCOPE, Advance, Encoder, Example
from deskhand.domain.playbooks import DEFAULT_PLAYBOOK
from deskhand.domain.ports import ActiveModel
from deskhand.domain.workspace import Workspace
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.report import TrainingReport
from deskhand.inference.text.masking import mask_secrets
from deskhand.store.models import SHARED, ModelStore, ModelVersion, Recipe
from deskhand.store.reviewed_examples import PostgresReviewedExamples
from deskhand.streams.lessons import DEFAULT_PRECISION, examples_digest, lessons_from

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Candidate:
    model: TrainedIntentModel
    report: TrainingReport
    recipe: Recipe


class IntentRegistry:
    def __init__(
        self,
        store: ModelStore,
        reviewed: PostgresReviewedExamples,
        workspace: Workspace,
        encoder: Encoder,
    ) -> None:
        self._store, self._workspace, self._encoder = store, workspace, encoder
        self._reviewed = reviewed
        self._playbook_digest = examples_digest(workspace)
        self._loaded: dict[str, tuple[int, ActiveModel]] = {}
        self._lock = threading.Lock()

    def active(self, tenant: str) -> ActiveModel:
        """Asks the store each time, so that running workers pick up a new model or a rollback."""
        chosen = self._store.active(tenant)
        if chosen is None and tenant != SHARED:
            return self.active(SHARED) if self._workspace.examples else ActiveModel(None, None)
        with self._lock:
            loaded = self._loaded.get(tenant)
            if chosen is None or loaded is None or loaded[0] != chosen.number:
                fitting = self._fitting(tenant, chosen)
                number = fitting or self._refit(tenant, chosen)
                model = self._stored(tenant, number)
                # What the store will call active next time. Refitting has changed that.
                key = chosen.number if chosen and fitting else number
                loaded = self._loaded[tenant] = key, ActiveModel(_named(tenant, number), model)
            return loaded[1]

    def version(self, tenant: str) -> int | None:
        """That of `active`, without loading or training it. Unset if it has yet to be trained."""
        chosen = self._store.active(tenant)
        if chosen is None and tenant != SHARED:
            return self.version(SHARED) if self._workspace.examples else None
        number = self._fitting(tenant, chosen)
        return number and _named(tenant, number)

    def intents(self, tenant: str) -> set[str]:
        """Those of the playbooks and of the active model's history, without loading it."""
        written = self._workspace.playbooks.keys() - {DEFAULT_PLAYBOOK}
        return {OUT_OF_SCOPE, *written, *self._store.intents(tenant, self._recipe(tenant).dataset)}

    def teams(self, tenant: str) -> frozenset[str]:
        return frozenset(self._recipe(tenant).teams)

    def train(
        self,
        tenant: str,
        history: Sequence[Example],
        precision: float = DEFAULT_PRECISION,
        *,
        tune: bool = False,
        progress: Callable[[str, int], Advance] | None = None,
    ) -> tuple[int, TrainingReport]:
        """Learns from `history` and the playbooks' examples, and makes the result active."""
        # These bring scikit-learn, which costs seconds and memory that serving does not need.
        from deskhand.inference.intent.training import train
        from deskhand.inference.intent.tuning import tune_and_train

        history = [replace(example, text=mask_secrets(example.text)) for example in history]
        examples = [*history, *self._workspace.examples]
        if tune:
            model, report = tune_and_train(
                examples, self._encoder.name, target_precision=precision, progress=progress
            )
        else:
            model, report = train(
                examples, self._encoder, target_precision=precision, progress=progress
            )
        recipe = Recipe(
            dataset=self._store.add_examples(tenant, history) if history else None,
            playbook_digest=self._playbook_digest,
            encoder=model.encoder_name,
            base_encoder=self._encoder.name,
            target_precision=precision,
            teams=sorted({example.team for example in history if example.team}),
        )
        return self.adopt(tenant, Candidate(model, report, recipe)), report

    def lessons(self, tenant: str, reviewed_until: int) -> list[Example]:
        """The history, the playbooks' examples, and the reviewed tickets that are not held out."""
        reviewed = self._reviewed.until(tenant, reviewed_until)
        taught = (Example(each.text, each.intent) for each in reviewed if not each.held_out)
        history = self._store.examples(tenant, self._recipe(tenant).dataset)
        return lessons_from(self._workspace, history, taught)

    def candidate(
        self,
        tenant: str,
        reviewed_until: int,
        progress: Callable[[str, int], Advance] | None = None,
    ) -> Candidate:
        """The active model's like, with today's playbook examples and these reviews."""
        from deskhand.inference.intent.training import train

        recipe, encoder = self._recipe(tenant), self._encoder_to_learn_with(tenant)
        examples, precision = self.lessons(tenant, reviewed_until), recipe.target_precision
        model, report = train(examples, encoder, target_precision=precision, progress=progress)
        recipe = replace(
            recipe,
            playbook_digest=self._playbook_digest,
            encoder=model.encoder_name,
            base_encoder=self._encoder.name,
            reviewed_until=reviewed_until,
        )
        return Candidate(model, report, recipe)

    def adopt(self, tenant: str, candidate: Candidate) -> int:
        report, weights = candidate.report.model_dump_json(), candidate.model.to_bytes()
        return self._store.add(tenant, candidate.recipe, report, weights)

    def _recipe(self, tenant: str) -> Recipe:
        if chosen := self._store.active(tenant):
            return chosen.recipe
        encoder = self._encoder.name
        return Recipe(None, self._playbook_digest, encoder, encoder, DEFAULT_PRECISION, [])

    def _fitting(self, tenant: str, chosen: ModelVersion | None) -> int | None:
        """The chosen model, or its like for today's playbook examples and encoder."""
        if chosen and self._fits(chosen.recipe):
            return chosen.number
        wanted = _learned_from(chosen.recipe if chosen else self._recipe(tenant))
        # During a deploy, workers with old and new playbooks must not retrain in turns for ever.
        for version in reversed(self._store.versions(tenant)):
            if self._fits(version.recipe) and _learned_from(version.recipe) == wanted:
                return version.number
        return None

    def _refit(self, tenant: str, chosen: ModelVersion | None) -> int:
        log.info("Learning intents from the playbooks' examples.")
        if chosen and chosen.recipe.is_tuned:
            log.warning("The new model is not tuned. Run `deskhand train --tune` again for that.")
        reviewed_until = chosen.recipe.reviewed_until if chosen else 0
        return self.adopt(tenant, self.candidate(tenant, reviewed_until))

    def _fits(self, recipe: Recipe) -> bool:
        return (recipe.playbook_digest, recipe.base_encoder) == (
            self._playbook_digest,
            self._encoder.name,
        )

    def _stored(self, tenant: str, number: int) -> TrainedIntentModel:
        return TrainedIntentModel.from_bytes(self._store.weights(tenant, number), self._encoder)

    def _encoder_to_learn_with(self, tenant: str) -> Encoder:
        """A tuned encoder is kept as it is, since tuning again would need torch."""
        chosen = self._store.active(tenant)
        if chosen and chosen.recipe.is_tuned and self._fits(chosen.recipe):
            return self._stored(tenant, chosen.number).encoder
        return self._encoder


def _named(tenant: str, number: int) -> int:
    """An event's version has to tell the shared model from the tenant's own of that number."""
    return -number if tenant == SHARED else number


def _learned_from(recipe: Recipe) -> tuple[object, ...]:
    return recipe.dataset, recipe.target_precision, recipe.reviewed_until
