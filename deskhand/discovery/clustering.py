"""Sorts requests into as many groups as they hold intents.

Each vector is first averaged with its neighbours', which wears away what only one customer said.
Average linkage then joins them up to a fixed distance. Unlike k-means, it leaves a common intent
whole beside rare ones. The constants were chosen with `benchmarks/discover.py development`.
"""

import numpy as np
from numpy.typing import NDArray

from deskhand.domain.models import Vectors

MIN_GROUP_SIZE = 5

# Linking takes time and memory in the square of this. The rest join the nearest group.
_MAX_LINKED = 3_000
_MIN_SHARE = 0.005
# What all of a business's tickets have in common says nothing of their intent. Taking only half
# of it away leaves an export with a single intent in one piece.
_CENTRING = 0.5
# A larger export has more ways to say one thing, so its neighbourhoods must reach further.
_NEIGHBOURS_PER_ROOT, _MIN_NEIGHBOURS = 0.5, 12
_STEPS = 5
# The extra weight of a link between two requests that are each other's neighbours.
_MUTUAL_WEIGHT = 4
_MAX_DISTANCE = 0.38
# Cosines of the encoder's own vectors: with a neighbour, and with the rest of a group.
_MIN_NEIGHBOUR_COSINE, _MIN_MEMBER_COSINE = 0.4, 0.35

_Integers = NDArray[np.intp]


def cluster_intents(vectors: Vectors) -> list[list[int]]:
    """The rows of each group, its most typical first. The largest group comes first."""
    if len(vectors) < MIN_GROUP_SIZE:
        return []
    centred = normalized(vectors - np.float32(_CENTRING) * vectors.mean(axis=0))
    sample = np.sort(np.random.default_rng(0).permutation(len(vectors))[:_MAX_LINKED])
    labels = _linked(_smoothed(centred[sample], vectors[sample]))
    kept = np.flatnonzero(np.bincount(labels) >= max(MIN_GROUP_SIZE, _MIN_SHARE * len(sample)))
    if not len(kept):
        return []
    cores = [sample[labels == each] for each in kept]
    nearest = (centred @ normalized(np.stack([centred[e].sum(axis=0) for e in cores])).T).argmax(
        axis=1
    )
    for place, core in enumerate(cores):
        nearest[core] = place
    groups = (
        _typical_first(_close_to(core, np.flatnonzero(nearest == place), vectors), centred)
        for place, core in enumerate(cores)
    )
    return sorted((each for each in groups if len(each) >= MIN_GROUP_SIZE), key=len, reverse=True)


def normalized(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
    return scaled


def _smoothed(centred: Vectors, vectors: Vectors) -> Vectors:
    # Only discovery needs these, and they are slow to import.
    from scipy import sparse

    size, cosines = len(centred), centred @ centred.T
    np.fill_diagonal(cosines, -np.inf)
    count = min(max(_MIN_NEIGHBOURS, round(_NEIGHBOURS_PER_ROOT * size**0.5)), size - 1)
    near = np.argsort(-cosines, axis=1, kind="stable")[:, :count]
    # In a small export, a request's nearest may still be about something else.
    is_related = np.einsum("rd,rnd->rn", vectors, vectors[near]) >= _MIN_NEIGHBOUR_COSINE
    weights = is_related / np.sqrt(np.arange(1, count + 1))
    starts = np.arange(size + 1) * count
    graph = sparse.csr_array((weights.ravel(), near.ravel(), starts), shape=(size, size))
    graph = graph + graph.T + _MUTUAL_WEIGHT * graph.multiply(graph.T).sqrt()
    degrees = graph.sum(axis=1).clip(1e-9)[:, None]
    for _ in range(_STEPS):
        centred = (centred + graph @ centred / degrees) / 2
    return normalized(centred.astype(np.float32))


def _linked(vectors: Vectors) -> _Integers:
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    distances = squareform(1 - vectors @ vectors.T, checks=False).clip(0)
    return np.asarray(fcluster(linkage(distances, "average"), _MAX_DISTANCE, "distance"), np.intp)


def _close_to(core: _Integers, rows: _Integers, vectors: Vectors) -> _Integers:
    """A row of the core is compared with the others, since it is always close to itself."""
    own = vectors[rows]
    others = normalized(vectors[core].sum(axis=0) - own * np.isin(rows, core)[:, None])
    close: _Integers = rows[(own * others).sum(axis=1) >= _MIN_MEMBER_COSINE]
    return close


def _typical_first(rows: _Integers, centred: Vectors) -> list[int]:
    order = np.argsort(-centred[rows] @ centred[rows].sum(axis=0), kind="stable")
    return [int(each) for each in rows[order]]
