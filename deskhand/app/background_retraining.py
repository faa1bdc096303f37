"""Retrains in a child process, so that training takes none of a worker's memory or time."""

import logging
import os
import subprocess
import sys

from deskhand.app.settings import Environment
from deskhand.automation.retraining import Retrainer

_NICENESS = 10
_CHILD_PROGRAM = f"import os; os.nice({_NICENESS}); from deskhand.cli.main import main; main()"

log = logging.getLogger(__name__)


class BackgroundRetraining:
    def __init__(self, retrainer: Retrainer, environment: Environment) -> None:
        self._retrainer, self._environment = retrainer, environment
        self._child: subprocess.Popen[str] | None = None
        self._is_closed = False

    def __call__(self) -> None:
        for tenant in self._retrainer.due():
            # Another worker may have retrained this tenant while the previous child ran.
            if not self._is_closed and tenant in self._retrainer.due():
                self._retrain(tenant)

    def close(self) -> None:
        self._is_closed = True
        if self._child:
            self._child.terminate()

    def _retrain(self, tenant: str) -> None:
        variables = {
            "DESKHAND_WORKSPACE": str(self._environment.workspace.resolve()),
            "DESKHAND_DATABASE_URL": self._environment.database_url or "",
        }
        with subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD_PROGRAM, "models", "retrain", "--tenant", tenant],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as self._child:
            last_line = self._child.communicate()[0].strip().rpartition("\n")[2]
        log.info("Retraining for %s: %s", tenant, last_line or "it was stopped.")
