"""The trained intent model, as a worker serves it. Serving it needs no scikit-learn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from deskhand.domain.errors import InputError
from deskhand.domain.models import OUT_OF_SCOPE, Encoder, Prediction, Vectors, has_intent
from deskhand.inference.intent.classifier import Floats
from deskhand.inference.intent.parameters import Parameters
from deskhand.inference.intent.segments import is_long_enough, segments
from deskhand.inference.intent.serialization import from_bytes, to_bytes
from deskhand.inference.intent.tfidf import terms_of
from deskhand.inference.onnx.tuned_encoder import TunedEncoder

# The second intent is named when it is at least this likely, relative to the first.
_RUNNER_UP_RATIO = 1 / 3
_SENTENCES_REREAD = 4
_WORDING_CACHE_SIZE = 256
_PARTS_AT_EACH_END = 8
_PARTS_FROM_THE_MIDDLE = 8
_MAX_COMPARISONS = 7
_PROBABLY_A_REQUEST = 0.6


@dataclass(frozen=True)
class TrainedIntentModel:
    parameters: Parameters
    encoder: Encoder

    @property
    def intents(self) -> tuple[str, ...]:
        """Sorted, and without `out_of_scope`."""
        return self.parameters.intents

    @property
    def encoder_name(self) -> str:
        return self.parameters.encoder_name

    def to_bytes(self) -> bytes:
        return to_bytes(self.parameters)

    @classmethod
    def from_bytes(cls, data: bytes, base_encoder: Encoder) -> "TrainedIntentModel":
        parameters = from_bytes(data)
        tuned = parameters.tuned_encoder
        return cls(parameters, TunedEncoder(tuned) if tuned else base_encoder)

    def predict(self, texts: Sequence[str]) -> list[Prediction]:
        return [
            self._reread(text, whole) for text, whole in zip(texts, self._read(texts), strict=True)
        ]

    def worth_reading(self, parts: Sequence[str], whole: Prediction) -> list[str]:
        """The parts to encode, since each costs a run of the encoder.

        In the middle of a long ticket, and throughout one that is clearly off topic, these are
        only the parts that are worded like a request.
        """
        if middle := parts[_PARTS_AT_EACH_END:-_PARTS_AT_EACH_END]:
            best = sorted(self._worded_like_requests(middle), key=self._wording_score, reverse=True)
            chosen = sorted(best[:_PARTS_FROM_THE_MIDDLE], key=middle.index)
            parts = [*parts[:_PARTS_AT_EACH_END], *chosen, *parts[-_PARTS_AT_EACH_END:]]
        is_off_topic = whole.confident and whole.intent == OUT_OF_SCOPE
        return self._worded_like_requests(parts) if is_off_topic else list(parts)

    def _worded_like_requests(self, parts: Sequence[str]) -> list[str]:
        minimum = self.parameters.min_wording_score
        return [part for part in parts if minimum is None or self._wording_score(part) >= minimum]

    def _read(self, texts: Sequence[str]) -> list[Prediction]:
        if not texts:
            return []
        vectors = self.encoder.encode(texts)
        if vectors.shape[1] != self.parameters.classifier.landmarks.shape[1]:
            raise InputError(
                f"The encoder {self.encoder_name} has changed since the intent model was "
                "trained. Run `deskhand train` again."
            )
        return [self._predict(text, vector) for text, vector in zip(texts, vectors, strict=True)]

    def _predict(self, text: str, vector: Vectors) -> Prediction:
        parameters, teams = self.parameters, self.parameters.teams
        terms = parameters.lexicon.weigh(terms_of(text))
        scores = parameters.classifier.scores(vector, terms)
        probabilities = parameters.probability_model.probabilities(scores)
        best = int(probabilities.argmax())
        intent, confidence = (*self.intents, OUT_OF_SCOPE)[best], float(probabilities[best])
        return Prediction(
            intent=intent,
            confidence=confidence,
            confident=confidence >= parameters.threshold
            and intent not in parameters.scarce_intents,
            runner_up=self._runner_up(probabilities, best),
            team=teams.predict(probabilities, vector, terms) if teams else None,
        )

    def _runner_up(self, probabilities: Floats, best: int) -> str | None:
        others = np.where(np.arange(len(probabilities)) == best, 0, probabilities)[:-1]
        if others.max(initial=0) < probabilities[best] * _RUNNER_UP_RATIO:
            return None
        return self.intents[others.argmax()]

    def _reread(self, text: str, whole: Prediction) -> Prediction:
        """Reads a doubtful ticket again without the sentences that are beside the point.

        The encoder stops at its token limit, and a story around a request drowns it well before
        that. Wording is cheap to score, so it picks the few sentences worth encoding.
        """
        if has_intent(whole) or len(text) <= self.parameters.usual_length:
            return whole
        parts = segments(text)
        if len(parts) < 2:
            return whole
        ranked = sorted(filter(is_long_enough, parts), key=self._wording_score, reverse=True)
        promising = sorted(self.worth_reading(ranked[:_SENTENCES_REREAD], whole), key=parts.index)
        readings = zip(promising, self._read(promising), strict=True)
        relevant = {part: each for part, each in readings if each.intent != OUT_OF_SCOPE}
        if not 0 < len(relevant) < len(parts):
            return whole
        (focused,) = self._read([" ".join(relevant)])
        clearest = max(each.confidence for each in (focused, *relevant.values()))
        # The more sentences there are, the likelier that one looks like a request by accident.
        discount = clearest ** min(len(ranked) - 1, _MAX_COMPARISONS)
        confidence = focused.confidence * discount
        if has_intent(focused) and confidence >= self.parameters.threshold:
            return replace(focused, confidence=confidence)
        if whole.intent == OUT_OF_SCOPE and clearest * discount >= _PROBABLY_A_REQUEST:
            return replace(focused, confidence=confidence, confident=False)
        return whole

    @cached_property
    def _wording_score(self) -> Callable[[str], float]:
        """Cached, because a sentence is scored for rereading and then again as a clause."""
        return lru_cache(_WORDING_CACHE_SIZE)(partial(_best_wording, self.parameters))


def _best_wording(parameters: Parameters, sentence: str) -> float:
    scores = parameters.classifier.wording(parameters.lexicon.weigh(terms_of(sentence)))
    return float(scores[:-1].max(initial=-np.inf))
