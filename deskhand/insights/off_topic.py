"""Tells spam, homework and chatter from the questions that a business's docs could answer."""

from collections.abc import Collection, Sequence
from functools import cached_property
from statistics import fmean

from deskhand.context.search.tenant_index import TenantIndex
from deskhand.domain.models import Encoder, Vectors
from deskhand.inference.dialogue.classifier import TextClassifier, shipped_classifier

# By how much the probability must exceed the cosine with the nearest doc.
_MARGIN = 0.2
# Nearly any message comes this close to some doc by chance.
_CHANCE_SIMILARITY = 0.3


class OffTopicDetector:
    """The nearer a message is to the docs, the surer the classifier must be.

    Homework is on topic for a tutor, and backlinks are for an agency.
    """

    def __init__(self, encoder: Encoder, index: TenantIndex, audiences: Collection[str]) -> None:
        self._encoder, self._index, self._audiences = encoder, index, audiences

    @cached_property
    def _classifier(self) -> TextClassifier:
        return shipped_classifier("scope", self._encoder)

    def __call__(self, texts: Sequence[str], vectors: Vectors) -> bool:
        """Judges the messages of one topic together."""
        scores = self._classifier.probabilities(texts, vectors)
        needed = fmean(each["off_topic"] for each in scores) - _MARGIN
        return needed > _CHANCE_SIMILARITY and not any(
            (each @ vectors.T).max(axis=0).mean() >= needed
            for each in self._index.nearest(vectors.mean(axis=0), self._audiences)
        )
