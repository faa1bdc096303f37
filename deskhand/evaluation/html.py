"""A report as one self-contained HTML page."""

from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import ChoiceLoader, PackageLoader

from deskhand.evaluation import wording
from deskhand.evaluation.causes import TITLES
from deskhand.evaluation.curves import CurvePoint
from deskhand.evaluation.estimates import Estimate
from deskhand.evaluation.report import EvaluationReport
from deskhand.replay.diff.html import pages

_MAX_EXAMPLES = 200
_TICKS = 5
_FLOORS = (0.9, 0.75, 0.5, 0.0)
# Each curve's title, what counts as right, and the scores that place today's threshold on it.
_CURVES = {
    "intents": ("Intents", "have the right intent", "confident", "confident_right"),
    "answers": ("Answers", "come from a right doc", "answered", "answers_from_right_doc"),
}

# The page extends the frame that a replay's report has.
_FOLDERS = [PackageLoader("deskhand.evaluation"), PackageLoader("deskhand.replay")]
_pages = pages.overlay(loader=ChoiceLoader(_FOLDERS))


@dataclass(frozen=True)
class Plot:
    """Positions are percentages, so that type keeps its size at any width."""

    title: str
    right: str
    points: Sequence[CurvePoint]
    today: tuple[Estimate, Estimate] | None

    @property
    def floor(self) -> float:
        shown = [each.precision.value for each in self.points]
        lowest = min(shown + ([self.today[1].value] if self.today else []))
        return next(each for each in _FLOORS if each <= lowest)

    @property
    def ticks(self) -> list[float]:
        return [self.floor + (1 - self.floor) * step / _TICKS for step in range(_TICKS + 1)]

    def y(self, precision: float) -> float:
        return round(100 * min((1 - precision) / (1 - self.floor), 1), 2)

    def trace(self, edge: str) -> list[str]:
        heights = (self.y(getattr(each.precision, edge)) for each in self.points)
        return [f"{100 * p.coverage:.2f},{y}" for p, y in zip(self.points, heights, strict=True)]


def as_page(report: EvaluationReport, subject: str) -> str:
    """`subject` says what was scored, such as a file's name."""
    return _pages.get_template("evaluation.html").render(
        report=report,
        subject=subject,
        titles=TITLES,
        sections=wording.sections(report),
        omissions=wording.omissions(report),
        examples={fix.blame: wording.examples(report, fix) for fix in report.fixes},
        max_examples=_MAX_EXAMPLES,
        plots=[_plot(report, name) for name in report.curves],
    )


def _plot(report: EvaluationReport, name: str) -> Plot:
    title, right, *names = _CURVES[name]
    coverage, precision = map(report.scores.get, names)
    today = (coverage, precision) if coverage and precision else None
    return Plot(title, right, report.curves[name], today)
