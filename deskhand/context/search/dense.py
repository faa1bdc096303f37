"""Binary quantisation: picks candidate docs by the signs of their vectors' components.

That reads a thirty-second of the memory that a matrix product does, and the index needs no second
copy of the vectors. The docs that it picks are then scored exactly.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors

Signs = NDArray[np.uint64]


def signs(vectors: Vectors) -> Signs:
    packed = np.packbits(vectors > 0, axis=1)
    padded = np.zeros((len(packed), -(-packed.shape[1] // 8) * 8), dtype=np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(np.uint64)


class SignIndex:
    def __init__(self, documents: Sequence[Signs]) -> None:
        """Each doc has at least one row."""
        sizes = np.array([len(each) for each in documents], dtype=np.intp)
        self._starts = np.cumsum(sizes) - sizes
        self._columns = np.concatenate(documents).T.copy() if documents else None

    def agreement(self, vector: Vectors) -> NDArray[np.uint16]:
        """For each doc, how many signs its nearest view shares with the vector."""
        if self._columns is None:
            return np.zeros(0, dtype=np.uint16)
        shared = np.zeros(self._columns.shape[1], dtype=np.uint16)
        for column, word in zip(self._columns, ~signs(vector[None])[0], strict=True):
            shared += np.bitwise_count(column ^ word)
        return np.maximum.reduceat(shared, self._starts)
