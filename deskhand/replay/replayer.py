"""Takes cases through the deciding stages again, each by itself and in memory."""

import threading
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import groupby
from pathlib import Path

from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent
from deskhand.domain.ports import EventKey
from deskhand.domain.recorded_reads import TEAMS, VISIBLE, WITHDRAWN, ReadRecorder, StageInputs
from deskhand.domain.util.batching import batched
from deskhand.inference.parallel import parallel_map
from deskhand.replay.archive import Archive
from deskhand.replay.case import Case, SkippedCase, Step
from deskhand.replay.fakes.current_case import ReplayState
from deskhand.replay.fakes.environment import ReplayEnvironment, WhatIf
from deskhand.replay.fakes.intents import PastModels
from deskhand.streams.pipeline import Pipeline
from deskhand.streams.stage_factory import DECIDING_STAGES
from deskhand.workspace.loader import parse_workspace

BATCH_SIZE = 128


@dataclass(frozen=True)
class Replayed:
    before: Case
    after: Case
    gaps: tuple[str, ...]
    """What was needed and never recorded. With any, `after` is not to be believed."""
    doubts: tuple[str, ...] = ()
    """What is missing, and matters only if the outcome differs."""


@dataclass(frozen=True)
class _Stages:
    pipeline: Pipeline
    models: PastModels


class _NotKeptError(Exception):
    pass


class Replayer:
    def __init__(self, archive: Archive, what_if: WhatIf, folders: Sequence[Path]) -> None:
        """`folders` are workspaces, in which to look for models that are named by a path."""
        self._archive, self._what_if = archive, what_if
        self._environment = ReplayEnvironment(archive, what_if, folders)
        self._stages = lru_cache(maxsize=4)(self._new_stages)
        self._policy = lru_cache(maxsize=16)(archive.policy)
        # Without the lock, each thread would load, and perhaps train, the same model.
        self._loading = threading.Lock()
        self._outdated = {
            *((WITHDRAWN.name, VISIBLE.name) if what_if.docs else ()),
            *((TEAMS.name,) if what_if.model else ()),
        }

    def find(self, keys: Collection[EventKey]) -> dict[EventKey, AnyEvent]:
        events = self._environment.current_case.state.events
        return {key: events[key] for key in keys if key in events}

    def run(
        self, cases: Iterable[Case | SkippedCase], batch_size: int = BATCH_SIZE
    ) -> Iterator[Replayed | SkippedCase]:
        """In the order given."""
        for batch in batched(cases, batch_size):
            whole = [each for each in batch if isinstance(each, Case)]
            done = dict(self._by_index_version(whole))
            yield from (each if isinstance(each, SkippedCase) else done[id(each)] for each in batch)

    def _by_index_version(
        self, cases: Sequence[Case]
    ) -> Iterator[tuple[int, Replayed | SkippedCase]]:
        """Groups cases by index version, because alternating versions would rebuild the index.

        The first case of each version goes alone, so that one thread builds it for all.
        """
        for _, (first, *others) in groupby(sorted(cases, key=_index_version), _index_version):
            yield id(first), self._replay(first)
            yield from zip(map(id, others), parallel_map(self._replay, others), strict=True)

    def _replay(self, case: Case) -> Replayed | SkippedCase:
        state = self._environment.current_case.state = ReplayState(case)
        try:
            steps, doubts = self._steps(state)
        except _NotKeptError as error:
            return SkippedCase(case.ticket.data.id, str(error))
        return Replayed(case, case.model_copy(update={"steps": steps}), tuple(state.gaps), doubts)

    def _steps(self, state: ReplayState) -> tuple[tuple[Step, ...], tuple[str, ...]]:
        case, steps, doubts = state.case, [], set()
        conversations, event = {case.ticket.key: case.conversation}, case.ticket
        for position, stage in enumerate(DECIDING_STAGES):
            step = _step_at(case, position)
            before = conversations[event.key]
            conversations[event.key] = reduce(Conversation.after, step.meanwhile, before)
            with self._loading:
                pipeline, reads = self._prepare(state, step), self._recorder(step.witness)
            recorders = {(event.tenant, event.id): reads}
            outputs = pipeline.step(stage, [event], conversations, step.witness.at, recorders)
            state.events |= {(each.tenant, each.id): each for each in outputs}
            steps.append(step.model_copy(update={"outputs": tuple(outputs)}))
            searched, recorded = reads.index_version, state.index_version
            if searched and recorded and searched.taught != recorded.taught:
                doubts.add("approved questions that helped its search have since been erased")
            following = DECIDING_STAGES[position + 1 : position + 2]
            if not (inputs := [each for each in outputs if each.topic.reader in following]):
                break
            event = inputs[0]
        return tuple(steps), tuple(doubts)

    def _prepare(self, state: ReplayState, step: Step) -> Pipeline:
        if (stages := self._stages_for(step.witness)) is None:
            raise _NotKeptError("the workspace that handled it is not kept")
        state.index_version = step.witness.shelf or state.index_version
        if step.stage == "interpret":
            version = self._what_if.model[1] if self._what_if.model else step.witness.model
            if (chosen := stages.models.choose(version)) is None:
                raise _NotKeptError(
                    "the intent model that read it is no longer kept, so give --model"
                )
            state.model, state.teams = chosen
        return stages.pipeline

    def _recorder(self, inputs: StageInputs) -> ReadRecorder:
        known = (each for each in inputs.notes if each.question not in self._outdated)
        return ReadRecorder(known, None if inputs.policy is None else self._policy(inputs.policy))

    def _stages_for(self, inputs: StageInputs) -> _Stages | None:
        return self._stages("" if self._what_if.workspace else inputs.workspace)

    def _new_stages(self, version: str) -> _Stages | None:
        if (workspace := self._what_if.workspace) is None:
            if (files := self._archive.workspace_files(version)) is None:
                return None
            workspace = parse_workspace(files, Path(f"recorded workspace {version}"))
        dependencies, models = self._environment.dependencies(workspace)
        return _Stages(dependencies.pipeline(self), models)


def _step_at(case: Case, position: int) -> Step:
    """A stage that the message never reached runs at the moment of the last one that it did."""
    if position < len(case.steps):
        return case.steps[position]
    return Step(stage=DECIDING_STAGES[position], witness=case.steps[-1].witness, outputs=())


def _index_version(case: Case) -> tuple[int, int]:
    version = next(filter(None, (each.witness.shelf for each in case.steps)), None)
    return (version.docs, version.approvals) if version else (0, 0)
