"""What the index works out once for each version of a doc."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from deskhand.context.search.dense import Signs, signs
from deskhand.context.search.lexical import Counts
from deskhand.context.search.terms import terms
from deskhand.context.search.views import label_of
from deskhand.domain.documents import IndexedDocument, View
from deskhand.text.markup.markdown import readable

# A doc's words are counted by the page, so that a manual does not match by sheer size.
_SEGMENT_LENGTH = 3_000
# These carry the title and stand for a whole subject. A bare "Is it free?" fits any product.
_TOPIC_VIEWS = ("summary", "row")
_PASSAGE_VIEWS = ("passage", "row", "question", "approved")


@dataclass(frozen=True, slots=True)
class IndexEntry:
    document: IndexedDocument
    signs: Signs
    passage_terms: tuple[Counts, ...]
    segment_terms: tuple[Counts, ...]
    passage_lengths: NDArray[np.int32]
    view_passages: NDArray[np.int32]
    """For each view, the passage that it stands for, or -1 if it stands for the whole doc."""
    is_topic_view: NDArray[np.bool_]
    is_approved_view: NDArray[np.bool_]


def entry_for(document: IndexedDocument, earlier: IndexEntry | None) -> IndexEntry:
    if earlier and earlier.document is document:
        return earlier
    if earlier and _texts(earlier.document) == _texts(document):
        return replace(earlier, document=document, signs=signs(document.vectors))
    bodies, title, views = _body_terms(document), document.info.title, document.views
    labels = [terms(label_of(title, passage)) for passage in document.passages]
    return IndexEntry(
        document,
        signs(document.vectors),
        tuple(Counts.of(label + body) for label, body in zip(labels, bodies, strict=True)),
        tuple(_segment_terms(document, bodies, segment) for segment in _segments(document)),
        np.array([len(passage.text) for passage in document.passages], dtype=np.int32),
        np.array([v.passage if v.kind in _PASSAGE_VIEWS else -1 for v in views], dtype=np.int32),
        np.array([view.kind in _TOPIC_VIEWS for view in views]),
        np.array([view.kind == "approved" for view in views]),
    )


def _texts(document: IndexedDocument) -> object:
    return document.info.title, document.passages, document.views


def _body_terms(document: IndexedDocument) -> list[list[str]]:
    """Each passage's terms, with those of the questions that it is known to answer."""
    questions = defaultdict(list)
    for view in document.views:
        if view.kind in ("question", "approved") and not _is_heading(view, document):
            questions[view.passage].append(view.text)
    return [
        terms(readable("\n".join([passage.text, *questions[position]])))
        for position, passage in enumerate(document.passages)
    ]


def _is_heading(view: View, document: IndexedDocument) -> bool:
    return view.text in document.passages[view.passage].headings


def _segments(document: IndexedDocument) -> Iterator[range]:
    start = length = 0
    for position, passage in enumerate(document.passages):
        if length and length + len(passage.text) > _SEGMENT_LENGTH:
            yield range(start, position)
            start, length = position, 0
        length += len(passage.text)
    yield range(start, len(document.passages))


def _segment_terms(document: IndexedDocument, bodies: list[list[str]], segment: range) -> Counts:
    headings = (heading for at in segment for heading in document.passages[at].headings)
    labels = terms(readable("\n".join(dict.fromkeys([document.info.title, *headings]))))
    return Counts.of(labels + [term for at in segment for term in bodies[at]])
