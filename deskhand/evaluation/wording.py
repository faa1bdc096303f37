"""A report in words, the same for the terminal and the page."""

from collections import defaultdict
from typing import NamedTuple

from deskhand.evaluation.estimates import Estimate
from deskhand.evaluation.metrics import GROUPS, METRICS
from deskhand.evaluation.report import EvaluationReport, Fix, Wrong


class ReportLine(NamedTuple):
    title: str
    value: str
    interval: str
    estimate: Estimate


def line(name: str, estimate: Estimate) -> ReportLine:
    metric = METRICS[name]
    spelled = ("{:.1%}" if metric.is_share else "{:.3f}").format
    interval = f"{spelled(estimate.low)} to {spelled(estimate.high)}"
    return ReportLine(metric.title, spelled(estimate.value), interval, estimate)


def sections(report: EvaluationReport) -> dict[str, list[ReportLine]]:
    lines = defaultdict(list)
    for group in GROUPS:
        for name in (each.name for each in group.metrics if each.name in report.scores):
            lines[group.section].append(line(name, report.scores[name]))
    return dict(lines)


def omissions(report: EvaluationReport) -> dict[str, str]:
    """What was not scored, by reason. A group that is wholly left out goes by its subject."""
    subjects = defaultdict(list)
    for group in GROUPS:
        is_whole = len({report.omitted.get(each.name) for each in group.metrics}) == 1
        for each in (each for each in group.metrics if each.name in report.omitted):
            subject = group.subject if is_whole else each.title.lower()
            subjects[report.omitted[each.name]].append(subject)
    return {why: ", ".join(dict.fromkeys(each)).capitalize() for why, each in subjects.items()}


def examples(report: EvaluationReport, fix: Fix) -> list[Wrong]:
    blamed = (each for each in report.wrong if each.blame == fix.blame)
    return sorted(blamed, key=lambda each: not each.harmful)
