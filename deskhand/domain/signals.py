"""What is read out of a customer's words, apart from the intent."""

from typing import Literal

from deskhand.domain.base import Model

Sentiment = Literal["negative", "neutral", "positive"]
Concern = Literal["wants_person", "legal", "chargeback", "security", "data_protection", "danger"]
"""What must reach a person whatever the intent."""

Fields = dict[str, tuple[str, ...]]
"""Values by field name, in the order written, without those that the customer corrected."""


class Signals(Model):
    language: str = "en"
    sentiment: Sentiment = "neutral"
    urgent: bool = False
    concerns: tuple[Concern, ...] = ()
