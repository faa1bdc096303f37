"""Finds the replies that agents have sent again and again, and words each as a saved reply."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from deskhand.context.search.terms import stems
from deskhand.domain.base import digest
from deskhand.domain.util.strings import one_line
from deskhand.handlers.verify.checks.consistency import makes_commitment
from deskhand.saved_replies.agent_replies import AgentReply
from deskhand.saved_replies.recognition import WORD, Recogniser, WordPair, word_pairs
from deskhand.saved_replies.shared_wording import MIN_CUSTOMERS, body_of, shared_wording
from deskhand.templates.saved_replies import BLANK, as_template, fixed_wording
from deskhand.text.sentences import split_sentences

# The share of their pairs of words that two replies have in common, if they are one reply.
_SAME_REPLY = 0.4
# A shorter reply, such as "You are very welcome", is typed faster than it is found.
_MIN_WORDS = 10
_NAME_LENGTH = 60


@dataclass(frozen=True)
class RepeatedReply:
    text: str
    """Only the wording that several customers got, with blanks for the rest."""
    replies: list[AgentReply]
    """One for each customer, the most typical first. Each is that customer's, and not shared."""

    @property
    def id(self) -> str:
        return digest(self.text)

    @property
    def name(self) -> str:
        """From its longest sentence, since the first is mostly an apology."""
        longest = max(split_sentences(BLANK.sub("…", self.text)), key=len)
        return one_line(longest, _NAME_LENGTH).rstrip(".!")

    @property
    def template(self) -> str:
        return as_template(self.text)

    @property
    def makes_promise(self) -> bool:
        return makes_commitment(self.text)

    @property
    def is_dismissed(self) -> bool:
        """A dismissed reply comes back once it has been sent more than twice as often."""
        return 2 * sum(each.is_dismissed for each in self.replies) >= len(self.replies)


def find_repeated(replies: Iterable[AgentReply], saved: Mapping[str, str]) -> list[RepeatedReply]:
    """The most sent first, without those that one of the `saved` templates already says."""
    recogniser = Recogniser(saved)
    bodies = [
        e._replace(text=body_of(e.text)) for e in replies if not recogniser.saved_reply_in(e.text)
    ]
    bodies = [each for each in bodies if _is_long_enough(each.text)]
    pairs = [word_pairs(each.text) for each in bodies]
    found = []
    for rows in _groups(pairs):
        by_sender: dict[str, AgentReply] = {}
        for at in _typical_first(rows, pairs):
            by_sender.setdefault(bodies[at].sender, bodies[at])
        if len(group := list(by_sender.values())) >= MIN_CUSTOMERS:
            found.append(RepeatedReply(shared_wording(group), group))
    found.sort(key=lambda each: (-len(each.replies), each.text))
    return list(_distinct((each for each in found if _is_long_enough(each.text)), saved))


def _is_long_enough(text: str) -> bool:
    return len(WORD.findall(BLANK.sub("", text))) >= _MIN_WORDS


def _groups(pairs: Sequence[set[WordPair]]) -> Iterable[list[int]]:
    """Each reply joins the most alike of the leaders so far, or becomes one.

    Two sets that are alike enough share one of their rarest members, so only those are looked
    up. That keeps the time about in proportion to the number of replies.
    """
    counts = Counter(pair for each in pairs for pair in each)
    common = [sum(counts[pair] >= MIN_CUSTOMERS for pair in each) / len(each) for each in pairs]
    groups: dict[int, list[int]] = defaultdict(list)
    leaders: dict[WordPair, list[int]] = defaultdict(list)
    for at in sorted(range(len(pairs)), key=lambda at: (-common[at], -len(pairs[at]))):
        if common[at] < _SAME_REPLY:
            break
        own = sorted(pairs[at], key=lambda pair: (counts[pair], pair))
        rarest = own[: len(own) - math.ceil(_SAME_REPLY * len(own)) + 1]
        near = {leader for pair in rarest for leader in leaders[pair]}
        likeness, leader = max(((_likeness(pairs[at], pairs[e]), e) for e in near), default=(0, at))
        if likeness < _SAME_REPLY:
            leader = at
            for pair in rarest:
                leaders[pair].append(at)
        groups[leader].append(at)
    return (rows for rows in groups.values() if len(rows) >= MIN_CUSTOMERS)


def _likeness(one: set[WordPair], other: set[WordPair]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared)


def _typical_first(rows: list[int], pairs: Sequence[set[WordPair]]) -> list[int]:
    """A reply gains by each pair that most of the others have, and loses by each that they lack."""
    counts = Counter(pair for at in rows for pair in pairs[at])
    return sorted(rows, key=lambda at: sum(len(rows) - 2 * counts[pair] for pair in pairs[at]))


def _distinct(found: Iterable[RepeatedReply], saved: Mapping[str, str]) -> Iterator[RepeatedReply]:
    """Leaves out one that adds little to a saved reply, or to one that was sent more often."""
    kept = [set(stems(fixed_wording(each))) for each in saved.values()]
    for each in found:
        own = set(stems(BLANK.sub("", each.text)))
        if all(len(own - other) >= _SAME_REPLY * len(own) for other in kept):
            kept.append(own)
            yield each
