"""Streams labelled tickets through the automation policy, with the labels as its reviewers.

python benchmarks/automation.py DATA_FOLDER [--plot FILE] [--cache FOLDER] [--shuffles N]
"""

import argparse
import random
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from automation_plot import Panel, plot
from automation_streams import Phases, cached, plain, shifting
from numpy.typing import NDArray

from deskhand.automation.granting import earned
from deskhand.automation.statistics import Observation, ReviewStats
from deskhand.domain.grants import Policy
from deskhand.domain.payloads import Request

TOLERATED = 0.03
LAST = 500
# A worker weighs new reviews every few seconds, not after each.
LAG = 10


@dataclass(frozen=True)
class Run:
    """One entry a ticket."""

    automatic: NDArray[np.bool_]
    wrong: NDArray[np.bool_]

    def error(self, part: slice) -> float:
        return float((self.automatic & self.wrong)[part].sum() / max(1, self.automatic[part].sum()))


def stream(phases: Phases, seed: int) -> Run:
    """Nobody corrects an automatic label here, so the policy has only its own sample to go by."""
    rng = random.Random(seed)
    tickets = [each for phase in phases for each in rng.sample(phase, len(phase))]
    stats, policy, automatic = ReviewStats("classify", TOLERATED, lambda _: True), Policy(), []
    for place, ticket in enumerate(tickets):
        if place % LAG == 0:
            policy = Policy(cleared={"classify": stats.clearances(_fingerprint)})
        request = Request(text="", **ticket._asdict())
        mode, _ = earned(policy, "classify", f"{seed}/{place}", [request], _fingerprint)
        automatic.append(ticket.confident and mode == "automatic")
        if ticket.confident and mode == "review":
            stats.add(Observation(ticket.intent, ticket.confidence, ticket.is_wrong))
    return Run(np.array(automatic), np.array([each.is_wrong for each in tickets]))


def _fingerprint(intent: str) -> str:
    return "one model"


def steady_figures(run: Run) -> dict[str, float]:
    return {
        f"automatic, last {LAST} (%)": 100 * run.automatic[-LAST:].mean(),
        f"true error, last {LAST} (%)": 100 * run.error(slice(-LAST, None)),
        "true error, whole stream (%)": 100 * run.error(slice(None)),
        "tickets before the first automatic": [*run.automatic, True].index(True),
    }


def shift_figures(run: Run, shift: int) -> dict[str, float]:
    after = run.automatic[shift:]
    return {
        "automatic, 200 before the shift (%)": 100 * run.automatic[shift - 200 : shift].mean(),
        "tickets until the last automatic": max(np.flatnonzero(after) + 1, default=0),
        "wrong automatic labels meanwhile": (after & run.wrong[shift:]).sum(),
        f"automatic, last {LAST} (%)": 100 * run.automatic[-LAST:].mean(),
        "true error, whole stream (%)": 100 * run.error(slice(None)),
    }


def report(name: str, phases: Phases, runs: list[Run]) -> None:
    confident = [each.is_wrong for each in phases[-1] if each.confident]
    print(f"{name}: {len(runs[0].wrong):,} tickets, {len(runs)} shuffles")
    print(f"  `confident` alone: {len(confident):,} labels, {np.mean(confident):.1%} of them wrong")
    measure = partial(shift_figures, shift=len(phases[0])) if phases[1:] else steady_figures
    figures = [measure(run) for run in runs]
    print(f"  {'':38}{'lowest':>8}{'median':>8}{'highest':>8}")
    for label in figures[0]:
        spread = np.quantile([each[label] for each in figures], [0, 0.5, 1])
        print(f"  {label:38}" + "".join(f"{value:8.1f}" for value in spread))
    if not phases[1:]:
        most = sum(run.automatic[-LAST:].mean() >= 0.6 for run in runs)
        print(f"  shuffles with 60% of the last {LAST} automatic: {most}")
        within = sum(run.error(slice(-LAST, None)) <= TOLERATED for run in runs)
        print(f"  shuffles with their true error within {TOLERATED:.0%}: {within}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plot", type=Path, help="an SVG file to write")
    parser.add_argument("--cache", type=Path, help="keeps the models' readings between runs")
    parser.add_argument("--shuffles", type=int, default=100)
    arguments = parser.parse_args()
    sources = {
        "BANKING77": ("banking77", partial(plain, arguments.data / "banking77")),
        "HINT3": ("hint3", partial(plain, arguments.data / "hint3-sofmattress")),
        "BANKING77, traffic shifts": ("shift", partial(shifting, arguments.data / "banking77")),
    }
    panels = []
    for name, (file, read) in sources.items():
        phases = cached(arguments.cache and arguments.cache / f"{file}.json", read)
        runs = [stream(phases, seed) for seed in range(arguments.shuffles)]
        report(name, phases, runs)
        automatic, wrong = np.array([(run.automatic, run.wrong) for run in runs]).swapaxes(0, 1)
        panels.append(Panel(name, automatic, wrong, len(phases[0]) if phases[1:] else None))
    if arguments.plot:
        arguments.plot.write_text(plot(panels, TOLERATED))


if __name__ == "__main__":
    main()
