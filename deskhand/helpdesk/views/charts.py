"""Lays out charts over time. Positions are percentages, so type keeps its size at any width."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

_MAX_STEPS = 4
# As many as fit side by side on a phone.
_MAX_TIME_LABELS = 5
_BAR_SHARE = 0.7
_DECADES = 20


@dataclass(frozen=True)
class Scale:
    """How a quantity is formatted, and the round steps that its axis may take."""

    format_value: Callable[[float], str]
    format_tick: Callable[[float], str]
    steps: Sequence[float]


def decimal_steps(smallest: float) -> list[float]:
    return [smallest * digit * 10**power for power in range(_DECADES) for digit in (1, 2, 5)]


class Series(NamedTuple):
    name: str
    colour: str
    """A class in insights.css."""
    values: Sequence[float | None]


class Bar(NamedTuple):
    colour: str
    x: float
    y: float
    width: float
    height: float


ChartPoint = tuple[float, float]


@dataclass(frozen=True)
class Chart:
    title: str
    description: str
    form: Literal["bars", "lines"]
    scale: Scale
    times: Sequence[str]
    series: Sequence[Series]
    empty_message: str
    limit: tuple[str, float] | None = None

    @property
    def is_empty(self) -> bool:
        values = [value for each in self.series for value in each.values if value is not None]
        return not (any(values) if self.form == "bars" else values)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        step, steps = self._axis
        return [
            (self.y(step * each), self.scale.format_tick(step * each)) for each in range(steps + 1)
        ]

    @property
    def time_ticks(self) -> list[tuple[float, str]]:
        """Labels are spaced back from the latest time, which always has one."""
        every = math.ceil(len(self.times) / _MAX_TIME_LABELS)
        return [(self.x(at), self.times[at]) for at in range(len(self.times) - 1, -1, -every)]

    @property
    def slot(self) -> float:
        return 100 / len(self.times)

    def x(self, at: int) -> float:
        return round((at + 0.5) * self.slot, 2)

    def y(self, value: float) -> float:
        step, steps = self._axis
        return round(100 - 100 * value / (step * steps), 2)

    def bars(self) -> Iterator[Bar]:
        width = self.slot * _BAR_SHARE
        for at in range(len(self.times)):
            below, left = 0.0, round(self.x(at) - width / 2, 2)
            for each in self.series:
                if value := each.values[at]:
                    top, bottom = self.y(below + value), self.y(below)
                    yield Bar(each.colour, left, top, round(width, 2), round(bottom - top, 2))
                    below += value

    def points(self, series: Series) -> list[ChartPoint | None]:
        values = enumerate(series.values)
        return [None if value is None else (self.x(at), self.y(value)) for at, value in values]

    def segments(self, series: Series) -> list[tuple[ChartPoint, ChartPoint]]:
        """A time with no value breaks the line, since joining across it would invent one."""
        return [(one, other) for one, other in pairwise(self.points(series)) if one and other]

    def cells(self, at: int) -> list[str]:
        values = (each.values[at] for each in self.series)
        return ["–" if value is None else self.scale.format_value(value) for value in values]

    @cached_property
    def _axis(self) -> tuple[float, int]:
        """The step between ticks, and how many steps there are above zero."""
        columns = zip(*(each.values for each in self.series), strict=True)
        heights = [[value or 0 for value in column] for column in columns]
        highest = max(sum(each) if self.form == "bars" else max(each) for each in heights)
        highest = max(highest, self.limit[1] if self.limit else 0)
        step = next(each for each in self.scale.steps if highest <= each * _MAX_STEPS)
        return step, max(math.ceil(round(highest / step, 6)), 1)
