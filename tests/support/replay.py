"""Replays a test's workspace without starting another process."""

import json
import shutil
from contextlib import ExitStack, contextmanager

from deskhand.app.settings import Environment
from deskhand.cli.ticket_selection import TicketSource
from deskhand.replay.case import CaseSelection
from deskhand.replay.diff.comparison import compare
from deskhand.replay.fakes.environment import WhatIf
from deskhand.replay.replayer import Replayer
from deskhand.workspace.loader import load_workspace


def sample_tickets(shop):
    return [json.loads(line) for line in (shop.folder / "tickets.jsonl").read_text().splitlines()]


@contextmanager
def records_of(desk):
    with ExitStack() as stack:
        yield TicketSource(
            Environment(workspace=desk.folder, database_url=desk.url), "default", stack
        )


def replays(desk, what_if=None, recording=None, **selection):
    with records_of(desk) as records:
        archive, cases = records.select(CaseSelection(**selection), recording)
        return list(Replayer(archive, what_if or WhatIf(), [desk.folder]).run(cases))


def differences(desk, what_if=None, recording=None, **selection):
    compared = map(compare, replays(desk, what_if, recording, **selection))
    return {each.ticket_id: each for each in compared if each.result != "same"}


def outputs(case):
    """Every event in full, down to its id, its time and each score."""
    return [e.to_json() for e in case.outcome.events if e.topic.name != "llm.calls"]


def is_exact(replayed):
    return not replayed.gaps and outputs(replayed.before) == outputs(replayed.after)


def copy_with(desk, folder, name, old, new):
    shutil.copytree(desk.folder, folder, dirs_exist_ok=True)
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return folder


def edited(desk, folder, name, old, new):
    return WhatIf(workspace=load_workspace(copy_with(desk, folder, name, old, new)))
