"""What a message says about a slot, and what that has selected so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from deskhand.context.references.referents import Referent
from deskhand.context.references.words import Word, words_of
from deskhand.domain.moves import Move


@dataclass(frozen=True)
class Statement:
    """One message, as it bears on one slot."""

    text: str
    move: Move
    day: date
    is_opening: bool
    is_answer: bool
    """It follows our question about this very slot."""
    listed: tuple[str, ...] = ()
    """The ids that the question listed."""
    proposed: tuple[str, ...] = ()
    """The ids that a language model takes it to mean."""

    @cached_property
    def words(self) -> list[Word]:
        return words_of(self.text)


@dataclass(frozen=True)
class Selection:
    chosen: tuple[Referent, ...] = ()
    candidates: tuple[Referent, ...] = ()
    """What may be meant, while nothing is chosen. Empty if nothing narrows it down."""
    unmatched: str | None = None
    """What was named that none of the rows is."""
    is_doubtful: bool = False
    """Something was said about it, so even a sole row must not be assumed."""


def proposed(said: Statement, referents: Sequence[Referent]) -> Selection | None:
    """The proposed rows. Of several with the same id, only one is taken."""
    by_id = {each.id: each for each in referents if each.is_eligible}
    return Selection(tuple(by_id[id] for id in said.proposed)) if said.proposed else None
