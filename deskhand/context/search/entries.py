"""What the index works out once for each version of a doc."""

from dataclasses import dataclass

from deskhand.context.search.dense import Signs, signs
from deskhand.context.search.lexical import Counts
from deskhand.context.search.terms import terms
from deskhand.domain.documents import IndexedDocument
from deskhand.text.markup.markdown import readable

# Words are counted by the page, so that a manual does not match by sheer size.
_SEGMENT_LENGTH = 3_000


@dataclass(frozen=True, slots=True)
class IndexEntry:
    document: IndexedDocument
    signs: Signs
    segments: tuple[Counts, ...]
    bounds: tuple[int, ...]
    """Segment n holds the passages from bounds[n] up to bounds[n + 1]."""


def entry_for(document: IndexedDocument, earlier: IndexEntry | None) -> IndexEntry:
    if earlier and earlier.document is document:
        return earlier
    if earlier and _texts(earlier.document) == _texts(document):
        return IndexEntry(document, signs(document.vectors), earlier.segments, earlier.bounds)
    bounds = _bounds(document)
    segments = tuple(
        Counts.of(terms(_segment_text(document, range(start, end))))
        for start, end in zip(bounds, bounds[1:], strict=False)  # noqa: RUF007
    )
    return IndexEntry(document, signs(document.vectors), segments, bounds)


def _texts(document: IndexedDocument) -> object:
    return document.info.title, document.passages, document.views


def _bounds(document: IndexedDocument) -> tuple[int, ...]:
    starts, length = [0], 0
    for position, passage in enumerate(document.passages):
        if length and length + len(passage.text) > _SEGMENT_LENGTH:
            starts.append(position)
            length = 0
        length += len(passage.text)
    return (*starts, len(document.passages))


def _segment_text(document: IndexedDocument, positions: range) -> str:
    passages = document.passages[positions.start : positions.stop]
    headings = dict.fromkeys(heading for passage in passages for heading in passage.headings)
    asked = (v.text for v in document.views if v.kind == "question" and v.passage in positions)
    labels = dict.fromkeys([document.info.title, *headings, *asked])
    return readable("\n".join([*labels, *(passage.text for passage in passages)]))
