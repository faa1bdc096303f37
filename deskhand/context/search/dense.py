"""Binary quantisation: picks candidate docs by the signs of their vectors' components.

The signs take a thirty-second of the vectors' memory, so the vectors can stay in Postgres. The
docs that it picks are then scored exactly.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors


class Signs(NamedTuple):
    """Those of a doc's vectors, packed as they are stored."""

    rows: int
    bits: bytes

    @classmethod
    def of(cls, vectors: Vectors) -> "Signs":
        return cls(len(vectors), _packed_signs(vectors).tobytes())


class SignIndex:
    def __init__(self, documents: Sequence[Signs]) -> None:
        """There is at least one doc, and each has at least one row."""
        sizes = np.array([each.rows for each in documents], dtype=np.intp)
        self._starts = np.cumsum(sizes) - sizes
        words = np.frombuffer(b"".join(each.bits for each in documents), dtype=np.uint64)
        self._columns = words.reshape(sizes.sum(), -1).T.copy()
        self.nbytes = self._starts.nbytes + self._columns.nbytes

    def agreement(self, vector: Vectors) -> NDArray[np.uint16]:
        """For each doc, how many signs its nearest view shares with the vector."""
        shared = np.bitwise_count(self._columns ^ ~_packed_signs(vector[None]).T)
        return np.maximum.reduceat(shared.sum(axis=0, dtype=np.uint16), self._starts)


def _packed_signs(vectors: Vectors) -> NDArray[np.uint64]:
    packed = np.packbits(vectors > 0, axis=1)
    padded = np.zeros((len(packed), -(-packed.shape[1] // 8) * 8), dtype=np.uint8)
    padded[:, : packed.shape[1]] = packed
    return padded.view(np.uint64)
