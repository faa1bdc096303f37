"""Plants bursts in steady traffic drawn from a set's training rows, and clusters a sample of it.

python benchmarks/incidents.py DATA_FOLDER [SET ...] [--cache FOLDER]
"""

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import OUT_OF_SCOPE, Vectors
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.insights.bursts import Traffic, burst_at, continued_incident
from deskhand.insights.clustering import cluster_topics

HOUR, DAY = 3_600, 86_400
HISTORY_DAYS, QUIET_DAYS, PLANTINGS = 7, 30, 50
CLUSTERED, TOPICS_SHOWN = 1_000, 20

Rows = NDArray[np.intp]


@dataclass
class TrafficSimulator:
    """Topics follow Zipf's law and drift from day to day. Noon is far busier than midnight."""

    vectors: Vectors
    intents: Rows
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.weights = 1 / (1 + self.rng.permutation(self.intents.max() + 1))
        # Bursts are written in words that the steady traffic never uses.
        self.is_spare = self.rng.random(len(self.intents)) < 0.3

    def draw(self, count: int, *, replace: bool = True) -> Rows:
        drifted = self.weights * self.rng.lognormal(0, 0.25, len(self.weights))
        odds = (drifted / np.bincount(self.intents))[self.intents] * ~self.is_spare
        return self.rng.choice(len(odds), count, replace=replace, p=odds / odds.sum())

    def steady(self, days: int, daily: int) -> tuple[Rows, NDArray[np.float64]]:
        rows = np.concatenate([self.draw(daily) for _ in range(days)])
        hours = self.rng.normal(13, 4, len(rows)) % 24
        return rows, np.repeat(np.arange(days), daily) * DAY + hours * HOUR

    def incidents(self, rows: Rows, seconds: NDArray[np.float64], start: float) -> list[set[int]]:
        """Replays the traffic from `start` on, and gives the places of each incident's tickets."""
        raised: dict[int, int] = {}
        for day in range(int(start // DAY), int(seconds.max() // DAY) + 1):
            places = np.flatnonzero(abs(seconds / DAY - (day - 3)) <= 4)
            traffic = Traffic(self.vectors[rows[places]], seconds[places], places)
            for row in np.argsort(traffic.seconds):
                is_due = traffic.seconds[row] >= max(start, day * DAY)
                if is_due and (burst := burst_at(traffic, int(row))):
                    known = continued_incident(
                        raised.get(places[each]) for each in burst.neighbours
                    )
                    number = len(set(raised.values())) if known is None else known
                    raised = dict.fromkeys(places[burst.members].tolist(), number) | raised
        members = defaultdict(set)
        for place, number in raised.items():
            members[number].add(place)
        return list(members.values())


def false_alarms(simulator: TrafficSimulator, daily: int) -> str:
    rows, seconds = simulator.steady(HISTORY_DAYS + QUIET_DAYS, daily)
    count = len(simulator.incidents(rows, seconds, HISTORY_DAYS * DAY))
    return f"{count} false alarms in {QUIET_DAYS} days ({QUIET_DAYS * daily:,} tickets)"


def planted(simulator: TrafficSimulator, daily: int, size: int) -> str:
    """`size` tickets of one intent, in the busiest hour of the day."""
    start = HISTORY_DAYS * DAY + 12.5 * HOUR
    found, twice, on_topic, gathered, members = 0, 0, 0, 0, 0
    eligible = np.flatnonzero(np.bincount(simulator.intents[simulator.is_spare]) >= size)
    for intent in simulator.rng.choice(eligible, PLANTINGS):
        rows, seconds = simulator.steady(HISTORY_DAYS + 1, daily)
        spare = np.flatnonzero(simulator.is_spare & (simulator.intents == intent))
        is_kept = seconds < start + HOUR
        rows = np.append(simulator.rng.choice(spare, size, replace=False), rows[is_kept])
        seconds = np.append(start + simulator.rng.random(size) * HOUR, seconds[is_kept])
        hits = [each for each in simulator.incidents(rows, seconds, start) if min(each) < size]
        places = np.array([place for each in hits for place in each], dtype=np.intp)
        found, twice, members = found + bool(hits), twice + (len(hits) > 1), members + len(places)
        on_topic += int((simulator.intents[rows[places]] == intent).sum())
        gathered += int((places < size).sum())
    return (
        f"bursts of {size}: {found} of {PLANTINGS} found, {twice} raised twice;"
        f" {gathered / max(found * size, 1):.0%} of their tickets gathered,"
        f" {on_topic / max(members, 1):.0%} of members have the intent"
    )


def clustered(simulator: TrafficSimulator) -> str:
    rows = simulator.draw(CLUSTERED, replace=False)
    topics = sorted(cluster_topics(simulator.vectors[rows]), key=len, reverse=True)[:TOPICS_SHOWN]
    held = sum(map(len, topics))
    agreeing = sum(np.bincount(simulator.intents[rows[each]]).max() for each in topics)
    return (
        f"the {TOPICS_SHOWN} largest topics of {CLUSTERED:,} tickets hold {held / CLUSTERED:.0%},"
        f" and {agreeing / held:.0%} of those have their topic's main intent"
    )


def load(data: Path, name: str, cache: Path | None) -> TrafficSimulator:
    with (data / name / "train.csv").open(newline="", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["intent"] != OUT_OF_SCOPE]
    if cache and (cache / f"{name}.npy").exists():
        vectors = np.load(cache / f"{name}.npy")
    else:
        vectors = OnnxEncoder().encode_many([row["text"] for row in rows])
        if cache:
            np.save(cache / f"{name}.npy", vectors)
    _, intents = np.unique([row["intent"] for row in rows], return_inverse=True)
    return TrafficSimulator(vectors, intents, np.random.default_rng(0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=["banking77", "clinc150"])
    parser.add_argument("--cache", type=Path, help="a folder to keep the vectors in")
    given = parser.parse_args()
    for name in given.sets:
        simulator = load(given.data, name, given.cache)
        print(f"{name}: {clustered(simulator)}")
        for daily in (100, 1_000):
            print(f"  {daily:,} a day: {false_alarms(simulator, daily)}", flush=True)
            for size in (10, 25):
                print(f"    {planted(simulator, daily, size)}", flush=True)


if __name__ == "__main__":
    main()
