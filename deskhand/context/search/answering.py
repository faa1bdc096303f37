"""Judges whether the best doc answers a question, and picks the words that do."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.context.search.hits import Hit
from deskhand.context.search.prose import clip, readable
from deskhand.domain.models import Encoder, Reranker

ANSWER_THRESHOLD = 0.5


@dataclass(frozen=True)
class Answer:
    hit: Hit
    passages: tuple[int, ...]
    text: str
    confidence: float


def find_answer(
    query: str, hits: Sequence[Hit], encoder: Encoder, reranker: Reranker | None
) -> Answer | None:
    if not hits:
        return None
    hit = hits[0]
    text = hit.document.passages[hit.passage].text
    odds = 10 * (hit.similarity - 0.55)
    if reranker:
        pair = clip(query, 300), clip(readable(f"{hit.document.info.title}. {text}"), 600)
        odds += float(reranker.score([pair])[0]) / 2
    return Answer(hit, (hit.passage,), text, 1 / (1 + math.exp(-odds)))
