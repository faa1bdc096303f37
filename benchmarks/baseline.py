"""Plain vector search: the five nearest by cosine, with the same encoder and nothing else."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from deskhand.domain.actions import Reply
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.models import Encoder, Example
from deskhand.evaluation.observed import Observed
from deskhand.evaluation.report import EvaluationReport, scored
from deskhand.evaluation.scoring import ScoredTicket
from deskhand.ingestion.readers.labelled import Labelled

TITLE = "Top-five vector search"

_TOP = 5
# These views are a doc's text in chunks of 900 characters, each under its title.
_CHUNKS = ("summary", "passage")


def intents(
    examples: Sequence[Example], tickets: Sequence[Labelled], encoder: Encoder
) -> EvaluationReport:
    """The five nearest examples vote. It is confident when they agree."""
    known = encoder.encode_many([each.text for each in examples])
    asked = encoder.encode([ticket.text for ticket, _ in tickets])
    marked = []
    for (_, labels), vector in zip(tickets, asked, strict=True):
        nearest = np.argsort(-(known @ vector), kind="stable")[:_TOP]
        [(intent, votes)] = Counter(examples[at].intent for at in nearest).most_common(1)
        marked.append(ScoredTicket(labels, Observed(intent, votes / _TOP, confident=votes == _TOP)))
    return scored(marked)


def answers(
    documents: Sequence[IndexedDocument], tickets: Sequence[Labelled], encoder: Encoder
) -> EvaluationReport:
    """It retrieves five docs, and always answers with the nearest chunk."""
    chunks = [
        (document.info.id, view.text, vector)
        for document in documents
        for view, vector in zip(document.views, document.vectors, strict=True)
        if view.kind in _CHUNKS
    ]
    known = np.stack([vector for _, _, vector in chunks])
    asked = encoder.encode([ticket.text for ticket, _ in tickets])
    marked = []
    for (_, labels), vector in zip(tickets, asked, strict=True):
        nearest = [chunks[at] for at in np.argsort(-(known @ vector), kind="stable").tolist()]
        retrieved = tuple(dict.fromkeys(id for id, _, _ in nearest))[:_TOP]
        reply = Reply(purpose="answer", text=nearest[0][1], citations=retrieved[:1])
        marked.append(ScoredTicket(labels, Observed(retrieved=retrieved, drafts=(reply,))))
    return scored(marked)
