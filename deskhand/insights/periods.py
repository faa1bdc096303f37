"""The stretches of time that insights are given for, in UTC."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

Unit = Literal["hour", "day", "week"]

_STEPS = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}
_A_MONDAY = datetime(2001, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Period:
    """So many hours, days or weeks, of which the last is the present one."""

    count: int
    unit: Unit

    @property
    def name(self) -> str:
        return f"Last {self.count} {self.unit}s"

    @property
    def step(self) -> timedelta:
        return _STEPS[self.unit]

    def starts(self, now: datetime) -> list[datetime]:
        last = now - (now - _A_MONDAY) % self.step
        return [last - self.step * back for back in reversed(range(self.count))]


PERIODS = {
    "day": Period(24, "hour"),
    "week": Period(7, "day"),
    "month": Period(30, "day"),
    "quarter": Period(13, "week"),
    "year": Period(52, "week"),
}
