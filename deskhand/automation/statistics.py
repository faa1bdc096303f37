"""Works out, from reviews in the order they came, which intents have earned one kind of action."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import log
from typing import Literal, NamedTuple

from deskhand.automation import error_bounds
from deskhand.domain.grants import AutomationKind, Clearance

SAMPLE = 0.1
SAMPLE_AFTER_ERROR = 0.5
FEWEST_TO_POOL = 5
"""An intent that reviewers have hardly seen does not share in what others have shown."""

# A band's floor allows this many times the tolerated rate, by the model's own confidence.
_DOUBTS = (3, 1)
# The alarm is Page's CUSUM: some run of the latest reviews is 40 times as likely at three times
# the tolerated rate as at that rate.
_RISE = 3
_ALARM = log(40)
_FIRST_SHARE = 0.8

StatsScope = Literal["intent", "pool"]


class Observation(NamedTuple):
    intent: str
    confidence: float
    is_wrong: bool
    counts: bool = True
    """It was put before a person. People pick out automatic actions because they are wrong."""
    alarm: StatsScope | None = None
    """This correction of an automatic action was one too many."""


@dataclass(slots=True)
class ErrorCount:
    """The reviews since errors last rose."""

    reviewed: int = 0
    wrong: int = 0
    cusum: float = 0
    falls: int = 0

    @property
    def has_fallen(self) -> bool:
        return self.falls > 0

    @property
    def share(self) -> float:
        """Of the risk of a false proof. Over all fresh starts these add up to one, or else a rate
        a little too high would start again and again until it passed by luck."""
        return (1 - _FIRST_SHARE) / (self.falls * (self.falls + 1)) if self.falls else _FIRST_SHARE

    def add(self, is_wrong: bool, tolerated: float | None) -> bool:
        """Says whether that raised the alarm."""
        self.reviewed += 1
        self.wrong += is_wrong
        if tolerated is not None and (is_wrong or self.cusum):
            step = log(_RISE if is_wrong else (1 - _RISE * tolerated) / (1 - tolerated))
            self.cusum = max(0, self.cusum + step)
        if is_alarm := self.cusum >= _ALARM:
            self.start_again()
        return is_alarm

    def start_again(self) -> None:
        self.reviewed, self.wrong, self.cusum, self.falls = 0, 0, 0, self.falls + 1

    def is_failing(self, tolerated: float | None) -> bool:
        if tolerated is None:
            return False
        return self.has_fallen or error_bounds.is_over(self.reviewed, self.wrong, tolerated)


@dataclass
class Band:
    """The reviews of actions whose confidence was at least `floor`."""

    floor: float
    pool: ErrorCount = field(default_factory=ErrorCount)
    intents: dict[str, ErrorCount] = field(default_factory=lambda: defaultdict(ErrorCount))


class Proof(NamedTuple):
    band: Band
    scope: StatsScope


class ReviewStats:
    """Once some actions are automatic, the rest are reviewed more often than those are.

    That can only overstate an error rate that is above the tolerated one: if the whole is above
    it and the automatic part is not, the rest is the worse part.
    """

    def __init__(
        self, kind: AutomationKind, tolerated: float | None, may_pool: Callable[[str], bool]
    ):
        self.tolerated, self.may_pool = tolerated, may_pool
        self.bands = [Band(floor) for floor in _floors(kind, tolerated)]

    def add(self, seen: Observation) -> None:
        is_pooled = self.may_pool(seen.intent)
        for band in self.bands:
            own = band.intents[seen.intent]
            if seen.counts and seen.confidence >= band.floor:
                # A failing intent has left the pool, and does not hold the others back.
                if is_pooled and not own.is_failing(self.tolerated):
                    band.pool.add(seen.is_wrong, self.tolerated)
                own.add(seen.is_wrong, self.tolerated)
            if seen.alarm:
                (band.pool if seen.alarm == "pool" else own).start_again()

    @property
    def intents(self) -> list[str]:
        return sorted(self.bands[0].intents)

    def bound(self, tally: ErrorCount) -> float:
        return error_bounds.upper_bound(tally.reviewed, tally.wrong, self._share(tally))

    def reviews_needed(self, tally: ErrorCount, tolerated: float) -> int:
        return error_bounds.reviews_needed(
            tally.reviewed, tally.wrong, tolerated, self._share(tally)
        )

    def proof(self, intent: str) -> Proof | None:
        """The widest band in which the intent, or a pool that it belongs to, is good enough."""
        for band in self.bands:
            own = band.intents.get(intent, ErrorCount())
            if self._is_enough(own):
                return Proof(band, "intent")
            belongs = self.may_pool(intent) and not own.is_failing(self.tolerated)
            if belongs and own.reviewed >= FEWEST_TO_POOL and self._is_enough(band.pool):
                return Proof(band, "pool")
        return None

    def clearances(self, basis_of: Callable[[str], str]) -> dict[str, Clearance]:
        proofs = {intent: proof for intent in self.intents if (proof := self.proof(intent))}
        return {
            intent: Clearance(
                basis=basis_of(intent), floor=proof.band.floor, sample=_sample(intent, proof)
            )
            for intent, proof in proofs.items()
        }

    def _is_enough(self, tally: ErrorCount) -> bool:
        rate, share = self.tolerated, self._share(tally)
        return rate is not None and error_bounds.is_under(tally.reviewed, tally.wrong, rate, share)

    def _share(self, tally: ErrorCount) -> float:
        return tally.share / len(self.bands)


def _floors(kind: AutomationKind, tolerated: float | None) -> list[float]:
    """No review moves them, and the bound pays for each, so choosing among them cannot flatter it.

    Whether a reply is right depends little on how sure its intent was.
    """
    if tolerated is None or kind not in ("classify", "route"):
        return [0]
    return [0, *(round(1 - doubt * tolerated, 6) for doubt in _DOUBTS)]


def _sample(intent: str, proof: Proof) -> float:
    """After an error more is reviewed, until it has turned out to be alone or the first of many."""
    watched = [proof.band.intents[intent], *([proof.band.pool] if proof.scope == "pool" else [])]
    return SAMPLE_AFTER_ERROR if any(each.cusum for each in watched) else SAMPLE


def review_stats(
    kind: AutomationKind,
    observations: Iterable[Observation],
    tolerated: float | None,
    may_pool: Callable[[str], bool],
) -> ReviewStats:
    evidence = ReviewStats(kind, tolerated, may_pool)
    for each in observations:
        evidence.add(each)
    return evidence


class Unsampled(NamedTuple):
    """An automatic action, which a person may since have corrected."""

    action_id: str
    intent: str
    is_wrong: bool


def alarms_among(
    actions: Sequence[Unsampled], tolerated: float, may_pool: Callable[[str], bool]
) -> Iterator[tuple[str, StatsScope]]:
    """Takes whatever nobody corrected as right, so the true error rate is at least this."""
    pool = ErrorCount()
    intents: dict[str, ErrorCount] = defaultdict(ErrorCount)
    for action in actions:
        if intents[action.intent].add(action.is_wrong, tolerated):
            yield action.action_id, "intent"
        elif may_pool(action.intent) and pool.add(action.is_wrong, tolerated):
            yield action.action_id, "pool"
