"""Trains, stores and serves each tenant's intent model."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from deskhand.domain.models import OUT_OF_SCOPE, Advance, Encoder, Example
from deskhand.domain.ports import ActiveModel
from deskhand.domain.util.keyed_locks import KeyedLocks
from deskhand.domain.util.sized_cache import SizedCache
from deskhand.inference.intent.finite import NotFiniteError
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.report import TrainingReport
from deskhand.inference.parallel import use_one_blas_thread
from deskhand.text.redaction.masking import mask_secrets
from deskhand.training.dataset import DEFAULT_PRECISION, combine_examples, examples_digest
from deskhand.training.model_store import SHARED, ModelStore, ModelVersion, Recipe
from deskhand.training.reviewed_examples import PostgresReviewedExamples
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace

# A tuned encoder is held as stored, and again as a loaded model with its tokenizer and buffers.
_LOADED_ENCODER_RATIO = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CandidateModel:
    model: TrainedIntentModel
    report: TrainingReport
    recipe: Recipe


@dataclass(frozen=True)
class _LoadedModel:
    active: ActiveModel
    size: int
    playbook_digest: str
    chosen_number: int
    """The store's active version, for which an older one that fits the playbooks may stand in."""


ModelCache = SizedCache[str, _LoadedModel]
"""By tenant. It outlasts a change of the workspace."""


class IntentRegistry:
    def __init__(
        self,
        store: ModelStore,
        reviewed: PostgresReviewedExamples,
        workspace: Workspace,
        encoder: Encoder,
        cache: ModelCache,
    ) -> None:
        self._store, self._workspace, self._encoder = store, workspace, encoder
        self._reviewed = reviewed
        self._playbook_digest = examples_digest(workspace)
        self._cache, self._locks = cache, KeyedLocks()
        self._rejected: set[tuple[str, int]] = set()
        # It may have to train while other threads read tickets.
        use_one_blas_thread()

    def active(self, tenant: str) -> ActiveModel:
        """Asks the store each time, so that running workers pick up a new model or a rollback."""
        chosen = self._store.active(tenant)
        if chosen is None and tenant != SHARED:
            # Its model may have been erased.
            self._cache.remove(tenant)
            return self.active(SHARED) if self._workspace.examples else ActiveModel(None, None)
        if cached := self._cached(tenant, chosen):
            return cached.active
        # Loading may mean training, which only this tenant's tickets should wait for.
        with self._locks.of(tenant):
            # Another thread may have done the work meanwhile, and made a new version active.
            chosen = self._store.active(tenant)
            if chosen or tenant == SHARED:
                loaded = self._cached(tenant, chosen) or self._load(tenant, chosen)
                self._cache.put(tenant, loaded, loaded.size)
                return loaded.active
        return self.active(tenant)

    def version(self, tenant: str) -> int | None:
        """The active model's version, without loading or training it. None if it is not trained."""
        chosen = self._store.active(tenant)
        if chosen is None and tenant != SHARED:
            return self.version(SHARED) if self._workspace.examples else None
        number = self._compatible_version(tenant, chosen)
        return number and _event_version(tenant, number)

    def intents(self, tenant: str) -> set[str]:
        """The intents of the playbooks and of the active model's data, without loading it."""
        playbook_intents = self._workspace.playbooks.keys() - {DEFAULT_PLAYBOOK}
        return {
            OUT_OF_SCOPE,
            *playbook_intents,
            *self._store.intents(tenant, self._recipe(tenant).dataset),
        }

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

        masked = [replace(example, text=mask_secrets(example.text)) for example in history]
        # An erasure takes this lock too. It could not reach the rows that are held here.
        with self._reviewed.retraining_lock(tenant):
            history = self._store.without_erased(tenant, masked)
            if erased := len(masked) - len(history):
                log.warning("Left out %d of the rows, which came from erased customers.", erased)
            examples = [*history, *self._workspace.examples]
            if tune:
                model, report = tune_and_train(
                    examples, self._encoder.model, target_precision=precision, progress=progress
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
            return self.adopt(tenant, CandidateModel(model, report, recipe)), report

    def training_examples(self, tenant: str, reviewed_until: int) -> list[Example]:
        """The history, the playbooks' examples, and the reviewed tickets that are not held out."""
        reviewed = self._reviewed.until(tenant, reviewed_until)
        for_training = (Example(each.text, each.intent) for each in reviewed if not each.held_out)
        history = self._store.examples(tenant, self._recipe(tenant).dataset)
        return combine_examples(self._workspace, history, for_training)

    def candidate(
        self,
        tenant: str,
        reviewed_until: int,
        progress: Callable[[str, int], Advance] | None = None,
    ) -> CandidateModel:
        """Trains with the active model's recipe, today's playbook examples and these reviews."""
        from deskhand.inference.intent.training import train

        recipe, encoder = self._recipe(tenant), self._training_encoder(tenant)
        examples = self.training_examples(tenant, reviewed_until)
        precision = recipe.target_precision
        model, report = train(examples, encoder, target_precision=precision, progress=progress)
        recipe = replace(
            recipe,
            playbook_digest=self._playbook_digest,
            encoder=model.encoder_name,
            base_encoder=self._encoder.name,
            reviewed_until=reviewed_until,
        )
        return CandidateModel(model, report, recipe)

    def adopt(
        self, tenant: str, candidate: CandidateModel, like: ModelVersion | None = None
    ) -> int:
        report, weights = candidate.report.model_dump_json(), candidate.model.to_bytes()
        return self._store.add(tenant, candidate.recipe, report, weights, like)

    def activate(self, tenant: str, number: int) -> None:
        """Loads the model first, so that a broken one does not replace a working one."""
        self._load_weights(tenant, number)
        self._store.activate(tenant, number)

    def _cached(self, tenant: str, chosen: ModelVersion | None) -> _LoadedModel | None:
        cached = self._cache.get([tenant]).get(tenant)
        if chosen and cached and cached.playbook_digest == self._playbook_digest:
            return cached if cached.chosen_number == chosen.number else None
        return None

    def _load(self, tenant: str, chosen: ModelVersion | None) -> _LoadedModel:
        try:
            compatible = self._compatible_version(tenant, chosen)
            number = compatible or self._refit(tenant, chosen)
        except NotFiniteError as error:
            if chosen is None or not self._is_usable(tenant, chosen):
                raise
            log.error("%s", error)
            compatible = number = chosen.number
        weights = self._store.weights(tenant, number)
        try:
            model = TrainedIntentModel.from_bytes(weights, self._encoder)
        except NotFiniteError:
            return self._load(tenant, self._reject(tenant, number, chosen))
        return _LoadedModel(
            ActiveModel(_event_version(tenant, number), model),
            len(weights) + _LOADED_ENCODER_RATIO * len(model.parameters.tuned_encoder or b""),
            self._playbook_digest,
            chosen.number if chosen and compatible else number,
        )

    def _is_usable(self, tenant: str, version: ModelVersion) -> bool:
        is_rejected = (tenant, version.number) in self._rejected
        # A tuned model carries its own encoder, so calibrating the base one does not outdate it.
        bases = {self._encoder.name, self._encoder.model if version.recipe.is_tuned else None}
        return version.recipe.base_encoder in bases and not is_rejected

    def _reject(self, tenant: str, number: int, chosen: ModelVersion | None) -> ModelVersion | None:
        """Rolls back from a stored model that holds NaN. Returns the one that is now chosen."""
        log.error("Intent model %d of %s holds NaN or infinity, so it is not used.", number, tenant)
        self._rejected.add((tenant, number))
        earlier = [each for each in self._store.versions(tenant) if each.number < number]
        if not (earlier and chosen and chosen.number == number):
            return chosen
        log.warning("Going back to intent model %d.", earlier[-1].number)
        self._store.activate(tenant, earlier[-1].number)
        return earlier[-1]

    def _recipe(self, tenant: str) -> Recipe:
        if chosen := self._store.active(tenant):
            return chosen.recipe
        encoder = self._encoder.name
        return Recipe(None, self._playbook_digest, encoder, encoder, DEFAULT_PRECISION, [])

    def _compatible_version(self, tenant: str, chosen: ModelVersion | None) -> int | None:
        """The chosen model or, if that is outdated, a stored one retrained from the same data."""
        if chosen and self._is_compatible(tenant, chosen):
            return chosen.number
        wanted = _training_inputs(chosen.recipe if chosen else self._recipe(tenant))
        # Reuse it, or during a deploy workers with old and new playbooks would retrain for ever.
        for version in reversed(self._store.versions(tenant)):
            if self._is_compatible(tenant, version) and _training_inputs(version.recipe) == wanted:
                return version.number
        return None

    def _refit(self, tenant: str, chosen: ModelVersion | None) -> int:
        log.info("Learning intents from the playbooks' examples.")
        if chosen and chosen.recipe.is_tuned:
            log.warning("The new model is not tuned. Run `deskhand train --tune` again for that.")
        reviewed_until = chosen.recipe.reviewed_until if chosen else 0
        return self.adopt(tenant, self.candidate(tenant, reviewed_until), like=chosen)

    def _is_compatible(self, tenant: str, version: ModelVersion) -> bool:
        is_current = version.recipe.playbook_digest == self._playbook_digest
        return is_current and self._is_usable(tenant, version)

    def _load_weights(self, tenant: str, number: int) -> TrainedIntentModel:
        return TrainedIntentModel.from_bytes(self._store.weights(tenant, number), self._encoder)

    def _training_encoder(self, tenant: str) -> Encoder:
        """A tuned encoder is kept as it is, since tuning again would need torch."""
        chosen = self._store.active(tenant)
        if chosen and chosen.recipe.is_tuned and self._is_compatible(tenant, chosen):
            return self._load_weights(tenant, chosen.number).encoder
        return self._encoder


def _event_version(tenant: str, number: int) -> int:
    """The shared model's versions are negative in events, to tell them from a tenant's own."""
    return -number if tenant == SHARED else number


def _training_inputs(recipe: Recipe) -> tuple[object, ...]:
    return recipe.dataset, recipe.target_precision, recipe.reviewed_until
