"""Sorts texts into topics by their vectors."""

import numpy as np

from deskhand.domain.models import Vectors

SAME_TOPIC = 0.5
"""Halfway between the cosine of unrelated sentences and that of equal ones."""


def cluster_topics(vectors: Vectors) -> list[list[int]]:
    """The rows of each topic, its most typical first. Time and memory grow with rows squared.

    Average linkage, since under single linkage a chain of near misses joins every topic.
    """
    if len(vectors) < 2:
        return [[0]] if len(vectors) else []
    # Only the helpdesk clusters, so a worker is spared this import.
    from scipy.cluster.hierarchy import fcluster, linkage

    distances = (1 - vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].clip(0)
    labels = fcluster(linkage(distances, "average"), 1 - SAME_TOPIC, "distance")
    topics = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return [
        rows[np.argsort(-vectors[rows] @ vectors[rows].sum(axis=0), kind="stable")].tolist()
        for rows in topics
    ]
