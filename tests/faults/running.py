"""Plays a schedule, waits for the workers to recover by themselves, and asks the checker."""

import logging
import signal
import time
from contextlib import ExitStack
from dataclasses import dataclass

from tests.faults.checker import MAY_YET_MEND
from tests.faults.cluster import open_cluster

_STATE = """
    select (select max(seq) from deskhand.events),
        (select count(*) from deskhand.unsent_events)
        + (select count(*) from deskhand.pending_events where due_at < now() + interval '1 min')
        + (select count(*) from deskhand.dispatches where state = 'waiting')
        + (select count(*) from deskhand.remote_threads where due_at is not null)
"""
_PROPOSED = "select count(*) from deskhand.events where topic = 'actions.proposed'"
_TICKETS_AFTER_RESTORE = 30
_QUIET_SECONDS = 2
_STUCK_SECONDS = 120

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    violations: dict[str, list[str]]
    figures: dict[str, int]


def run(folder, setup, rounds, stuck_seconds=_STUCK_SECONDS):
    """After `stuck_seconds` in which nothing at all happens, what is missing is lost."""
    with open_cluster(folder, setup) as cluster:
        share = -(-setup.tickets // len(rounds))
        for number, faults in enumerate(rounds, start=1):
            log.info("%s: %s", setup.runner, "; ".join(map(_described, faults)))
            # Some first, so that the fault and the backup find work under way.
            cluster.feed(share // 3)
            if number == len(rounds):
                cluster.back_up()
            with ExitStack() as stack:
                for fault, *arguments in faults:
                    stack.enter_context(fault(cluster, *arguments))
                cluster.feed(share - share // 3)
            _let_catch_up(cluster, share)
        checker, violations = _judged(cluster, stuck_seconds)
        exits = cluster.fleet.exits
        kills = sum(status == -signal.SIGKILL for status, _ in exits)
        ends = {"workers killed": kills, "workers that stopped": len(exits) - kills}
        log.info("%s: restore", setup.runner)
        with cluster.restored() as restored:
            restored.feed(_TICKETS_AFTER_RESTORE)
            after, later_violations = _judged(restored, stuck_seconds)
        violations |= {f"{name}, after the restore": e for name, e in later_violations.items()}
        figures = checker.figures()
        figures["replies after the restore"] = (
            after.figures()["replies received"] - figures["replies received"]
        )
        figures["held back by the restore"] = after.held_back()
        return Result(violations, figures | ends)


def _judged(cluster, stuck_seconds):
    checker, is_idle = _settled(cluster, stuck_seconds)
    violations = checker.violations()
    crashes = [f"see {log}" for status, log in cluster.fleet.exits if not _is_excused(status, log)]
    if unrecovered := crashes + ([] if is_idle else ["work is still waiting"]):
        violations["no recovery"] = unrecovered
    return checker, violations


def _let_catch_up(cluster, slack):
    """Or else every fault would strike the same few tickets, and the rest would pass in peace."""
    wanted = sum(each.is_ticket for each in cluster.traffic.written) - slack
    done, moved_at = 0, time.monotonic()
    while done < wanted and time.monotonic() - moved_at < _STUCK_SECONDS:
        if (count := cluster.ask(_PROPOSED)[0]) > done:
            done, moved_at = count, time.monotonic()
        else:
            time.sleep(1)


def _settled(cluster, stuck_seconds):
    before, changed_at, checked = None, time.monotonic(), None
    while True:
        # This sends the reviews that wait.
        cluster.write([])
        state, now = (*cluster.ask(_STATE), len(cluster.outside.inbox)), time.monotonic()
        if state != before:
            before, changed_at = state, now
        is_idle, quiet = state[1] == 0, now - changed_at
        if quiet > (stuck_seconds if is_idle else _STUCK_SECONDS):
            return cluster.checker(), is_idle
        if is_idle and quiet > _QUIET_SECONDS and checked != state:
            checker, checked = cluster.checker(), state
            if checker.violations().keys().isdisjoint(MAY_YET_MEND):
                return checker, True
        time.sleep(0.5)


def _is_excused(status, log):
    """A worker stops by design if a server is down at its start."""
    said = log.read_text()
    could_not_start = "Running" not in said and "Error: Cannot" in said
    return status == -signal.SIGKILL or could_not_start


def _described(fault):
    return " ".join(str(getattr(each, "__name__", each)) for each in fault)
