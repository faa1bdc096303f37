"""What scoring needs to know of a doc's views and passages, so that it need not read their text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.documents import VIEW_KINDS, IndexedDocument

_VIEW = np.dtype([("kind", "u1"), ("passage", "<u4")])
_LENGTH = np.dtype("<u2")


class Layout(NamedTuple):
    """Each view's kind and passage, and each passage's length, packed as they are stored."""

    views: bytes
    passage_lengths: bytes

    @classmethod
    def of(cls, document: IndexedDocument) -> "Layout":
        views = [(VIEW_KINDS.index(each.kind), each.passage) for each in document.views]
        lengths = [min(len(each.text), np.iinfo(_LENGTH).max) for each in document.passages]
        return cls(np.array(views, _VIEW).tobytes(), np.array(lengths, _LENGTH).tobytes())


class Layouts:
    """The layouts of some docs, joined into arrays."""

    def __init__(self, layouts: Sequence[Layout]) -> None:
        """There is at least one doc."""
        views, lengths = zip(*layouts, strict=True)
        self.view_counts = _counts(views, _VIEW.itemsize)
        self.passage_counts = _counts(lengths, _LENGTH.itemsize)
        self.passage_lengths = np.frombuffer(b"".join(lengths), _LENGTH)
        table = np.frombuffer(b"".join(views), _VIEW)
        self.view_kinds: NDArray[np.uint8] = table["kind"]
        """Positions in `VIEW_KINDS`."""
        first_passages = starts_of(self.passage_counts).repeat(self.view_counts)
        self.view_passages: NDArray[np.intp] = first_passages + table["passage"]
        """The passage that each view leads to, counted through all the docs."""


def starts_of(sizes: Sequence[int] | NDArray[np.intp]) -> NDArray[np.intp]:
    counts = np.asarray(sizes, dtype=np.intp)
    return np.cumsum(counts) - counts


def _counts(packed: Sequence[bytes], item_size: int) -> NDArray[np.intp]:
    return np.array(list(map(len, packed)), dtype=np.intp) // item_size
