"""What choosing one row and choosing several have in common."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from deskhand.context.references.mentions import Mention, MentionFinder
from deskhand.context.references.referents import Referent
from deskhand.context.references.selection import Selection, Statement, proposed
from deskhand.context.references.traits import with_traits


@dataclass(frozen=True)
class Chooser(ABC):
    finder: MentionFinder
    referents: Sequence[Referent]
    known: Collection[str]
    """Names of things that exist, whether or not the customer has one."""
    _found: dict[Statement, list[Mention]] = field(default_factory=dict, kw_only=True)

    def choose(self, statements: Sequence[Statement]) -> Selection:
        """Follows a request's messages to the rows that they choose. In doubt, it chooses none."""
        selection = Selection()
        for each in statements:
            # An agent picks by id, which may be as short as a position in a list.
            exact = tuple(e for e in self.referents if e.id == each.text and not each.listed)[:1]
            picked = (
                Selection(exact) if exact and each.is_answer else proposed(each, self.referents)
            )
            selection = picked or self.after(selection, each)
        return selection

    @abstractmethod
    def after(self, before: Selection, said: Statement) -> Selection:
        """The selection once this has been said too."""

    def mentions(self, said: Statement) -> list[Mention]:
        if said not in self._found:
            found = self.finder.find(said.words, self.referents, self.known, said.is_answer)
            self._found[said] = [self._by_traits(each, said, len(found) == 1) for each in found]
        return self._found[said]

    def listed(self, said: Statement) -> list[Referent]:
        by_id = {each.id: each for each in self.referents}
        return [by_id[id] for id in said.listed if id in by_id]

    def among(self, *groups: Sequence[Referent]) -> tuple[Referent, ...]:
        return tuple(each for each in self.referents if any(each in group for group in groups))

    def _by_traits(self, mention: Mention, said: Statement, is_alone: bool) -> Mention:
        """Tells "the silver tablet" from the gold one."""
        if len(mention.referents) < 2:
            return mention
        near = said.words if said.is_answer and is_alone else mention.words
        plain = [
            replace(e, at=at, is_denied=e.is_denied and not mention.is_denied)
            for at, e in enumerate(near)
        ]
        return replace(
            mention,
            referents=tuple(with_traits(mention.referents, plain, said.is_answer))
            or mention.referents,
        )
