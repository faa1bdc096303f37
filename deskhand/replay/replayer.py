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
from deskhand.replay.case import Absent, Case, Step
from deskhand.replay.fakes.current_case import ReplayState
from deskhand.replay.fakes.environment import ReplayEnvironment, WhatIf
from deskhand.replay.fakes.intents import PastModels
from deskhand.streams.pipeline import Pipeline
from deskhand.streams.stage_factory import DECIDING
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
        self._world = ReplayEnvironment(archive, what_if, folders)
        self._crew = lru_cache(maxsize=4)(self._new_crew)
        self._policy = lru_cache(maxsize=16)(archive.policy)
        # Or each thread would load, and perhaps train, the same model.
        self._loading = threading.Lock()
        self._outdated = {
            *((WITHDRAWN.name, VISIBLE.name) if what_if.docs else ()),
            *((TEAMS.name,) if what_if.model else ()),
        }

    def find(self, keys: Collection[EventKey]) -> dict[EventKey, AnyEvent]:
        events = self._world.stand.scene.events
        return {key: events[key] for key in keys if key in events}

    def run(
        self, cases: Iterable[Case | Absent], batch_size: int = BATCH_SIZE
    ) -> Iterator[Replayed | Absent]:
        """In the order given."""
        for batch in batched(cases, batch_size):
            whole = [each for each in batch if isinstance(each, Case)]
            done = dict(self._by_shelf(whole))
            yield from (each if isinstance(each, Absent) else done[id(each)] for each in batch)

    def _by_shelf(self, cases: Sequence[Case]) -> Iterator[tuple[int, Replayed | Absent]]:
        """Workers' tickets interleave, and going back and forth would rebuild the index.

        The first case of each shelf goes alone, so that one thread builds it for all.
        """
        for _, (first, *others) in groupby(sorted(cases, key=_shelf_order), _shelf_order):
            yield id(first), self._replay(first)
            yield from zip(map(id, others), parallel_map(self._replay, others), strict=True)

    def _replay(self, case: Case) -> Replayed | Absent:
        scene = self._world.stand.scene = ReplayState(case)
        try:
            steps, doubts = self._steps(scene)
        except _NotKeptError as error:
            return Absent(case.ticket.data.id, str(error))
        return Replayed(case, case.model_copy(update={"steps": steps}), tuple(scene.gaps), doubts)

    def _steps(self, scene: ReplayState) -> tuple[tuple[Step, ...], tuple[str, ...]]:
        case, steps, doubts = scene.case, [], set()
        conversations, event = {case.ticket.key: case.conversation}, case.ticket
        for position, stage in enumerate(DECIDING):
            then = _step_at(case, position)
            conversations[event.key] = reduce(
                Conversation.after, then.meanwhile, conversations[event.key]
            )
            with self._loading:
                pipeline, notes = self._set_scene(scene, then), self._notebook(then.witness)
            notebooks = {(event.tenant, event.id): notes}
            outputs = pipeline.step(stage, [event], conversations, then.witness.at, notebooks)
            scene.events |= {(each.tenant, each.id): each for each in outputs}
            steps.append(then.model_copy(update={"outputs": tuple(outputs)}))
            if notes.shelf and scene.shelf and notes.shelf.taught != scene.shelf.taught:
                doubts.add("approved questions that helped its search have since been erased")
            following = DECIDING[position + 1 : position + 2]
            if not (inputs := [each for each in outputs if each.topic.reader in following]):
                break
            event = inputs[0]
        return tuple(steps), tuple(doubts)

    def _set_scene(self, scene: ReplayState, step: Step) -> Pipeline:
        if (crew := self._crew_for(step.witness)) is None:
            raise _NotKeptError("the workspace that handled it is not kept")
        scene.shelf = step.witness.shelf or scene.shelf
        if step.stage == "interpret":
            version = self._what_if.model[1] if self._what_if.model else step.witness.model
            if (chosen := crew.models.choose(version)) is None:
                raise _NotKeptError(
                    "the intent model that read it is no longer kept, so give --model"
                )
            scene.model, scene.teams = chosen
        return crew.pipeline

    def _notebook(self, witness: StageInputs) -> ReadRecorder:
        known = (each for each in witness.notes if each.question not in self._outdated)
        return ReadRecorder(known, None if witness.policy is None else self._policy(witness.policy))

    def _crew_for(self, witness: StageInputs) -> _Stages | None:
        return self._crew("" if self._what_if.workspace else witness.workspace)

    def _new_crew(self, version: str) -> _Stages | None:
        if (workspace := self._what_if.workspace) is None:
            if (files := self._archive.workspace_files(version)) is None:
                return None
            workspace = parse_workspace(files, Path(f"recorded workspace {version}"))
        parts, models = self._world.parts(workspace)
        return _Stages(parts.pipeline(self), models)


def _step_at(case: Case, position: int) -> Step:
    """A stage that the message never reached runs at the moment of the last one that it did."""
    if position < len(case.steps):
        return case.steps[position]
    return Step(stage=DECIDING[position], witness=case.steps[-1].witness, outputs=())


def _shelf_order(case: Case) -> tuple[int, int]:
    mark = next(filter(None, (each.witness.shelf for each in case.steps)), None)
    return (mark.docs, mark.approvals) if mark else (0, 0)
