"""Lets a language model say which candidates a message means, when its words settle on none."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from deskhand.context.references.pointers import unknown_id
from deskhand.context.references.referents import Referent
from deskhand.context.references.selection import Selection, Statement

Propose = Callable[[str, Sequence[str], Sequence[str], bool], Sequence[int]]
"""From what is needed, the labels, the messages and whether several may be meant, to positions."""
Select = Callable[[Sequence[Statement]], Selection]


@dataclass(frozen=True)
class SlotProposer:
    propose: Propose
    needed: str
    referents: Sequence[Referent]
    nouns: Collection[str]
    is_many: bool

    def proposals(
        self, statements: Sequence[Statement], select: Select
    ) -> dict[Statement, Statement]:
        """For each statement that it could read, the same with the `proposed` ids.

        A prompt holds only the messages up to that one. So it is the same whenever the slot is
        filled again, and later messages build on a proposal as on any other choice.
        """
        # Whatever came before our last question about the slot had not settled it.
        start = max((at for at, each in enumerate(statements) if each.is_answer), default=0)
        so_far = list(statements[:start])
        for said in statements[start:]:
            is_open = self._is_open(said, select([*so_far, said]))
            so_far.append(replace(said, proposed=self._ask([*so_far, said])) if is_open else said)
        return {old: new for old, new in zip(statements, so_far, strict=True) if new.proposed}

    def _is_open(self, said: Statement, selection: Selection) -> bool:
        """Whether the message says something about the slot that was not understood."""
        # `value` is left out: a yes is reread as one, to see if it names another row, and the model
        # must not settle that doubt.
        describes = selection.is_doubtful and said.move in ("request", "likewise", "correct")
        answers = said.is_answer and said.move not in ("unknown", "agree", "decline")
        if selection.chosen or not (describes or answers):
            return False
        # These were understood, and another row would not be what the customer asked for.
        is_ineligible = selection.candidates and not any(
            each.is_eligible for each in selection.candidates
        )
        return not (is_ineligible or unknown_id(said.text, self.referents, self.nouns))

    def _ask(self, statements: Sequence[Statement]) -> tuple[str, ...]:
        eligible = {each.id: each for each in self.referents if each.is_eligible}
        # Numbered as in our question, since the customer may have answered with a position.
        listed = [id for id in statements[-1].listed if id in eligible]
        ids = list(dict.fromkeys([*listed, *eligible]))
        labels, messages = [eligible[id].label for id in ids], [each.text for each in statements]
        return tuple(ids[at] for at in self.propose(self.needed, labels, messages, self.is_many))
