"""Where each value stands in a text, and the words around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from deskhand.inference.grounding.tokens import Sentence, WordToken
from deskhand.inference.grounding.vocabulary import COUNTS, SCALES
from deskhand.text.months import MONTH_NAMES, WEEKDAYS

SUBJECT_WINDOW = 12
# Docs repeat whole paragraphs with one value changed. This many tokens tell them apart.
CONTEXT_WINDOW = 48
_KINDS_OF_WORD = (
    dict.fromkeys(COUNTS, "number")
    | dict.fromkeys(WEEKDAYS, "weekday")
    | dict.fromkeys(set(MONTH_NAMES) - {"may"}, "month")
    | dict.fromkeys(SCALES, "scale")
)


@dataclass(frozen=True)
class Occurrence:
    """A value at its position in a text."""

    sentence: Sentence
    at: int
    stream: Sequence[str]
    """The keys of the whole text, so that a short line has its neighbours for context."""
    offset: int

    @property
    def token(self) -> WordToken:
        return self.sentence.tokens[self.at]

    @property
    def kind(self) -> str:
        return self.token.quantity.kind if self.token.quantity else _KINDS_OF_WORD[self.token.word]

    @property
    def unit(self) -> str | None:
        return self.token.quantity.unit if self.token.quantity else None

    @cached_property
    def sides(self) -> tuple[Sequence[str], Sequence[str]]:
        """The keys before and after it, nearest first."""
        here = self.offset + self.at
        before = self.stream[max(here - CONTEXT_WINDOW, 0) : here]
        return before[::-1], self.stream[here + 1 : here + 1 + CONTEXT_WINDOW]

    @cached_property
    def subject(self) -> dict[str, float]:
        """The words that say what the value is for. Those of its own clause say most."""
        weights: dict[str, float] = {}
        for token in self.sentence.tokens[
            max(self.at - SUBJECT_WINDOW, 0) : self.at + SUBJECT_WINDOW
        ]:
            if token.is_content and token is not self.token:
                weight = 1.0 if token.clause == self.token.clause else 0.5
                weights[token.key] = max(weight, weights.get(token.key, 0))
        return weights


def occurrences(sentences: Sequence[Sentence]) -> Iterator[Occurrence]:
    stream, offset = [token.key for each in sentences for token in each.tokens], 0
    for sentence in sentences:
        for at, token in enumerate(sentence.tokens):
            if token.quantity or token.word in _KINDS_OF_WORD:
                yield Occurrence(sentence, at, stream, offset)
        offset += len(sentence.tokens)
