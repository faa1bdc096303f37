"""Finds the request in each message, among its greetings, introductions and stories."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deskhand.discovery.clustering import normalized
from deskhand.domain.models import Advance, Encoder, Vectors
from deskhand.inference.dialogue.classifier import TextClassifier, shipped_classifier
from deskhand.inference.intent.segments import segments

_BATCH_SIZE = 1_000
_MAX_SENTENCES = 12
_SMALL_TALK = ("greet", "thanks", "remark", "value", "agree", "bot", "later", "unknown")
# So that a message of nothing but small talk still has a vector.
_MIN_WEIGHT = 0.02


class Requests(NamedTuple):
    texts: list[str]
    """Each message without its small talk."""
    vectors: Vectors


def requests_in(messages: Sequence[str], encoder: Encoder, advance: Advance) -> Requests:
    """No message may be blank."""
    moves, texts, vectors = shipped_classifier("moves", encoder), list[str](), []
    for start in range(0, len(messages), _BATCH_SIZE):
        batch = _read(messages[start : start + _BATCH_SIZE], moves)
        texts += batch.texts
        vectors.append(batch.vectors)
        advance(len(batch.texts))
    return Requests(texts, np.concatenate(vectors))


def _read(messages: Sequence[str], moves: TextClassifier) -> Requests:
    split = [segments(each)[:_MAX_SENTENCES] or [each] for each in messages]
    distinct = list(dict.fromkeys(sentence for each in split for sentence in each))
    vectors = moves.encoder.encode_many(distinct)
    encoded = dict(zip(distinct, vectors, strict=True))
    weights = {
        sentence: 1 + _MIN_WEIGHT - sum(chances[move] for move in _SMALL_TALK)
        for sentence, chances in zip(distinct, moves.probabilities(distinct, vectors), strict=True)
    }
    texts = [
        " ".join(e for e in each if 2 * weights[e] >= max(map(weights.__getitem__, each)))
        for each in split
    ]
    joined = [each for each in dict.fromkeys(texts) if each not in encoded]
    encoded |= zip(joined, moves.encoder.encode_many(joined), strict=True)
    # Add each sentence's own vector, in case the request itself was taken for small talk.
    apart = np.array([sum(weights[e] * encoded[e] for e in each) for each in split], np.float32)
    return Requests(
        texts, normalized(normalized(apart) + np.stack([encoded[each] for each in texts]))
    )
