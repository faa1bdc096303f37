"""Adds up a replay's comparisons, and checks the totals against thresholds."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, Literal, Self, get_args

from deskhand.domain.errors import InputError
from deskhand.replay.diff.comparison import Comparison, Result

DiffMeasure = Literal["changed", "worse", "wrong", "unknown", "automation-drop"]

_ACTION_TYPES = ("classify", "route", "reply", "call")
_WORST_FIRST: tuple[Result, ...] = ("worse", "changed", "better", "unknown", "same")
_COUNTS: dict[DiffMeasure, Callable[[Comparison], int]] = {
    "changed": lambda each: bool(each.changes),
    "worse": lambda each: each.result == "worse",
    "wrong": lambda each: bool(each.wrong),
    "unknown": lambda each: each.result == "unknown",
    "automation-drop": lambda each: (
        bool(set(each.automatic_before) - set(each.automatic_after))
        - bool(set(each.automatic_after) - set(each.automatic_before))
    ),
}


@dataclass(frozen=True)
class Threshold:
    measure: DiffMeasure
    limit: float
    is_share: bool

    @classmethod
    def read(cls, measure: DiffMeasure, given: str) -> Self:
        if not (found := re.fullmatch(r"\s*(\d{1,9})\s*|\s*(\d{1,3}(?:[.,]\d+)?)\s*%\s*", given)):
            raise InputError(
                f"--max-{measure} {given}: give a number of tickets or a share, such as 0 or 2%."
            )
        return cls(measure, float((found[1] or found[2]).replace(",", ".")), bool(found[2]))

    def __str__(self) -> str:
        return f"--max-{self.measure} {self.limit:g}{'%' if self.is_share else ''}"

    def counts(self, comparison: Comparison) -> bool:
        return _COUNTS[self.measure](comparison) > 0


class Diff:
    """The comparisons are spooled to a file, so that memory does not grow with them."""

    def __init__(self, spool: IO[str], thresholds: Sequence[Threshold] = ()) -> None:
        self.thresholds, self._spool = thresholds, spool
        self.tickets = self.reviewed = 0
        self.results: Counter[Result] = Counter()
        self.measures: Counter[DiffMeasure] = Counter()
        self.aspects: Counter[str] = Counter()
        self.stages: Counter[str] = Counter()
        self.gaps: Counter[str] = Counter()
        self._before: Counter[str] = Counter()
        self._after: Counter[str] = Counter()

    def add(self, comparison: Comparison) -> None:
        self._spool.write(comparison.model_dump_json() + "\n")
        self.tickets += 1
        self.reviewed += comparison.reviewed
        self.results[comparison.result] += 1
        self.measures.update({name: count(comparison) for name, count in _COUNTS.items()})
        self.aspects.update(each.what for each in comparison.changes)
        self.stages.update(filter(None, [comparison.stage]))
        self.gaps.update(comparison.not_recorded)
        self._before.update(comparison.automatic_before)
        self._after.update(comparison.automatic_after)

    def __iter__(self) -> Iterator[Comparison]:
        self._spool.seek(0)
        return map(Comparison.model_validate_json, self._spool)

    def notable(self) -> Iterator[Comparison]:
        """All but those that are the same and not known to be wrong. The worst come first."""
        for result in (each for each in _WORST_FIRST if self.results[each]):
            yield from (e for e in self if e.result == result and (result != "same" or e.wrong))

    @property
    def automation(self) -> dict[str, tuple[int, int]]:
        """By type, the actions that were automatic and that would be."""
        return {each: (self._before[each], self._after[each]) for each in _ACTION_TYPES}

    @property
    def crossed(self) -> list[Threshold]:
        return [
            each
            for each in self.thresholds
            if self.measures[each.measure] * (100 if each.is_share else 1)
            > each.limit * (self.tickets if each.is_share else 1)
        ]

    def summary(self) -> dict[str, Any]:
        return {
            "tickets": self.tickets,
            "results": {each: self.results[each] for each in get_args(Result)},
            "reviewed": self.reviewed,
            "wrong": self.measures["wrong"],
            "changes": dict(self.aspects),
            "stages": dict(self.stages),
            "not_recorded": dict(self.gaps),
            "automatic": {
                kind: {"before": before, "after": after}
                for kind, (before, after) in self.automation.items()
            },
            "crossed": [each.measure for each in self.crossed],
        }
