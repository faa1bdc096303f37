"""Finds what must reach a person: plain phrasings by pattern, paraphrases by meaning."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import get_args

from deskhand.domain.models import Encoder, Vectors
from deskhand.domain.payloads import Concern
from deskhand.inference.concern_examples import EXAMPLES, LOOK_ALIKES
from deskhand.text.concern_patterns import DENIABLE, UNDENIABLE
from deskhand.text.negation import is_affirmed, is_denied
from deskhand.text.sentences import split_sentences

_MIN_SIMILARITY = 0.5
_MIN_MARGIN = 0.08
"""How much more similar a text must be to an example than to the nearest look-alike."""
_MAX_SENTENCES = 2
# Very short sentences are left out, and very long ones are read in pieces.
_PIECE = re.compile(r".{12,300}")
_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our|us|you|your)\b")

_SCHEME = r"(?:paypal|visa|mastercard|amex|american express|klarna)\b"
_BANK = rf"(?:(?:bank|issuer|(?:credit )?card (?:company|provider|issuer))\b|{_SCHEME})"
_REVERSAL = (
    r"\b(?:back|revers|recover|reclaim|refund|disput|contest|claim|case|pull|cancel|undo|force)"
)
# Meaning alone confuses a topic with a request, so a paraphrase must also hold one of these words.
_CUES: dict[Concern, str] = {
    "wants_person": r"human(?! resource)|person\b|people|some(?:one|body)|any(?:one|body)|staff"
    r"|employee|agent"
    r"|manager|supervisor|boss|senior|in charge|bot\b|robot|machine|automat|colleague|rep\b"
    r"|higher up",
    "legal": r"(?:il)?legal|(?:un)?law|court|judge|damages|liable|proceedings|regulat|authorit"
    r"|tribunal|counsel|police",
    "chargeback": rf"(?:my|our) {_BANK}[^.!?]{{0,60}}{_REVERSAL}|{_REVERSAL}[^.!?]{{0,60}}"
    rf"(?:with|through|via|from|by) (?:my |our |the )?{_BANK}|{_SCHEME}[^.!?]{{0,60}}{_REVERSAL}"
    rf"|(?:go|going|up|this|it) (?:to|through|with) (?:my |our )?{_BANK}",
    "security": r"some(?:one|body)|stranger|scam|fake|fraud|thief|stole|intruder|crook|expos|leak"
    r"|(?:log|sign)-?ins?\b|another (?:customer|user)|didn't (?:make|place)"
    r"|other (?:user|customer|people)|never (?:placed|made)|(?:n't|not) me\b",
    "data_protection": r"data|information|details|records?\b|forg[eo]t|erase|wipe|trace|privacy"
    r"|consent|everything|about me",
    "danger": r"fire|smok|spark|melt|burn|shock|hurt|injur|blood|bleed|hospital|doctor|emergency"
    r"|sick|ill\b|rash|swell|swoll|glass|li[fv](?:e|ing)\b|alive|die\b|dead|suffer|threat|safe"
    r"|afraid"
    r"|scared|crash|brake|wound|stitches|breath|poison|vomit|end(?:ing)? it",
}
_EXAMPLE_CONCERNS = [concern for concern, examples in EXAMPLES.items() for _ in examples]


def _compiled(phrases: Iterable[str]) -> re.Pattern[str]:
    alternatives = "|".join(phrases).replace("~", r"(?:[\w']{1,20} ){0,3}?")
    return re.compile(rf"\b(?=\w)(?:{alternatives})")


class ConcernFinder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._deniable = {concern: _compiled(phrases) for concern, phrases in DENIABLE.items()}
        self._undeniable = {concern: _compiled(phrases) for concern, phrases in UNDENIABLE.items()}
        self._cues = {concern: _compiled([cues]) for concern, cues in _CUES.items()}

    def find(self, text: str, lowered: str) -> tuple[Concern, ...]:
        """`text` is as the other stages encode it, so its vector is usually cached."""
        stated = {
            concern: [not is_denied(found) for found in pattern.finditer(lowered)]
            for concern, pattern in self._deniable.items()
        }
        found = {concern for concern, mentions in stated.items() if any(mentions)}
        found |= {name for name, pattern in self._undeniable.items() if pattern.search(lowered)}
        # The encoder barely sees a negation, so it gets no say on a concern that was denied.
        cued = [n for n, cue in self._cues.items() if not stated[n] and is_affirmed(cue, lowered)]
        if cued:
            found |= self._paraphrased(text, lowered, cued)
        return tuple(concern for concern in get_args(Concern) if concern in found)

    def _paraphrased(self, text: str, lowered: str, cued: list[Concern]) -> set[Concern]:
        """Also encodes the likeliest sentences alone, since a long ticket's vector hides them."""
        sentences = [
            piece
            for sentence in split_sentences(lowered)
            for piece in _PIECE.findall(sentence.rstrip(".!?"))
        ]
        likely = (
            sentence.strip()
            for sentence in reversed(sentences if len(sentences) > 1 else [])
            if _FIRST_PERSON.search(sentence)
            and any(is_affirmed(self._cues[name], sentence) for name in cued)
        )
        vectors = self._encoder.encode([text, *islice(likely, _MAX_SENTENCES)])
        return {
            concern for vector in vectors if (concern := self._nearest(vector)) in cued and concern
        }

    def _nearest(self, vector: Vectors) -> Concern | None:
        similarities = self._examples @ vector
        best = int(similarities[: len(_EXAMPLE_CONCERNS)].argmax())
        needed = max(
            _MIN_SIMILARITY, float(similarities[len(_EXAMPLE_CONCERNS) :].max()) + _MIN_MARGIN
        )
        return _EXAMPLE_CONCERNS[best] if similarities[best] >= needed else None

    @cached_property
    def _examples(self) -> Vectors:
        examples = [example for examples in EXAMPLES.values() for example in examples]
        return self._encoder.encode([*examples, *LOOK_ALIKES])
