"""The runner that needs no broker: each stage takes its pending events from Postgres."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from deskhand.domain.topics import read_by
from deskhand.streams.processor import BATCH_SIZE, Processor
from deskhand.streams.retry import retry_while_unavailable

_IDLE_SECONDS = 0.05
# These spend their time in the models, which leaves the interpreter free for the other stages,
# so each has a thread of its own.
_READING_STAGES = ("interpret", "assemble")


def run_embedded(
    stages: Sequence[str], processor: Callable[[str], Processor], stop: threading.Event
) -> None:
    """`processor` is asked before each batch, since it changes with the workspace."""
    lanes = [[each] for each in stages if each in _READING_STAGES]
    lanes.append([each for each in stages if each not in _READING_STAGES])
    with ThreadPoolExecutor(len(lanes), thread_name_prefix="stages") as threads:
        for lane in [threads.submit(_run_lane, each, processor, stop) for each in lanes]:
            lane.result()


def _run_lane(
    stages: Sequence[str], processor: Callable[[str], Processor], stop: threading.Event
) -> None:
    def turn() -> bool:
        return any([EmbeddedRunner(processor(each), [each]).turn() for each in stages])  # noqa: C419

    try:
        while not stop.is_set():
            if not retry_while_unavailable(turn, stop):
                stop.wait(_IDLE_SECONDS)
    finally:
        # A worker with half of its stages would look alive, and finish nothing.
        stop.set()


@dataclass(frozen=True)
class EmbeddedRunner:
    processor: Processor
    stages: Sequence[str]

    def drain(self) -> None:
        """Returns when nothing is due."""
        while self.turn():
            pass

    def turn(self) -> bool:
        """One batch for each stage. Says whether there was work."""
        return any([self._run_stage(stage) for stage in self.stages])  # noqa: C419

    def _run_stage(self, stage: str) -> bool:
        topics = [topic.name for topic in read_by(stage)]
        # A ticket leads to several actions, so the last stages take more at a time to keep up.
        limit = BATCH_SIZE * (4 if stage in ("deliver", "learn") else 1)
        events = self.processor.event_store.pending(topics, self.processor.clock(), limit)
        if events:
            self.processor.process(stage, events)
        return bool(events)
