"""Isolates a poison message: one that crashes every process which handles it."""

import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from deskhand.domain.util.time_slicing import slice_released
from deskhand.store.crash_counts import CrashCounter

_CRASHES_BEFORE_ISOLATING = 2
_MAX_CRASHES_ALONE = 2
# Stages share a process, so isolate one item at a time, or a crash could be blamed on another.
_ISOLATION_LOCK = threading.Lock()

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")


def isolate_poison(
    crash_counter: CrashCounter,
    stage: str,
    by_name: Mapping[str, _Item],
    *,
    together: Callable[[], list[_Output]],
    alone: Callable[[_Item], list[_Output]],
    give_up: Callable[[_Item], list[_Output]],
) -> list[_Output]:
    """Processes the items as one batch or, if processes keep crashing on them, one at a time."""
    crashes = crash_counter.record_batch(stage, list(by_name), alone=False)
    if all(each.total < _CRASHES_BEFORE_ISOLATING for each in crashes):
        return together()
    outputs = []
    for name, item in by_name.items():
        with slice_released(), _ISOLATION_LOCK:
            [own] = crash_counter.record_batch(stage, [name], alone=True)
            outputs += give_up(item) if own.alone >= _MAX_CRASHES_ALONE else alone(item)
            # Clear the record, so that this item is not blamed for a later crash.
            crash_counter.record_batch(stage, [], alone=False)
    return outputs
