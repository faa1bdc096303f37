"""Drives a workspace through the production stages, with a clock that the test moves."""

import json
import os
import subprocess
import sys
import time
from datetime import timedelta
from pathlib import Path

from deskhand.cli.commands.triage import dry_run_tickets, triage_json
from deskhand.domain.audience import PUBLIC
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.documents import Document
from deskhand.ingestion.service import IndexingResult
from deskhand.testing.harness import Harness

DESKHAND = str(Path(sys.executable).with_name("deskhand"))
CHARGED_TWICE = "I was charged twice, will I get the money back automatically?"


def verified(customer_id):
    return {"id": customer_id, "verified": True}


def of_type(actions, kind):
    return [action for action in actions if action["type"] == kind]


def reply_of(line):
    [reply] = of_type(line["actions"], "reply")
    return reply


def escalation_of(line):
    [escalation] = of_type(line["actions"], "escalate")
    return escalation


def eventually(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.1)
    return result


class Desk(Harness):
    def __init__(self, folder, url):
        super().__init__(folder, url)
        self.variables = {"DESKHAND_WORKSPACE": str(folder), "DESKHAND_DATABASE_URL": url}
        self._processes = []

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        super().close()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if name.endswith((".toml", ".j2")):
            self.restart()
        return path

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        return self.write(name, text.replace(old, new))

    def configure(self, more):
        self.write("deskhand.toml", (self.folder / "deskhand.toml").read_text() + "\n" + more)

    def add_doc(self, id, text, tenant=DEFAULT_TENANT, **metadata):
        """The doc is public unless it says otherwise."""
        document = Document(id=id, text=text, **{"audience": (PUBLIC,), **metadata})
        self.app.ingestor.add_documents(tenant, "a test", [document], IndexingResult())

    def wait(self, **duration):
        self.now += timedelta(**duration)
        self.runner.drain()

    def triage(self, text, **fields):
        return self.triage_all([{"text": text, **fields}])[0]

    def triage_all(self, tickets):
        events = [self._event(each["text"], _without_text(each)) for each in tickets]
        return [
            json.loads(json.dumps(triage_json(each))) for each in dry_run_tickets(self.app, events)
        ]

    def events(self, *topics):
        found = self.app.stores.history.read(topics, from_start=True, follow=False)
        return [json.loads(event.to_json()) for event in found]

    def actions(self, *topics, kind=None):
        actions = [event["data"]["action"] for event in self.events(*topics)]
        return of_type(actions, kind) if kind else actions

    def sent(self):
        return self.actions("actions.delivered", kind="reply")

    def drafts(self):
        return self.actions("actions.review", kind="reply")

    def command(self, *arguments, expect=0, **options):
        done = subprocess.run(
            [DESKHAND, *map(str, arguments)],
            env={**os.environ, **self.variables},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == expect, done.stderr
        return done

    def start(self, *arguments):
        """Starts a long-running command, and returns once it says that it runs."""
        log = self.folder / f"process-{len(self._processes)}.log"
        with log.open("w") as output:
            environment = {**os.environ, **self.variables}
            process = subprocess.Popen([DESKHAND, *arguments], env=environment, stderr=output)
        self._processes.append(process)
        eventually(lambda: "Running" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        return process


def _without_text(ticket):
    return {name: value for name, value in ticket.items() if name != "text"}
