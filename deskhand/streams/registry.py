"""Trains, stores and serves each tenant's intent model."""

import logging
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from deskhand.domain.base import digest
from deskhand.domain.models import Advance, Encoder, Example
from deskhand.domain.ports import ActiveModel
from deskhand.domain.workspace import Workspace
from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.report import TrainingReport
from deskhand.inference.text.masking import mask_secrets
from deskhand.store.models import ModelStore, ModelVersion, Recipe

DEFAULT_PRECISION = 0.98
# Tenants that have trained nothing share the model of the playbooks' examples. No tenant can
# have this name.
_SHARED = "*"

log = logging.getLogger(__name__)


class IntentRegistry:
    def __init__(
        self, store: ModelStore, workspace: Workspace, encoder: Encoder, tuned_encoders: Path
    ) -> None:
        self._store, self._workspace, self._encoder = store, workspace, encoder
        self._tuned_encoders = tuned_encoders
        self._playbook_digest = digest([vars(example) for example in workspace.examples])
        self._loaded: dict[str, tuple[int, ActiveModel]] = {}
        self._lock = threading.Lock()

    def active(self, tenant: str) -> ActiveModel:
        """Asks the store each time, so that running workers pick up a new model or a rollback."""
        chosen = self._store.active(tenant)
        if chosen is None and tenant != _SHARED:
            return self.active(_SHARED) if self._workspace.examples else ActiveModel(None, None)
        with self._lock:
            loaded = self._loaded.get(tenant)
            if chosen is None or loaded is None or loaded[0] != chosen.number:
                number = self._fitting_the_workspace(tenant, chosen)
                weights = self._store.weights(tenant, number)
                model = TrainedIntentModel.from_bytes(weights, self._encoder_named)
                newest = max(number, chosen.number if chosen else 0)
                loaded = self._loaded[tenant] = newest, ActiveModel(number, model)
            return loaded[1]

    def teams(self, tenant: str) -> frozenset[str]:
        chosen = self._store.active(tenant)
        return frozenset(chosen.recipe.teams if chosen else ())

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
            folder = self._tuned_encoders / uuid.uuid4().hex
            model, report = tune_and_train(
                examples, self._encoder.name, folder, target_precision=precision, progress=progress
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
        return self._store.add(tenant, recipe, report.model_dump_json(), model.to_bytes()), report

    def _fitting_the_workspace(self, tenant: str, chosen: ModelVersion | None) -> int:
        """The chosen model, or its like for today's playbook examples and encoder."""
        if chosen and self._fits(chosen.recipe):
            return chosen.number
        dataset = chosen.recipe.dataset if chosen else None
        precision = chosen.recipe.target_precision if chosen else DEFAULT_PRECISION
        # During a deploy, workers with old and new playbooks must not retrain in turns for ever.
        for version in reversed(self._store.versions(tenant)):
            recipe = version.recipe
            if self._fits(recipe) and (recipe.dataset, recipe.target_precision) == (
                dataset,
                precision,
            ):
                return version.number
        log.info("Learning intents from the playbooks' examples.")
        if chosen and chosen.recipe.encoder != chosen.recipe.base_encoder:
            log.warning("The new model is not tuned. Run `deskhand train --tune` again for that.")
        return self.train(tenant, self._store.examples(tenant, dataset), precision)[0]

    def _fits(self, recipe: Recipe) -> bool:
        return (recipe.playbook_digest, recipe.base_encoder) == (
            self._playbook_digest,
            self._encoder.name,
        )

    def _encoder_named(self, name: str) -> Encoder:
        if name == self._encoder.name:
            return self._encoder
        # The workspace may have moved since the encoder was tuned.
        return OnnxEncoder(str(self._tuned_encoders / Path(name).name))
