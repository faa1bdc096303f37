"""Says in plain words where each intent stands, for the helpdesk and the command line."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

from deskhand.automation.error_bounds import CONFIDENCE
from deskhand.automation.modes import chosen_mode
from deskhand.automation.statistics import Band, ErrorCount, ReviewStats
from deskhand.domain.grants import AutomationKind, Clearance, Mode, Policy
from deskhand.workspace.settings import Workspace

NAMES: dict[AutomationKind, str] = {
    "classify": "Classifying",
    "route": "Routing",
    "reply": "Answering",
    "holding": "Holding replies",
}
_FORCED_BY = {
    "admin": "by an admin",
    "playbook": "in its playbook",
    "workspace": "in deskhand.toml",
}


@dataclass(frozen=True)
class AutomationStatus:
    intent: str
    mode: Mode
    reviewed: int
    has_fallen: bool
    evidence: str
    why: str


@dataclass(frozen=True)
class Section:
    kind: AutomationKind
    name: str
    pooled: list[str]
    """What the intents that share their evidence have shown together, in each band."""
    standings: list[AutomationStatus]
    """Those whose errors rose first, then the most reviewed."""
    is_unwatched: bool

    @property
    def reviewed(self) -> list[AutomationStatus]:
        return [each for each in self.standings if each.reviewed or each.has_fallen]

    @property
    def unreviewed(self) -> dict[tuple[Mode, str], list[str]]:
        """By mode and reason, since there may be hundreds with nothing else to say."""
        groups: dict[tuple[Mode, str], list[str]] = {}
        for each in self.standings:
            if not (each.reviewed or each.has_fallen):
                groups.setdefault((each.mode, each.why), []).append(each.intent)
        return groups


def section_of(
    kind: AutomationKind,
    evidence: ReviewStats,
    policy: Policy,
    workspace: Workspace,
    bases: Mapping[str, str],
) -> Section:
    standings = []
    for intent, basis in bases.items():
        clearance = policy.cleared.get(kind, {}).get(intent)
        clearance = clearance if clearance and clearance.basis == basis else None
        floor = clearance.floor if clearance else 0
        band = next(each for each in evidence.bands if each.floor == floor)
        own = band.intents.get(intent, ErrorCount())
        choice, source = chosen_mode(policy, workspace, kind, intent)
        mode: Mode
        if choice != "earned":
            mode, why = choice, f"Forced {_FORCED_BY[str(source)]}."
        elif clearance is None:
            mode, why = "review", _why_not(evidence, intent, own)
        elif kind in policy.unwatched:
            mode, why = "review", "Earned, but its samples go unreviewed."
        else:
            mode, why = "automatic", _how_earned(evidence, intent, clearance)
        shown = _shown(evidence, own)
        standings.append(AutomationStatus(intent, mode, own.reviewed, own.has_fallen, shown, why))
    standings.sort(key=lambda each: (not each.has_fallen, -each.reviewed, each.intent))
    bands = [each for each in evidence.bands if each.pool.reviewed or each.pool.has_fallen]
    pooled = [_pooled(evidence, band) for band in bands]
    return Section(kind, NAMES[kind], pooled, standings, kind in policy.unwatched)


def percentage(rate: float) -> str:
    return f"{round(rate * 100, 4):g}%"


def _shown(evidence: ReviewStats, tally: ErrorCount) -> str:
    since = " since errors rose" if tally.has_fallen else ""
    if not tally.reviewed:
        return f"no reviews{since}"
    counts = f"{tally.reviewed:,} reviewed{since}, {tally.wrong:,} wrong"
    # Rounded up, so that "below" stays true.
    bound = ceil(round(evidence.bound(tally) * 1000, 6)) / 1000
    if bound >= 0.5:
        return counts
    return f"{counts}, error below {bound:.1%} with {CONFIDENCE:.0%} confidence"


def _pooled(evidence: ReviewStats, band: Band) -> str:
    who = f"Together, when at least {percentage(band.floor)} sure" if band.floor else "Together"
    return f"{who}: {_shown(evidence, band.pool)}"


def _how_earned(evidence: ReviewStats, intent: str, clearance: Clearance) -> str:
    proof = evidence.proof(intent)
    how = " together with other intents" if proof and proof.scope == "pool" else ""
    when = f", when at least {percentage(clearance.floor)} sure" if clearance.floor else ""
    return f"Earned{how}{when}. {clearance.sample:.0%} still go to review."


def _why_not(evidence: ReviewStats, intent: str, own: ErrorCount) -> str:
    if evidence.tolerated is None:
        return "No error rate is tolerated yet."
    if evidence.proof(intent):
        return "Earned. It starts when a worker next looks."
    needed = evidence.reviews_needed(own, evidence.tolerated)
    more = f"{needed:,} more right {'review' if needed == 1 else 'reviews'}"
    if own.is_failing(evidence.tolerated):
        return f"{'Errors rose' if own.has_fallen else 'Too many errors'}. Needs {more}."
    return f"Needs {more}{', or fewer with other intents' if evidence.may_pool(intent) else ''}."
