"""Chooses one row: by its id, by what it holds, by its place in a list, or from the topic."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from deskhand.context.references import pointers
from deskhand.context.references.chooser import Chooser
from deskhand.context.references.mentions import Mention
from deskhand.context.references.referents import Referent
from deskhand.context.references.selection import Selection, Statement
from deskhand.context.references.traits import with_traits
from deskhand.context.references.words import Word, has_any, text_at

_BACK_REFERENCES = ("it", "that", "this", "them", "same", "whole", "entire")
_OTHER = ("other", "another", "different")


@dataclass(frozen=True)
class OneRowChooser(Chooser):
    nouns: Collection[str]
    """Stems of the words for such a row, such as "order"."""
    topic: Collection[str] = ()
    """The ids that the conversation was about before this request."""
    follows_topic: bool = True
    """Whether "it" may mean one of these rows. Otherwise only "the same" does."""
    is_cautious: bool = True
    """Whether a wrong choice would lead to a wrong call, and not just to a wrong answer."""

    def after(self, before: Selection, said: Statement) -> Selection:
        if named := pointers.by_id(said.text, self.referents):
            return _settled(named)
        if unknown := pointers.unknown_id(said.text, self.referents, self.nouns):
            return Selection(unmatched=unknown, is_doubtful=True)
        mentions = self.mentions(said)
        wanted = [each for each in mentions if not each.is_denied]
        if doubt := self._doubt(wanted, said):
            return (
                doubt if said.is_opening or said.move != "request" or not before.chosen else before
            )
        found = [each.referents for each in wanted if each.referents]
        if said.move == "correct":
            # "The Visa is my firm's, use PayPal" names the old choice only to set it aside.
            found = [each for each in found if set(each).isdisjoint(before.chosen)] or found
        common = [each for each in self.referents if all(each in ids for ids in found)]
        if found and not common:
            return Selection(candidates=self.among(*found), is_doubtful=True)
        if not found and before.chosen and said.move != "correct":
            return before
        denied = self.among(*(e.referents for e in mentions if e.is_denied))
        pool = [each for each in common if each not in denied] or common
        so_far = [each for each in (*before.chosen, *before.candidates) if each in pool]
        narrowed = self._narrowed(pool if before.chosen and not found else so_far or pool, said)
        if narrowed or found or len(pool) < len(common):
            return _settled(narrowed or so_far or pool)
        return self._by_context(before, said)

    def _doubt(self, wanted: Sequence[Mention], said: Statement) -> Selection | None:
        """The first thing that a message names is usually what it is about."""
        subjects = [
            e for e in wanted if text_at(said.words, e.words[-1].at + 1) not in ("of", "on")
        ]
        if wanted and not any(each.referents for each in wanted):
            return Selection(unmatched=wanted[0].noun, is_doubtful=True)
        if self.is_cautious and not said.is_answer and subjects:
            first = subjects[0]
            return Selection(is_doubtful=True) if first.is_doubtful or not first.referents else None
        return None

    def _narrowed(self, pool: Sequence[Referent], said: Statement) -> list[Referent]:
        """Those that the message points at, by anything other than a name."""
        text, words = said.text, said.words
        listed = [each for each in self.listed(said) if each in pool]
        if listed == self.listed(said) and (found := pointers.by_position(text, words, listed)):
            return found
        attributes = [e for e in words if said.is_answer or self._is_attribute(e, words)]
        kept = {each.at for each in attributes}
        described = [e if e.at in kept else replace(e, text=",", stem=",") for e in words]
        found = pointers.by_date_or_amount(text, words, pool, said.day) or with_traits(
            pool, described
        )
        return pointers.by_age(text, words, found or pool, self.nouns) or found

    def _is_attribute(self, word: Word, words: Sequence[Word]) -> bool:
        """ "My pending order" describes one, and "has it been delivered?" does not."""
        following = words[word.at + 1 : word.at + 2]
        return any(each.stem in self.nouns or each.text == "one" for each in following)

    def _by_context(self, before: Selection, said: Statement) -> Selection:
        listed = self.listed(said)
        if said.move == "agree" and len(listed) == 1:
            return _settled(listed)
        spoken_of = [each for id in self.topic for each in self.referents if each.id == id]
        if len(spoken_of) > 1 and said.is_opening:
            spoken_of = pointers.by_position(said.text, said.words, spoken_of) or spoken_of
        current = list(before.chosen) or spoken_of
        if has_any(said.words, *_OTHER):
            others = [each for each in self.referents if each not in current]
            is_about_row = any(
                text_at(said.words, e.at + 1) in ("", ".", "one", *self.nouns) or said.is_answer
                for e in said.words
                if e.text in _OTHER
            )
            if current and others and is_about_row:
                return _settled(others)
        points_back = has_any(said.words, *_BACK_REFERENCES)
        if said.is_answer or not self.follows_topic:
            points_back = has_any(said.words, "same")
        elif not self.is_cautious:
            points_back = True
        is_open = not before.chosen and (said.is_answer or not before.is_doubtful)
        return _settled(current) if current and points_back and is_open else before


def _settled(found: Sequence[Referent]) -> Selection:
    """Of several that fit, only those that can be chosen count."""
    eligible = [each for each in found if each.is_eligible] or list(found)
    if len({each.id for each in eligible}) == 1:
        return Selection(chosen=(eligible[0],))
    return Selection(candidates=tuple(eligible), is_doubtful=True)
