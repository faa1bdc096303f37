"""Deadlines count only the hours in which the team works."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from deskhand.domain.base import Strict

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS: tuple[Day, ...] = get_args(Day)


class BusinessHours(Strict):
    timezone: ZoneInfo
    days: tuple[Day, ...] = Field(default=_DAYS[:5], min_length=1)
    open: time = time(9)
    close: time = time(17)
    holidays: tuple[date, ...] = ()

    @model_validator(mode="after")
    def _opens_before_it_closes(self) -> Self:
        if self.open >= self.close:
            raise ValueError("open must be earlier than close")
        return self

    def after(self, start: datetime, allowed: timedelta) -> datetime:
        """The moment at which `allowed` of working time has passed since `start`."""
        day = start.astimezone(self.timezone).date()
        while True:
            if _DAYS[day.weekday()] in self.days and day not in self.holidays:
                begins, ends = max(start, self._at(day, self.open)), self._at(day, self.close)
                if begins + allowed <= ends:
                    return begins + allowed
                allowed -= max(ends - begins, timedelta())
            day += timedelta(days=1)

    def _at(self, day: date, clock: time) -> datetime:
        # In UTC, because subtracting local times ignores a change to summer time.
        return datetime.combine(day, clock, self.timezone).astimezone(UTC)
