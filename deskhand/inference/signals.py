"""Reads language, sentiment, urgency, and the concerns that always go to a person."""

import re

from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Concern, Signals
from deskhand.inference.concerns import ConcernFinder
from deskhand.text.email.signatures import without_boilerplate
from deskhand.text.language import language_of
from deskhand.text.tone import is_urgent, sentiment_of

# A line break inside a sentence is only wrapping.
_SPACE = re.compile(r"[^\S\n]+(?:\n(?=[a-z]))?|(?<=[a-z,])\r?\n(?=[a-z])")


class SignalReader:
    def __init__(self, encoder: Encoder, default_language: str = "en") -> None:
        self._concerns = ConcernFinder(encoder)
        self._default_language = default_language

    def read(self, text: str) -> Signals:
        lowered = _lowered(text)
        concerns = self._concerns.find(text, lowered)
        return Signals(
            language=language_of(text) or self._default_language,
            sentiment=sentiment_of(lowered),
            urgent="danger" in concerns or is_urgent(lowered),
            concerns=concerns,
        )

    def quoted_concerns(self, text: str) -> tuple[Concern, ...]:
        """For what was set aside as a quote, a forward or a signature.

        Disclaimers speak of "unauthorised use" and "legal action" in every mail that a company
        sends, so there and in job titles only danger counts.
        """
        found, message = self._find(text), without_boilerplate(text)
        if not found or message == text:
            return found
        return tuple(dict.fromkeys([*self._find(message), *(e for e in found if e == "danger")]))

    def _find(self, text: str) -> tuple[Concern, ...]:
        return self._concerns.find(text, _lowered(text)) if text else ()


def _lowered(text: str) -> str:
    return _SPACE.sub(" ", text).lower().replace("’", "'").strip()
