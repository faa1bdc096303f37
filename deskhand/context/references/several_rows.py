"""Chooses several rows, such as the items to return. "Only" and "too" amend the choice."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from deskhand.context.references import pointers
from deskhand.context.references.chooser import Chooser
from deskhand.context.references.mentions import Mention
from deskhand.context.references.referents import Referent
from deskhand.context.references.selection import Selection, Statement
from deskhand.context.references.traits import with_traits
from deskhand.context.references.words import DETERMINERS, Word, has_any, text_at

_JOINERS = frozenset({"and", ",", "&", "+", "plus"})
_HOLDS = frozenset({"with", "has", "had", "containing", "contains", "including"})


@dataclass(frozen=True)
class SeveralRowsChooser(Chooser):
    containers: Collection[str] = ()
    """Stems of the words for what holds these rows. "The order with the lamp" picks no lamp."""
    only_singled_out: bool = False
    """Where the container is named too, only "just the lamp" or "the lamp from" picks it."""

    def after(self, before: Selection, said: Statement) -> Selection:
        words, listed = said.words, self.listed(said)
        mentions = [e for e in self.mentions(said) if not self._describes_container(e, said)]
        wanted = [each for each in mentions if not each.is_denied]
        denied = self.among(
            *(e.referents for e in mentions if e.is_denied and len(e.referents) == 1)
        )
        named = pointers.by_id(said.text, self.referents)
        pool = listed or self.referents
        if not (named or wanted) and pointers.wants_all(
            said.text, words, len(pool), said.is_answer
        ):
            return Selection(tuple(each for each in pool if each not in denied))
        if not (named or wanted) and said.is_answer:
            named = pointers.by_position(said.text, words, listed) or _sole(
                with_traits(pool, words, True)
            )
            named = named or (listed if said.move == "agree" and len(listed) == 1 else [])
        if not named and wanted:
            restricted = [each for each in wanted if _is_restricted(each, words)]
            if doubt := self._doubt(restricted or wanted, said, before):
                return doubt
            named = [r for each in restricted or wanted for r in _counted(each)]
            if before.chosen and not restricted and set(named) <= set(before.chosen):
                named = []
        if before.chosen and (not named or _adds(words)):
            named = [*before.chosen, *named]
        chosen = tuple(each for each in self.referents if each in named and each not in denied)
        return Selection(chosen, is_doubtful=True) if named else before

    def _doubt(
        self, wanted: Sequence[Mention], said: Statement, before: Selection
    ) -> Selection | None:
        words, matched = said.words, [each for each in wanted if each.referents]
        if (
            before.chosen
            and not _adds(words)
            and all(set(each.referents) & set(before.chosen) for each in matched)
            and not any(_is_restricted(each, words) for each in wanted)
        ):
            return before
        if not matched:
            return Selection(unmatched=wanted[0].noun, is_doubtful=True)
        distinct = list({each.referents: each for each in matched}.values())
        is_unclear = (
            not wanted[0].referents
            or any(e.is_doubtful or len({r.id for r in e.referents}) > 1 for e in matched)
            or any(_is_listed_with_unknown(each, matched, words) for each in matched)
            or not (said.is_answer or all(_are_joined(*pair, words) for pair in pairwise(distinct)))
        )
        possible = self.among(*(each.referents for each in matched))
        return Selection(candidates=possible, is_doubtful=True) if is_unclear else None

    def _describes_container(self, mention: Mention, said: Statement) -> bool:
        if not self.containers or said.is_answer:
            return False
        words, first, last = said.words, mention.words[0].at, mention.words[-1].at
        if self.only_singled_out and any(each.stem in self.containers for each in words):
            is_part = any(
                e.text in ("from", "in", "on", "off", "out") for e in words[last + 1 : last + 2]
            )
            if not (is_part or _is_restricted(mention, words)):
                return True
        following = (each for each in words[last + 1 : last + 6])
        for word in following:
            if word.stem in self.containers:
                return True
            if not (word.is_content or word.text == "and"):
                break
        for word in reversed(words[max(0, first - 8) : first]):
            if word.text in _HOLDS:
                return True
            if not (
                word.is_content or word.text in DETERMINERS or word.text in ("and", "just", "only")
            ):
                return False
        return False


def _counted(mention: Mention) -> tuple[Referent, ...]:
    """Of several rows that are alike, the singular means one."""
    return mention.referents if mention.words[-1].text.endswith("s") else mention.referents[:1]


def _sole(found: list[Referent]) -> list[Referent]:
    return found if len(found) == 1 else []


def _adds(words: Sequence[Word]) -> bool:
    ends_with_too = any(e.text == "too" and not text_at(words, e.at + 1).isalpha() for e in words)
    return ends_with_too or has_any(words, "also", "add", "well", "plus", "include")


def _is_restricted(mention: Mention, words: Sequence[Word]) -> bool:
    first, last = mention.words[0].at, mention.words[-1].at
    is_marked = has_any(words[max(0, first - 2) : first], "only", "just")
    return is_marked or text_at(words, last + 1) == "only"


def _are_joined(one: Mention, other: Mention, words: Sequence[Word]) -> bool:
    between = {each.text for each in words[one.words[-1].at + 1 : other.words[0].at]}
    return bool(between & _JOINERS) and between <= _JOINERS | DETERMINERS


def _is_listed_with_unknown(
    mention: Mention, matched: Sequence[Mention], words: Sequence[Word]
) -> bool:
    """In "the gizmo and the lamp" one thing was not recognised, so the list is not complete."""
    recognised = {word.at for each in matched for word in each.words}
    after, before = mention.words[-1].at + 1, mention.words[0].at - 1
    if text_at(words, after) in _JOINERS - {","} and text_at(words, after + 1) in DETERMINERS:
        return after + 2 not in recognised
    before -= text_at(words, before) in DETERMINERS
    is_second = text_at(words, before) in _JOINERS - {","} and before > 0
    return is_second and words[before - 1].is_content and before - 1 not in recognised
