"""Finds the groups among opening messages, and describes each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from deskhand.discovery.clustering import cluster_intents, normalized
from deskhand.discovery.doc_answers import DocAnswers
from deskhand.discovery.names import UNNAMED, best_names, unused_intent_name
from deskhand.discovery.openings import Opening
from deskhand.discovery.redaction import GAP, RareWordRedactor, typical_words
from deskhand.discovery.requests import Requests, requests_in
from deskhand.discovery.usual_replies import UsualReply, usual_replies
from deskhand.domain.models import Advance, Encoder
from deskhand.domain.util.strings import comparison_key, one_line
from deskhand.saved_replies.recognition import WORD
from deskhand.saved_replies.shared_wording import MIN_CUSTOMERS

Progress = Callable[[str, int], Advance]
"""Starts a progress bar from a label and a total."""

_MAX_READ = 150
_MAX_REPLIES_READ = 80
_MAX_EXAMPLES = 20
_MAX_TYPICAL = 3
_EXAMPLE_LENGTH = 300
# The least typical messages are often in the wrong group, so they are no examples.
_CORE_SHARE = 0.7

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Group:
    name: str
    intent: str
    """The name as a playbook's file has it. No two groups have the same."""
    rows: list[int]
    """The positions of its openings, the most typical first."""
    share: float
    examples: list[str]
    """Without personal details, the most typical first."""
    replies: list[UsualReply]
    is_replied_to: bool
    """The export has enough of agents' replies to tell whether one is usual."""
    docs: DocAnswers | None = None
    """None if it was not put to the docs."""
    known_intent: str | None = None
    """The workspace's intent that takes most of its messages already."""

    @property
    def typical(self) -> list[str]:
        return even_sample(
            self.examples[: max(_MAX_TYPICAL, len(self.examples) // 2)], _MAX_TYPICAL
        )


@dataclass(frozen=True)
class Discovery:
    openings: Sequence[Opening]
    groups: list[Group]
    """The largest first."""

    @property
    def intents(self) -> list[str | None]:
        """The intent of each opening's group."""
        by_row = {row: each.intent for each in self.groups for row in each.rows}
        return [by_row.get(row) for row in range(len(self.openings))]

    @property
    def ungrouped(self) -> int:
        return len(self.openings) - sum(len(each.rows) for each in self.groups)

    def sample(self, group: Group, size: int) -> list[Opening]:
        return [self.openings[row] for row in even_sample(group.rows, size)]


def no_progress(label: str, total: int) -> Advance:
    return lambda _: None


def find_groups(
    openings: Sequence[Opening], encoder: Encoder, progress: Progress = no_progress
) -> Discovery:
    """Needs no workspace. The same openings always give the same groups."""
    rows = [at for at, each in enumerate(openings) if WORD.search(each.text)]
    if not rows:
        return Discovery(openings, [])
    texts = [openings[at].text for at in rows]
    requests = requests_in(texts, encoder, progress("Reading the messages", len(texts)))
    return group_requests(openings, rows, requests, encoder, progress)


def group_requests(
    openings: Sequence[Opening],
    rows: Sequence[int],
    requests: Requests,
    encoder: Encoder,
    progress: Progress = no_progress,
) -> Discovery:
    """`requests` are those of the openings at `rows`."""
    clusters, groups = cluster_intents(requests.vectors), list[Group]()
    advance, mean = progress("Describing the groups", len(clusters)), requests.vectors.mean(axis=0)
    asked = RareWordRedactor((each.sender, each.text) for each in openings)
    answered = RareWordRedactor((each.sender, each.reply) for each in openings)
    for places in clusters:
        members = [openings[rows[at]] for at in places]
        core = even_sample(places[: round(_CORE_SHARE * len(places))], _MAX_READ)
        typical = typical_words((each.sender, each.text) for each in members)
        texts = [
            asked.redact(requests.texts[at], openings[rows[at]].personal, typical) for at in core
        ]
        # Subtract only half of the mean, or a group that is most of the export would cancel out.
        direction = normalized(requests.vectors[core].mean(axis=0) - mean / 2)
        names, taken = best_names(texts, direction, encoder), {each.name for each in groups}
        name = next((each for each in names if each not in taken), UNNAMED)
        replied = even_sample([each for each in members if each.reply], _MAX_REPLIES_READ)
        group = Group(
            name=name,
            intent=unused_intent_name(name, {each.intent for each in groups}),
            rows=[rows[at] for at in places],
            share=len(places) / len(openings),
            examples=_examples(texts),
            replies=usual_replies(replied, answered, encoder),
            is_replied_to=len(replied) >= MIN_CUSTOMERS,
        )
        groups.append(group)
        advance(1)
    return Discovery(openings, groups)


def even_sample(items: Sequence[_Item], size: int) -> list[_Item]:
    """Up to `size` items, evenly spaced and starting with the first."""
    size = min(size, len(items))
    return [items[step * len(items) // size] for step in range(size)]


def _examples(texts: Sequence[str]) -> list[str]:
    """Those with the fewest gaps, from all over the group."""
    lines = (one_line(each, _EXAMPLE_LENGTH) for each in texts if WORD.search(each))
    distinct = list({comparison_key(each): each for each in lines}.values())
    allowed = max(sorted(each.count(GAP) for each in distinct)[:_MAX_EXAMPLES], default=0)
    return even_sample([each for each in distinct if each.count(GAP) <= allowed], _MAX_EXAMPLES)
