"""Replay's speed against live processing, and its memory at 10,000 tickets against 1,000.

python benchmarks/replay.py [--tickets 10000]

Each run is a process of its own, so start-up counts. The tickets are the sample shop's, each with
a reference of its own so that no embedding can be reused.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from rig import DESKHAND

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.cli.commands.demo import load_sample
from deskhand.cli.commands.init import create_workspace
from deskhand.domain.tickets import Ticket

_DRAIN = """
from deskhand.app.bootstrap import open_app
from deskhand.domain.topics import STAGES
from deskhand.streams.embedded import EmbeddedRunner
with open_app() as app:
    EmbeddedRunner(app.processor(), STAGES).drain()
"""


def measured(folder: Path, *command: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def submit(app: App, folder: Path, numbers: range) -> None:
    samples = [json.loads(line) for line in (folder / "tickets.jsonl").read_text().splitlines()]
    for start in range(0, len(numbers), 500):
        batch = [(n, samples[n % len(samples)]) for n in numbers[start : start + 500]]
        app.publisher.submit(
            [Ticket(**each | {"id": n, "text": f"{each['text']} ({n})"}) for n, each in batch]
        )


def compare(app: App, folder: Path, total: int) -> None:
    submit(app, folder, range(total // 10))
    tenth = datetime.now(UTC).isoformat()
    submit(app, folder, range(total // 10, total))
    live, _ = measured(folder, sys.executable, "-c", _DRAIN)
    measured(folder, DESKHAND, "record", "all.zip")
    for name, source in (("Postgres", ()), ("a recording", ("all.zip",))):
        replay = (DESKHAND, "replay", *source, "--max-changed", "0", "--max-unknown", "0")
        _, few = measured(folder, *replay, "--until", tenth)
        seconds, many = measured(folder, *replay)
        print(f"From {name}: {live / seconds:.2f}x live speed ({seconds:.0f} s, {live:.0f} s live)")
        print(f"  memory {many / few:.2f}x ({few:.0f} MB, then {many:.0f} MB)", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tickets", type=int, default=10_000)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        create_workspace(folder, sample=True)
        with open_app(Environment(workspace=folder, database_url=None, kafka=None)) as app:
            load_sample(app, folder)
            app.models.active("default")
            compare(app, folder, parser.parse_args().tickets)


if __name__ == "__main__":
    main()
