"""The chores behind the insights, gaps and incidents. No stage waits for them."""

from deskhand.domain.clock import Clock
from deskhand.domain.models import Encoder
from deskhand.store.database import Database
from deskhand.store.lookout import Lookout
from deskhand.store.summaries import Summaries
from deskhand.streams.chores import Chore


def insight_chores(database: Database, encoder: Encoder, clock: Clock) -> list[Chore]:
    summaries, lookout = Summaries(database, encoder), Lookout(database, encoder.name)

    def update() -> None:
        summaries.catch_up(clock())
        lookout.examine(clock())

    return [
        Chore("update the insights", 5, update),
        Chore("tie incidents to log errors", 60, lambda: lookout.tie_to_errors(clock())),
        Chore("remove old questions", 600, lambda: summaries.expire(clock())),
    ]
