"""Workers, each started again when it ends, as systemd or Kubernetes would."""

import multiprocessing
import threading

from tests.faults import worker

_ENTRY_POINT = "[deskhand.connectors]\noutside = tests.faults.connector:OutsideConnector\n"

# Importing is most of a worker's start, so each is forked from a process that has done just that.
_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([worker.__name__])
# Starting one process polls all the others, and two threads must not poll the same.
_one_at_a_time = threading.Lock()


class Fleet:
    def __init__(self, folder, variables, setup):
        self.exits = []
        """The status and the log of each that has ended."""
        self._folder, self._variables, self._setup = folder, variables, setup
        self._closing, self._started = threading.Event(), 0
        package = folder / "outside-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Name: outside\nVersion: 1\n")
        (package / "entry_points.txt").write_text(_ENTRY_POINT)
        with _one_at_a_time:
            self._workers = [self._start() for _ in range(setup.workers)]
        self._supervisor = threading.Thread(target=self._supervise, daemon=True)
        self._supervisor.start()

    def is_running(self):
        return all("Running" in log.read_text() for _, log in self._workers)

    def close(self):
        self._closing.set()
        self._supervisor.join()
        with _one_at_a_time:
            for process, _ in self._workers:
                process.kill()
                process.join()

    def _start(self):
        self._started += 1
        (log := self._folder / f"{self._started}.log").touch()
        given = (log, self._variables, self._setup.short_waits, self._setup.without)
        process = _forks.Process(target=worker.work, args=given)
        process.start()
        return process, log

    def _supervise(self):
        while not self._closing.wait(0.2):
            with _one_at_a_time:
                for place, (process, log) in enumerate(self._workers):
                    if process.exitcode is not None:
                        self.exits.append((process.exitcode, log))
                        self._workers[place] = self._start()
