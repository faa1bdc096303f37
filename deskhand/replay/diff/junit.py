"""A diff as JUnit XML: a test case for each ticket."""

import re
from collections import Counter
from typing import IO
from xml.etree.ElementTree import Element, SubElement, tostring

from deskhand.replay.diff import wording
from deskhand.replay.diff.comparison import Comparison
from deskhand.replay.diff.totals import Diff, Threshold

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_junit(diff: Diff, file: IO[str]) -> None:
    """A ticket fails if it counts towards a threshold that was crossed."""
    crossed = diff.crossed
    found = Counter(_status(each, crossed) for each in diff)
    failures, skipped = found["failure"], found["skipped"]
    counts = f'tests="{diff.tickets}" failures="{failures}" errors="0" skipped="{skipped}"'
    file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
    file.write(f'<testsuites><testsuite name="deskhand replay" {counts}>\n')
    for each in diff:
        file.write(_NOT_XML.sub("", tostring(_test_case(each, crossed), "unicode")) + "\n")
    file.write("</testsuite></testsuites>\n")


def _status(comparison: Comparison, crossed: list[Threshold]) -> str | None:
    if any(each.counts(comparison) for each in crossed):
        return "failure"
    return "skipped" if comparison.result == "unknown" else None


def _test_case(comparison: Comparison, crossed: list[Threshold]) -> Element:
    case = Element("testcase", classname="replay", name=comparison.ticket_id)
    details = wording.details(comparison)
    if status := _status(comparison, crossed):
        SubElement(case, status, message=wording.status(comparison)).text = details
    elif details:
        SubElement(case, "system-out").text = details
    return case
