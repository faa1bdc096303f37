"""The real `deskhand run`, with failpoints wrapped around it."""

import os
import sys
from datetime import timedelta

from deskhand.cli.main import main
from deskhand.store import database
from deskhand.streams.kafka import runner as agents
from tests.faults import failpoints
from tests.faults.safeguards import REMOVALS


def work(log, variables, short_waits, without):
    """The log's folder also holds the entry point of the connector."""
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), sys.stderr.fileno())
    sys.path.append(str(log.parent))
    for name in list(os.environ):
        if name.startswith(("DESKHAND_", "OTEL_")) and name != "DESKHAND_CACHE":
            del os.environ[name]
    os.environ.update(variables)
    failpoints.install()
    if "FAULTS_RESTORED" in variables:
        # What the backup held as waiting has left Kafka, and is taken from Postgres after this.
        agents._STUCK_FOR = timedelta(seconds=20)
    if short_waits:
        _hurry()
    for name in without:
        REMOVALS[name]()
    sys.argv[1:] = ["run"]
    main()


def _hurry():
    """Shortens the waits after which a worker counts as gone, and changes nothing else."""
    assert "'60s'" in database._SQL["begin"]
    database._SQL["begin"] = database._SQL["begin"].replace("'60s'", "'15s'")
    agents._UNSENT_FOR, agents._SESSION_SECONDS = timedelta(seconds=5), 6
