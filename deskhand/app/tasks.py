"""The periodic tasks of a worker, each with the seconds between its runs."""

from functools import partial

from deskhand.cli.wiring import App
from deskhand.store.lookout import Lookout
from deskhand.store.summaries import Summaries
from deskhand.streams.chores import Chore
from deskhand.streams.connecting.dispatching import dispatch_one, plan
from deskhand.streams.connecting.importing import Importer
from deskhand.streams.connecting.line import Line
from deskhand.streams.connecting.mirroring import mirror_one
from deskhand.streams.connecting.receiving import catch_up

_REQUESTS_AT_ONCE = 4
"""To one connection from one worker, so that a slow ticket does not hold up the rest."""


def periodic_tasks(app: App) -> list[Chore]:
    return [
        Chore("remove what has expired", 600, partial(remove_expired, app)),
        Chore("send a heartbeat", 2, app.stores.strikes.heartbeat),
        Chore("end stalled Postgres sessions", 10, app.database.end_stalled_sessions),
        *insight_tasks(app),
        Chore("update the automation policy", 5, app.steward.tend),
        Chore("retrain on corrections", 3_600, app.background_retraining),
        *connection_tasks(app),
    ]


def remove_expired(app: App) -> None:
    app.feeder.expire()
    app.stores.history.expire_trials()
    app.stores.strikes.expire()
    app.stores.grades.expire(app.clock())
    if retention := app.workspace.settings.retention:
        app.stores.erasures.expire(app.clock() - retention)


def insight_tasks(app: App) -> list[Chore]:
    summaries, clock = Summaries(app.database, app.encoder), app.clock
    detector = Lookout(app.database, app.encoder.name)

    def update() -> None:
        summaries.catch_up(clock())
        detector.examine(clock())

    return [
        Chore("update the insights", 5, update),
        Chore("tie incidents to log errors", 60, lambda: detector.tie_to_errors(clock())),
        Chore("remove old questions", 600, lambda: summaries.expire(clock())),
    ]


def connection_tasks(app: App) -> list[Chore]:
    return [task for each in app.switchboard.lines.values() for task in _tasks_of(app, each)]


def _tasks_of(app: App, connection: Line) -> list[Chore]:
    name = connection.name
    connection.shared.start(connection.clock())
    refresh = partial(Importer(connection).refresh_articles, app.feeder)
    read = partial(mirror_one, connection)
    send = partial(dispatch_one, connection, app.workspace.settings.address)
    return [
        Chore(f"catch up with {name}", 1, partial(catch_up, connection)),
        Chore(f"refresh the articles of {name}", 300, refresh),
        Chore(f"plan for {name}", 0.25, partial(plan, connection)),
        *[Chore(f"read from {name}", 0.5, read)] * _REQUESTS_AT_ONCE,
        *[Chore(f"send to {name}", 0.5, send)] * _REQUESTS_AT_ONCE,
    ]
