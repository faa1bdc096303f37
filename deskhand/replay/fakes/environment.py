"""Builds the deciding stages' dependencies, with a fake in place of each live source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from deskhand.automation.config_fingerprint import ConfigFingerprints
from deskhand.automation.granting import Granter
from deskhand.context.records import RecordFinder
from deskhand.context.search.tenant_index import IndexCache
from deskhand.domain.grants import Policy
from deskhand.domain.models import Encoder
from deskhand.inference.llm.assistant import Assistant
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.inference.onnx.reranker import OnnxReranker
from deskhand.replay.archive import Archive
from deskhand.replay.fakes.current_case import CurrentCase
from deskhand.replay.fakes.customers import NoPastTickets, PastCustomers, UnrecordedSource
from deskhand.replay.fakes.docs import OtherDocs, PastDocuments
from deskhand.replay.fakes.intents import PastModels
from deskhand.streams.stage_factory import StageDependencies
from deskhand.workspace.loader import model_name
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class WhatIf:
    """With nothing set, everything is as it was."""

    workspace: Workspace | None = None
    model: tuple[Archive, int] | None = None
    docs: OtherDocs = field(default_factory=OtherDocs)


@dataclass(frozen=True)
class _NoTokens:
    """The gateway asks its budget before each request, so with this one it makes none."""

    current_case: CurrentCase

    def remaining(self, tenant: str) -> int:
        self.current_case.state.report_missing("what the language model would have answered")
        return 0

    def spend(self, tenant: str, tokens: int) -> None:
        """Never reached."""


@dataclass(frozen=True)
class _UnknownPolicy:
    """The policy is recorded whenever it is read, so a call to this means a gap in the record."""

    current_case: CurrentCase

    def current(self, tenant: str) -> Policy:
        self.current_case.state.report_missing("which actions had earned automation")
        return Policy()


class _BuiltInCalibration:
    """A tenant's own calibration is recorded whenever it has one."""

    def current(self, tenant: str) -> None:
        return None


class _NoCorrections:
    """The move that a correction gave a message is recorded with that message."""

    def latest(self, tenant: str) -> tuple[()]:
        return ()


class ReplayEnvironment:
    """Workspaces that name the same models share them, and the index that is built with them."""

    def __init__(self, archive: Archive, what_if: WhatIf, folders: Sequence[Path]) -> None:
        self.current_case = CurrentCase()
        self._archive, self._what_if, self._folders = archive, what_if, folders
        self._encoder: Callable[[str], Encoder] = cache(OnnxEncoder)
        self._reranker, self._entailment = cache(OnnxReranker), cache(OnnxEntailment)
        self._docs = cache(self._new_docs)

    def dependencies(self, workspace: Workspace) -> tuple[StageDependencies, PastModels]:
        settings, current = workspace.settings, self.current_case
        named = {role: self._resolve_model(name) for role, name in settings.models}
        encoder = self._encoder(named["encoder"])
        document_store, indexes = self._docs(named["encoder"])
        trained_in = self._what_if.model[0] if self._what_if.model else self._archive
        models = PastModels(current, trained_in, workspace, encoder)
        live = {
            kind: UnrecordedSource(current, kind, each) for kind, each in settings.sources.items()
        }
        llm = settings.llm and settings.llm.model_copy(update={"key_env": None})
        dependencies = StageDependencies(
            workspace,
            encoder,
            self._reranker(named["reranker"]),
            self._entailment(named["entailment"]),
            Assistant(llm, _NoTokens(current)),
            models,
            document_store,
            indexes,
            RecordFinder(
                PastCustomers(current, self._archive, workspace), live, settings.shared_records
            ),
            NoPastTickets(),
            Granter(_UnknownPolicy(current), ConfigFingerprints(workspace)),
            _BuiltInCalibration(),
            _NoCorrections(),
        )
        return dependencies, models

    def _new_docs(self, encoder_name: str) -> tuple[PastDocuments, IndexCache]:
        encoder = self._encoder(encoder_name)
        document_store = PastDocuments(
            self.current_case, self._archive, encoder, self._what_if.docs
        )
        return document_store, IndexCache(document_store, encoder, may_lag=False)

    def _resolve_model(self, name: str) -> str:
        places = (model_name(each, name) for each in self._folders)
        return next((each for each in places if each != name), name)
