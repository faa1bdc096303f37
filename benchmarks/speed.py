"""Deskhand's whole path against its peers' retrieval, and against itself on Kafka and at scale.

python benchmarks/speed.py DATA [PART...]

Every ratio is of two times from this run. Leave the machine otherwise idle.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from rig import Rig, open_rig
from speed_docs import memory_with_many_docs, start_up
from speed_fairness import fairness
from speed_kafka import against_embedded
from speed_peers import against_peers
from speed_postgres import ceiling, retention
from speed_scale import indexing, memory_over_time, tenfold
from speed_storage import stored

_DEFAULT_WORKSPACE = Path(__file__).parents[1] / ".deskhand" / "speed"

PARTS: dict[str, Callable[[Rig], None]] = {
    "peers": against_peers,
    "kafka": against_embedded,
    "storage": lambda _: stored(),
    "retention": lambda _: retention(),
    "postgres": lambda _: ceiling(),
    "fairness": fairness,
    "scale": tenfold,
    "start": start_up,
    "docs": memory_with_many_docs,
    "indexing": indexing,
    "memory": memory_over_time,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument(
        "--workspace", type=Path, default=_DEFAULT_WORKSPACE, help="kept between runs"
    )
    given = parser.parse_args()
    if unknown := set(given.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    with open_rig(given.data.resolve(), given.workspace.resolve()) as rig:
        for name in given.parts or PARTS:
            PARTS[name](rig)


if __name__ == "__main__":
    main()
