"""Runs tickets through workers under seeded faults. See docs/explanation/fault-testing.md."""

import argparse
import logging
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.cluster import Setup
from tests.faults.running import run
from tests.faults.safeguards import REMOVALS
from tests.faults.schedule import long_schedule, short_schedule

_RUNNERS = ("kafka", "embedded")
_WORKERS = 3
_CASES_SHOWN = 10


def _holds(runner, given):
    folder, start = Path(tempfile.mkdtemp(prefix="deskhand-faults-")), time.monotonic()
    print(f"{runner}: the logs are in {folder}.", flush=True)
    without = tuple(given.without)
    setup = Setup(runner, given.seed, given.tickets, _WORKERS, given.short, without)
    schedule = short_schedule if given.short else long_schedule
    result = run(folder, setup, schedule(runner, given.seed))
    figures = result.figures | {"seconds": round(time.monotonic() - start)}
    lines = [f"{name}: {figure:,}" for name, figure in figures.items()]
    for promise, cases in result.violations.items():
        lines += [f"FAILED, {promise}: {len(cases):,}", *(f"  {e}" for e in cases[:_CASES_SHOWN])]
    if not result.violations:
        lines.append("Every promise held.")
    print("\n  ".join([f"{runner}, seed {given.seed}", *lines]), flush=True)
    if not (result.violations or given.keep):
        shutil.rmtree(folder)
    return not result.violations


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description=__doc__)
    parser.add_argument("--tickets", type=int, default=10_000, help="for each runner, at least")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runner", choices=_RUNNERS, action="append", help="both by default")
    parser.add_argument("--keep", action="store_true", help="the logs, even if all is well")
    parser.add_argument("--short", action="store_true", help="the schedule and waits of the tests")
    parser.add_argument(
        "--without", choices=REMOVALS, action="append", default=[], help="a safeguard to remove"
    )
    given = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logging.getLogger("tests.faults").setLevel(logging.INFO)
    # Leaving by an exception stops the servers and the workers on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    sys.exit(not all([_holds(each, given) for each in given.runner or _RUNNERS]))  # noqa: C419


if __name__ == "__main__":
    main()
