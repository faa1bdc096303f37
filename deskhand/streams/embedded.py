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
_MODEL_STAGES = ("interpret", "assemble")


def run_embedded(
    stages: Sequence[str], processor: Callable[[str], Processor], stop: threading.Event
) -> None:
    """`processor` is called before each batch, since it changes with the workspace."""
    groups = [[each] for each in stages if each in _MODEL_STAGES]
    groups.append([each for each in stages if each not in _MODEL_STAGES])
    with ThreadPoolExecutor(len(groups), thread_name_prefix="stages") as threads:
        for future in [threads.submit(_run_stages, each, processor, stop) for each in groups]:
            future.result()


def _run_stages(
    stages: Sequence[str], processor: Callable[[str], Processor], stop: threading.Event
) -> None:
    def run_once() -> bool:
        return any([_run_batch(processor(each), each) for each in stages])  # noqa: C419

    try:
        while not stop.is_set():
            if not retry_while_unavailable(run_once, stop):
                stop.wait(_IDLE_SECONDS)
    finally:
        # Stop every thread: with only some stages, a worker looks alive but finishes nothing.
        stop.set()


@dataclass(frozen=True)
class EmbeddedRunner:
    processor: Processor
    stages: Sequence[str]

    def drain(self) -> None:
        """Returns when nothing is due."""
        while any([_run_batch(self.processor, each) for each in self.stages]):  # noqa: C419
            pass


def _run_batch(processor: Processor, stage: str) -> bool:
    """Processes the stage's next batch, and returns whether there was one."""
    topics = [topic.name for topic in read_by(stage)]
    # A ticket leads to several actions, so the last stages take more at a time to keep up.
    limit = BATCH_SIZE * (4 if stage in ("deliver", "learn") else 1)
    events = processor.event_store.pending(topics, processor.clock(), limit)
    if events:
        processor.process(stage, events)
    return bool(events)
