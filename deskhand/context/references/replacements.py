"""Chooses the row that is to replace another, as in "the same but in black"."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from deskhand.context.references import pointers
from deskhand.context.references.mentions import Mention, MentionFinder
from deskhand.context.references.referents import Referent
from deskhand.context.references.selection import Selection, Statement
from deskhand.context.references.traits import is_trait_word, stated_traits, values_by_trait
from deskhand.context.references.words import Word, has_any
from deskhand.templates.filters import described

# The least cosine between a value that is not on offer, such as a colour, and those that are.
_SAME_KIND_OF_TRAIT = 0.6


@dataclass(frozen=True)
class ReplacementChooser:
    finder: MentionFinder
    referents: Sequence[Referent]
    original: Referent
    """Its traits stay unless the customer changes them."""
    siblings: Sequence[Referent]
    """The other rows that are being replaced in the same request."""

    def choose(self, statements: Sequence[Statement]) -> Selection:
        selection, stated = Selection(), dict[str, str]()
        for said in statements:
            listed = [each for id in said.listed for each in self.referents if each.id == id]
            named = [
                e for e in pointers.by_id(said.text, self.referents) if e.id != self.original.id
            ]
            words, other_thing = self._own_words(said)
            found = stated_traits(words, [*self.referents, self.original], said.is_answer)
            if not (named or found) and listed:
                is_agreed = said.move == "agree" and len(listed) == 1
                named = listed if is_agreed else pointers.by_position(said.text, said.words, listed)
            named = [each for each in self.referents if each.id in said.proposed] or named
            if len(named) == 1:
                selection, stated = Selection(chosen=tuple(named)), dict(named[0].traits)
            elif other_thing:
                selection = Selection(unmatched=other_thing, is_doubtful=True)
            elif (new := self._changes(found, said)) is None or self._names_unknown_trait(
                words, found
            ):
                selection = Selection(is_doubtful=True)
            elif new:
                stated = new if said.is_answer and has_any(words, "same") else stated | new
                selection = self._fitting(stated, said)
                if not (selection.chosen or said.is_opening) and self._fitting(new, said).chosen:
                    selection, stated = self._fitting(new, said), new
        return selection

    def _own_words(self, said: Statement) -> tuple[list[Word], str | None]:
        """The words about this row, and any other kind of thing that is asked for in its place."""
        things = [self.original, *self.siblings]
        mentions = self.finder.find(said.words, things, (), is_answer=said.is_answer)
        mentions = [e for e in mentions if not is_trait_word(e.words[-1], self.referents)]
        others = [each for each in mentions if not each.referents and not each.is_denied]
        is_mine = any(self.original in each.referents for each in mentions)
        other_thing = next(
            (
                each.words[-1].written
                for each in others
                if (said.is_answer and not is_mine)
                or stated_traits(_renumbered(each.words), self.referents)
            ),
            None,
        )
        if not self.siblings:
            return said.words, other_thing
        words = self._part_about_original(said, [each for each in mentions if each.referents])
        return words, other_thing if words else None

    def _part_about_original(self, said: Statement, mentions: Sequence[Mention]) -> list[Word]:
        """Each thing has the words from its own phrase up to the next thing's."""
        if not mentions:
            return said.words if said.is_answer else []
        starts = [
            0,
            *(_clause_start(e, said.words, m) for m, e in pairwise(mentions)),
        ]
        ends = [*starts[1:], len(said.words)]
        return _renumbered(
            [
                word
                for mention, start, end in zip(mentions, starts, ends, strict=True)
                if mention.referents == (self.original,)
                for word in said.words[start:end]
            ]
        )

    def _changes(self, found: Mapping[str, list[str]], said: Statement) -> dict[str, str] | None:
        """The old value may only describe the old row. None if a trait has two new values."""
        changes = {}
        for name, values in found.items():
            new = [each for each in values if each != self.original.traits.get(name)]
            if len(new) > 1 and said.move != "correct":
                return None
            if new or said.is_answer or said.move == "correct":
                changes[name] = (new or values)[-1]
        return changes

    def _names_unknown_trait(self, words: Sequence[Word], found: Mapping[str, list[str]]) -> bool:
        """ "Pink, in XL" must not become a blue XL because there is no pink."""
        everything = [*self.referents, self.original]
        unread = [
            each.text
            for each in words
            if each.is_content and each.text.isalpha() and not each.is_denied
            if not is_trait_word(each, everything)
        ]
        unstated = [
            v for name, vs in values_by_trait(everything).items() if name not in found for v in vs
        ]
        unstated = sorted(each.casefold() for each in unstated if each.isalpha() and len(each) > 2)
        if not (found and unread and unstated):
            return False
        encode = self.finder.encoder.encode
        return float((encode(unread) @ encode(unstated).T).max()) >= _SAME_KIND_OF_TRAIT

    def _fitting(self, stated: Mapping[str, str], said: Statement) -> Selection:
        old = self.original.traits
        if stated.items() <= old.items():
            return Selection(is_doubtful=True)
        fitting = [each for each in self.referents if stated.items() <= each.traits.items()]
        eligible = [each for each in fitting if each.is_eligible]
        unchanged = [each for each in fitting if each.traits == {**old, **stated}]
        if not eligible:
            return Selection(unmatched=described(stated), is_doubtful=True)
        if unchanged and unchanged[0].is_eligible:
            return Selection(chosen=(unchanged[0],))
        # It differs in a way that the customer did not ask for, so they must have seen the list.
        if len(eligible) == 1 and (said.is_answer or said.move == "correct") and not unchanged:
            return Selection(chosen=(eligible[0],))
        return Selection(candidates=tuple(eligible), is_doubtful=True)


def _clause_start(mention: Mention, words: Sequence[Word], previous: Mention) -> int:
    between = words[previous.words[-1].at + 1 : mention.words[0].at]
    breaks = [each.at for each in between if each.text in (",", ".", ";", "and", "\n")]
    return breaks[-1] if breaks else mention.words[0].at


def _renumbered(words: Sequence[Word]) -> list[Word]:
    return [replace(each, at=at) for at, each in enumerate(words)]
