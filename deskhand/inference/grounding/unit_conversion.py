"""Puts a reply's quantities in the evidence's units, so that every signal sees them as equal."""

from collections.abc import Sequence
from dataclasses import replace

from deskhand.inference.grounding.sources import Sources
from deskhand.inference.grounding.tokens import Sentence, WordToken
from deskhand.text.quantities import Quantity, find_quantities
from deskhand.text.units import measures, spelled_quantity


class UnitConverter:
    def __init__(self, sources: Sources) -> None:
        found = (token.quantity for each in sources.sentences for token in each.tokens)
        self._known = {measure: each for each in found if each for measure in measures(each)}

    def converted(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Spans still point at the reply as it was written."""
        return [self._sentence(each) for each in sentences]

    def _sentence(self, sentence: Sentence) -> Sentence:
        tokens = tuple(map(self._token, sentence.tokens))
        if tokens == sentence.tokens:
            return sentence
        text = sentence.text
        for quantity in reversed(find_quantities(text)):
            if equal := self._equal(quantity):
                text = text[: quantity.span[0]] + spelled_quantity(equal) + text[quantity.span[1] :]
        return Sentence(text, sentence.span, tokens)

    def _token(self, token: WordToken) -> WordToken:
        if not (token.quantity and (equal := self._equal(token.quantity))):
            return token
        quantity = replace(equal, span=token.span, is_negative=token.quantity.is_negative)
        return replace(token, word=equal.value, key=equal.value, quantity=quantity)

    def _equal(self, quantity: Quantity) -> Quantity | None:
        """The same quantity in another unit, unless the evidence has it in this one."""
        equal = next(filter(None, map(self._known.get, measures(quantity))), None)
        return equal if equal and equal.unit != quantity.unit else None
