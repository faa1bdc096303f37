"""Suggests saved replies by what they say, and by the requests for which agents have sent them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deskhand.domain.models import Encoder, Vectors
from deskhand.saved_replies.agent_replies import AgentReplies, as_stored, from_stored
from deskhand.store.database import Database
from deskhand.store.repositories.saved_replies import SavedReplies
from deskhand.templates.saved_replies import fixed_wording

MAX_SUGGESTED = 3

_MIN_SCORE = 0.35
# In a reply's mean vector, its own wording weighs as much as this many requests.
_WORDING_WEIGHT = 2


class Suggestion(NamedTuple):
    name: str
    score: float


class ReplyRanker:
    """A reply's examples are its own wording, and the requests that it was sent for.

    Half its score is from the nearest example, so that one pick teaches something. The other
    half is from their mean, so that one wrong pick does little harm.
    """

    def __init__(
        self, names: Sequence[str], vectors: Vectors, picked: Sequence[str], requests: Vectors
    ) -> None:
        """`picked` names the saved reply that was sent for each of the `requests`."""
        places = {name: at for at, name in enumerate(names)}
        # A reply may have been removed since its picks were read.
        known = [at for at, name in enumerate(picked) if name in places]
        self._names, self._vectors = names, vectors
        self._requests = requests[known] if known else vectors[:0]
        self._owners = np.array([places[picked[at]] for at in known], dtype=np.intp)
        sums = _WORDING_WEIGHT * vectors
        np.add.at(sums, self._owners, self._requests)
        self._means = _unit(sums)

    def suggest(self, request: Vectors) -> list[Suggestion]:
        nearest = self._vectors @ request
        np.maximum.at(nearest, self._owners, self._requests @ request)
        scores = (nearest + self._means @ request) / 2
        best = np.argsort(-scores, kind="stable")[:MAX_SUGGESTED]
        found = (Suggestion(self._names[at], float(scores[at])) for at in best)
        return [each for each in found if each.score >= _MIN_SCORE]


def suggest_replies(
    database: Database, encoder: Encoder, tenant: str, texts: Sequence[str]
) -> list[list[Suggestion]]:
    """For each customer's request, the saved replies that may answer it, best first."""
    names, vectors = saved_vectors(SavedReplies(database), encoder, tenant)
    if not (names and texts):
        return [[] for _ in texts]
    ranker = ReplyRanker(names, vectors, *AgentReplies(database, encoder).picks(tenant))
    return [ranker.suggest(each) for each in encoder.encode(texts)]


def saved_vectors(
    replies: SavedReplies, encoder: Encoder, tenant: str
) -> tuple[list[str], Vectors]:
    """The names and their vectors. It encodes and stores those that have none."""
    rows = replies.vectors(tenant, encoder.name)
    stored = {name: vector for name, _, vector in rows if vector}
    if new := [(name, text) for name, text, vector in rows if not vector]:
        encoded = as_stored(encode_replies(new, encoder))
        stored.update(zip((name for name, _ in new), encoded, strict=True))
        replies.save_vectors(tenant, encoder.name, [(*each, stored[each[0]]) for each in new])
    return list(stored), from_stored(list(stored.values()))


def encode_replies(replies: Sequence[tuple[str, str]], encoder: Encoder) -> Vectors:
    """Takes names and templates. A name says what a reply is for, which its wording may not."""
    names = encoder.encode_many([name.replace("_", " ").replace("::", ": ") for name, _ in replies])
    wordings = encoder.encode_many([fixed_wording(template) for _, template in replies])
    return _unit(names + wordings)


def _unit(vectors: Vectors) -> Vectors:
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit
