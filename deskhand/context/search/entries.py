"""What the index needs of each version of a doc. It is worked out once, and stored with the doc."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import Stemmer

from deskhand.context.search.dense import Signs
from deskhand.context.search.layouts import Layout
from deskhand.context.search.lexical import Counts
from deskhand.context.search.links import names_of
from deskhand.context.search.terms import terms
from deskhand.context.search.views import label_of
from deskhand.domain.documents import IndexedDocument, View
from deskhand.text.markup.markdown import readable

ENTRY_FORMAT = f"2, stems {Stemmer.version()}"
"""The number is raised whenever terms or entries change, so that stored docs are counted again."""

# A doc's words are counted by the page, so that a manual does not match by sheer size.
_SEGMENT_LENGTH = 3_000


class IndexEntry(NamedTuple):
    id: str
    added_in: int
    audience: tuple[str, ...]
    supersedes: tuple[str, ...]
    signs: Signs
    passages: Counts
    segments: Counts
    names: Counts
    """One segment, with the names that a link may know the doc by."""
    layout: Layout

    @property
    def is_searchable(self) -> bool:
        return bool(self.signs.rows and self.passages.sizes)


def entry_for(document: IndexedDocument) -> IndexEntry:
    bodies, info = _body_terms(document), document.info
    labels = [terms(label_of(info.title, passage)) for passage in document.passages]
    return IndexEntry(
        info.id,
        document.added_in,
        info.audience,
        info.supersedes,
        Signs.of(document.vectors),
        Counts.of([label + body for label, body in zip(labels, bodies, strict=True)]),
        Counts.of([_segment_terms(document, bodies, segment) for segment in _segments(document)]),
        Counts.of([names_of(info)]),
        Layout.of(document),
    )


def packed(entry: IndexEntry) -> list[bytes]:
    """The parts that a doc's row has no other column for."""
    rows = entry.signs.rows.to_bytes(4, "little")
    return [rows, entry.signs.bits, *entry.passages, *entry.segments, *entry.names, *entry.layout]


def unpacked(parts: Sequence[bytes]) -> tuple[Signs, Counts, Counts, Counts, Layout]:
    signs = Signs(int.from_bytes(parts[0], "little"), parts[1])
    passages, segments, names = (Counts(*parts[at : at + 3]) for at in (2, 5, 8))
    return signs, passages, segments, names, Layout(*parts[11:])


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


def _segment_terms(document: IndexedDocument, bodies: list[list[str]], segment: range) -> list[str]:
    headings = (heading for at in segment for heading in document.passages[at].headings)
    labels = terms(readable("\n".join(dict.fromkeys([document.info.title, *headings]))))
    return labels + [term for at in segment for term in bodies[at]]
