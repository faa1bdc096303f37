"""The short form of `make faults`. The runs go side by side, as each spends most of it waiting."""

import ast
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.faults import checker
from tests.faults.cluster import Setup
from tests.faults.running import run
from tests.faults.schedule import kill, raising_ticket, short_schedule

pytestmark = [pytest.mark.faults, pytest.mark.slow, pytest.mark.kafka]

SEED, TICKETS = 1, 300
BROKEN_WITHOUT = {
    "doubt": {"twice"},
    "checks": {"unverified"},
    "waves": {"out of order"},
    "setting-aside": {"lost", "no owner"},
    "restore-hold": {"twice, after the restore"},
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with ThreadPoolExecutor() as pool:

        def start(name, runner, workers, rounds, without=(), **options):
            setup = Setup(runner, SEED, TICKETS, workers, short_waits=True, without=without)
            return pool.submit(run, folder / name, setup, rounds, **options)

        rounds = [[(kill, "mail sent"), (raising_ticket,)]]
        yield {
            "kafka": start("kafka", "kafka", 3, short_schedule("kafka", SEED)),
            "embedded": start("embedded", "embedded", 2, short_schedule("embedded", SEED)),
            "unsafe": start(
                "unsafe", "embedded", 1, rounds, tuple(BROKEN_WITHOUT), stuck_seconds=10
            ),
        }


@pytest.mark.parametrize(("runner", "kills"), [("kafka", 12), ("embedded", 8)])
def test_every_promise_holds_under_faults(runs, runner, kills):
    result = runs[runner].result()

    assert result.violations == {}
    assert result.figures["workers killed"] == kills
    assert result.figures["replies received"] > TICKETS / 3
    for name in ("replies in doubt", "dead letters", "reviews", "calls received"):
        assert result.figures[name] > 0, name
    assert result.figures["replies after the restore"] > 0


@pytest.mark.parametrize("safeguard", BROKEN_WITHOUT)
def test_the_checker_fails_without_a_safeguard(runs, safeguard):
    assert runs["unsafe"].result().violations.keys() >= BROKEN_WITHOUT[safeguard]


def test_the_checker_takes_nothing_from_what_it_checks():
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).read_text())))
    modules = [each.module for each in nodes if isinstance(each, ast.ImportFrom)]
    modules += [name.name for each in nodes if isinstance(each, ast.Import) for name in each.names]

    assert {each.partition(".")[0] for each in modules}.isdisjoint({"deskhand", "tests"})
