"""Language, sentiment, urgency, and what must reach a person whatever the intent."""

import re

from deskhand.domain.models import Encoder
from deskhand.domain.reading import Signals
from deskhand.inference.text.concerns import ConcernFinder
from deskhand.inference.text.language import language_of
from deskhand.inference.text.tone import is_urgent, sentiment_of

# A line break inside a sentence is only wrapping.
_SPACE = re.compile(r"[^\S\n]+(?:\n(?=[a-z]))?|(?<=[a-z,])\r?\n(?=[a-z])")


class SignalReader:
    def __init__(self, encoder: Encoder, default_language: str = "en") -> None:
        self._concerns = ConcernFinder(encoder)
        self._default_language = default_language

    def read(self, text: str) -> Signals:
        lowered = _SPACE.sub(" ", text).lower().replace("’", "'").strip()
        concerns = self._concerns.find(text, lowered)
        return Signals(
            language=language_of(text) or self._default_language,
            sentiment=sentiment_of(lowered),
            urgent="danger" in concerns or is_urgent(lowered),
            concerns=concerns,
        )
