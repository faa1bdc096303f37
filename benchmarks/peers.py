"""Haystack on Postgres, with Deskhand's models. It gives the id of its first doc.

It holds a doc as one entry, which is its faster setting.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import psycopg

from deskhand.domain.base import digest
from deskhand.domain.models import DEFAULT_ENCODER, DEFAULT_RERANKER, Vectors
from deskhand.inference.onnx.encoder import OnnxEncoder

Peer = Callable[[str], str]


def embedded(docs: Mapping[str, str], folder: Path) -> Vectors:
    """This is not timed, so the int8 export does it. It takes minutes, so the result is kept."""
    kept = folder / f"peers-{digest(DEFAULT_ENCODER, dict(docs))[:12]}.npy"
    if not kept.exists():
        np.save(kept, OnnxEncoder().encode_many(list(docs.values())))
    vectors: Vectors = np.load(kept)
    return vectors


def haystack_store(docs: Mapping[str, str], vectors: Vectors, url: str) -> Any:
    """The docs in Postgres, under an HNSW index and a keyword index."""
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "false"
    from haystack import Document
    from haystack.utils import Secret
    from haystack_integrations.document_stores.pgvector import PgvectorDocumentStore

    store = PgvectorDocumentStore(
        connection_string=Secret.from_token(url),
        embedding_dimension=vectors.shape[1],
        search_strategy="hnsw",
    )
    entries = zip(docs.items(), vectors.tolist(), strict=True)
    store.write_documents([Document(id=id, content=text, embedding=v) for (id, text), v in entries])
    # Otherwise the planner has no statistics, and autovacuum would run while the peer is timed.
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("vacuum analyze haystack_documents")
    return store


def haystack_hybrid(store: Any, *, reranks: bool) -> Peer:
    """The ten best by meaning and the ten best by keywords, joined by reciprocal rank."""
    from haystack import Pipeline
    from haystack.components.joiners import DocumentJoiner
    from haystack_integrations.components.embedders.sentence_transformers import (
        SentenceTransformersTextEmbedder,
    )
    from haystack_integrations.components.rankers.sentence_transformers import (
        SentenceTransformersSimilarityRanker,
    )
    from haystack_integrations.components.retrievers.pgvector import (
        PgvectorEmbeddingRetriever,
        PgvectorKeywordRetriever,
    )

    pipeline = Pipeline()
    embedder = SentenceTransformersTextEmbedder(model=DEFAULT_ENCODER, progress_bar=False)
    pipeline.add_component("embedder", embedder)
    pipeline.add_component("dense", PgvectorEmbeddingRetriever(document_store=store))
    pipeline.add_component("words", PgvectorKeywordRetriever(document_store=store))
    pipeline.add_component("joiner", DocumentJoiner(join_mode="reciprocal_rank_fusion"))
    pipeline.connect("embedder.embedding", "dense.query_embedding")
    pipeline.connect("dense", "joiner")
    pipeline.connect("words", "joiner")
    if reranks:
        ranker = SentenceTransformersSimilarityRanker(model=DEFAULT_RERANKER)
        pipeline.add_component("ranker", ranker)
        pipeline.connect("joiner", "ranker")

    def first(question: str) -> str:
        inputs = {"embedder": {"text": question}, "words": {"query": question}}
        result = pipeline.run(inputs | {"ranker": {"query": question}} if reranks else inputs)
        return str(result["ranker" if reranks else "joiner"]["documents"][0].id)

    return first
