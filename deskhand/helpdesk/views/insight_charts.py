"""The charts on the insights page."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

from deskhand.automation.error_bounds import CONFIDENCE, upper_bound
from deskhand.helpdesk.views.charts import (
    Chart,
    Scale,
    Series,
    decimal_steps,
    share_steps,
    time_steps,
)
from deskhand.insights.aggregates import Aggregates, InsightsReport
from deskhand.insights.periods import Period

REVIEWED = {"intents": "Intents", "routes": "Routes", "answers": "Answers"}

_UNITS = (("d", 86_400), ("h", 3_600), ("min", 60))

Reading = Callable[[Aggregates], float | None]


def duration(seconds: float) -> str:
    """Finer than a deadline's wording: a median of 1.9 h is not 1 h."""
    unit, length = next((each for each in _UNITS if seconds >= each[1]), ("s", 1))
    amount = round(seconds / length, 1 if seconds < 10 * length and length > 1 else 0)
    return f"{amount:,g} {unit}"


def money(cost: float) -> str:
    return f"{cost:,.2f}" if cost >= 1 or not cost else f"{cost:.4f}"


def bound_of(figures: Aggregates, name: str) -> float | None:
    reviewed, wrong = attrgetter(f"{name}_reviewed", f"{name}_wrong")(figures)
    return upper_bound(reviewed, wrong) if reviewed else None


def _short(count: float) -> str:
    return f"{count / 1_000:g}k" if count >= 10_000 else f"{count:,g}"


_COUNT = Scale("{:,.0f}".format, _short, decimal_steps(1))
_SHARE = Scale("{:.1%}".format, "{:.0%}".format, share_steps)
_TIME = Scale(duration, duration, time_steps)
_MONEY = Scale(money, _short, decimal_steps(0.0001))


@dataclass(frozen=True)
class Plots:
    report: InsightsReport
    period: Period
    tolerated: float | None

    def charts(self) -> list[Chart]:
        drawn = (self._volume, self._rates, self._bounds, self._waits, self._late, self._cost)
        return [each() for each in drawn]

    @property
    def _times(self) -> list[str]:
        starts = self.report.over_time
        return [
            f"{at:%H:%M}" if self.period.unit == "hour" else f"{at.day} {at:%b}" for at in starts
        ]

    def _series(self, *rows: tuple[str, str, str | Reading]) -> list[Series]:
        figures = self.report.over_time.values()
        return [
            Series(
                name, colour, list(map(attrgetter(how) if isinstance(how, str) else how, figures))
            )
            for name, colour, how in rows
        ]

    def _volume(self) -> Chart:
        series = self._series(
            ("Automatic", "teal", "automatic"),
            ("Approved", "blue", "approved"),
            ("Edited", "amber", "edited"),
            ("Written by a person", "plum", "written"),
            ("No reply", "grey", "unanswered"),
        )
        about = f"Opened each {self.period.unit}, by how the first reply came about."
        return Chart("Tickets", about, "bars", _COUNT, self._times, series, "No tickets.")

    def _rates(self) -> Chart:
        series = self._series(
            ("Answered automatically", "teal", "automation_rate"),
            ("Classified automatically", "blue", "classification_rate"),
            ("Drafts edited", "amber", "edit_rate"),
        )
        about = "Shares of all tickets, and for edits, of the answers that were reviewed."
        title = "Automation and edits"
        return Chart(title, about, "lines", _SHARE, self._times, series, "No tickets.")

    def _bounds(self) -> Chart:
        """Counts run on through the period, since one day's reviews prove little."""
        series = []
        for (name, label), colour in zip(REVIEWED.items(), ("blue", "plum", "teal"), strict=True):
            reviewed, wrong, bounds = 0, 0, []
            for figures in self.report.over_time.values():
                reviewed += getattr(figures, f"{name}_reviewed")
                wrong += getattr(figures, f"{name}_wrong")
                bounds.append(upper_bound(reviewed, wrong) if reviewed else None)
            series.append(Series(label, colour, bounds))
        about = f"The error rate is below this with {CONFIDENCE:.0%} confidence, on reviews so far."
        limit = (f"Tolerated: {self.tolerated:.1%}", self.tolerated) if self.tolerated else None
        nothing = "Nothing has been reviewed."
        return Chart("Error bounds", about, "lines", _SHARE, self._times, series, nothing, limit)

    def _waits(self) -> Chart:
        series = self._series(
            ("Half within", "teal", "median_reply_seconds"),
            ("Nine in ten within", "plum", "p90_reply_seconds"),
        )
        about = "Of the tickets that have one. “A person will take this” does not count."
        nothing = "No ticket has a reply."
        return Chart("Time to first reply", about, "lines", _TIME, self._times, series, nothing)

    def _late(self) -> Chart:
        series = self._series(("Tickets", "red", "late"))
        about = f"Tickets answered late or overdue now, by the {self.period.unit} they were opened."
        nothing = "No deadline was missed."
        return Chart("Deadlines missed", about, "bars", _COUNT, self._times, series, nothing)

    def _cost(self) -> Chart:
        series = self._series(("Cost", "blue", "llm_cost"))
        about = "At the prices in deskhand.toml, in the currency that you are billed in."
        is_used = self.report.total.llm_tokens > 0
        nothing = "Its prices are not set." if is_used else "No language model was used."
        return Chart("Language model cost", about, "bars", _MONEY, self._times, series, nothing)
