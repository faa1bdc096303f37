"""The intent model that was in use, or the one that a changed workspace would have led to."""

import logging
from functools import lru_cache

from deskhand.domain.models import Encoder
from deskhand.domain.ports import ActiveModel
from deskhand.domain.snapshots import ModelSnapshot
from deskhand.inference.intent.finite import NotFiniteError
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.parallel import use_one_blas_thread
from deskhand.replay.archive import Archive
from deskhand.replay.fakes.current_case import CurrentCase
from deskhand.training.dataset import DEFAULT_PRECISION, combine_examples, examples_digest
from deskhand.workspace.settings import Workspace

log = logging.getLogger(__name__)

ModelAndTeams = tuple[ActiveModel, frozenset[str]]
"""A model, and the teams that its history names."""


class PastModels:
    def __init__(
        self, current: CurrentCase, archive: Archive, workspace: Workspace, encoder: Encoder
    ) -> None:
        self._current, self._archive, self._workspace = current, archive, workspace
        self._encoder = encoder
        # It may have to train in the middle of a batch, while other threads read tickets.
        use_one_blas_thread()
        # Workers change over to a new model at slightly different moments.
        self.choose = lru_cache(maxsize=2)(self._choose)

    def active(self, tenant: str) -> ActiveModel:
        return self._current.state.model

    def teams(self, tenant: str) -> frozenset[str]:
        return self._current.state.teams

    def _choose(self, version: int | None) -> ModelAndTeams | None:
        """None if that version is no longer kept, or cannot be used."""
        if version is None:
            return self._trained(None), frozenset()
        if (snapshot := self._archive.model(version)) is None:
            return None
        made_with = (snapshot.playbook_digest, snapshot.base_encoder)
        if made_with != (examples_digest(self._workspace), self._encoder.name):
            return self._trained(snapshot), frozenset(snapshot.teams)
        try:
            model = TrainedIntentModel.from_bytes(snapshot.weights, self._encoder)
        except NotFiniteError:
            log.warning("Intent model %d holds NaN or infinity, so it is not replayed.", version)
            return None
        return ActiveModel(version, model), frozenset(snapshot.teams)

    def _trained(self, like: ModelSnapshot | None) -> ActiveModel:
        """It has no version, so like any new model it has earned no automation."""
        from deskhand.inference.intent.training import train

        history, reviewed = (like.history, like.reviewed) if like else ((), ())
        if not (examples := combine_examples(self._workspace, history, reviewed)):
            return ActiveModel(None, None)
        log.info("Learning intents again, because the examples or the encoder differ.")
        precision = like.target_precision if like else DEFAULT_PRECISION
        return ActiveModel(None, train(examples, self._encoder, target_precision=precision)[0])
