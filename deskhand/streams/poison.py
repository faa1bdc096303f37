"""Finds the one item of a batch that ends every process which takes it up."""

import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

from deskhand.store.crash_counts import CrashCounter

_DEATHS_BEFORE_SUSPICION = 2
_DEATHS_ALONE = 2
# Stages share a process, and an innocent suspect must not be at work when a guilty one ends it.
_ONE_SUSPECT_AT_A_TIME = threading.Lock()

_Item = TypeVar("_Item")
_Output = TypeVar("_Output")


def isolate_poison(
    crash_counter: CrashCounter,
    stage: str,
    named: Mapping[str, _Item],
    *,
    together: Callable[[], list[_Output]],
    alone: Callable[[_Item], list[_Output]],
    give_up: Callable[[_Item], list[_Output]],
) -> list[_Output]:
    """Works on the items together, unless processes keep dying of them."""
    deaths = crash_counter.record_batch(stage, list(named), alone=False)
    if all(each.in_all < _DEATHS_BEFORE_SUSPICION for each in deaths):
        return together()
    outputs = []
    for name, item in named.items():
        with _ONE_SUSPECT_AT_A_TIME:
            [own] = crash_counter.record_batch(stage, [name], alone=True)
            outputs += give_up(item) if own.alone >= _DEATHS_ALONE else alone(item)
            # It has survived, and must not be blamed for a later death.
            crash_counter.record_batch(stage, [], alone=False)
    return outputs
