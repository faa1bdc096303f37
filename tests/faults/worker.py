"""The real `deskhand run`, with failpoints wrapped around it."""

import os
import sys
from datetime import timedelta
from unittest.mock import patch

from deskhand.cli.main import main
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.store import database
from deskhand.streams.kafka import backlog, runner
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
        patch.object(backlog, "_STUCK_AFTER", timedelta(seconds=20)).start()
    if short_waits:
        _shorten_waits()
        # Workers start dozens of times, and one that needs this model loads it then.
        patch.object(OnnxEntailment, "preload").start()
    for name in without:
        REMOVALS[name]()
    sys.argv[1:] = ["run"]
    main()


def _shorten_waits():
    """Shortens the waits after which a worker counts as gone, and changes nothing else."""
    assert "'60s'" in database._SQL["begin"]
    database._SQL["begin"] = database._SQL["begin"].replace("'60s'", "'15s'")
    patch.multiple(runner, _RELAY_AFTER=timedelta(seconds=5), _SESSION_SECONDS=6).start()
