"""Two usual ways to retrieve, on Deskhand's models. Each gives the id of its first doc.

Both hold a doc as one entry, which is their faster setting.
"""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from deskhand.domain.base import digest
from deskhand.domain.models import DEFAULT_ENCODER, DEFAULT_RERANKER, Vectors
from deskhand.inference.onnx.encoder import OnnxEncoder

Peer = Callable[[str], str]

_CANDIDATES = 50


def embedded(docs: Mapping[str, str], folder: Path) -> Vectors:
    """This is not timed, so the int8 export does it. It takes minutes, so the result is kept."""
    kept = folder / f"peers-{digest(DEFAULT_ENCODER, dict(docs))[:12]}.npy"
    if not kept.exists():
        np.save(kept, OnnxEncoder().encode_many(list(docs.values())))
    vectors: Vectors = np.load(kept)
    return vectors


def haystack_hybrid(docs: Mapping[str, str], vectors: Vectors) -> Peer:
    """BM25 and embeddings in memory, joined by reciprocal rank."""
    os.environ["HAYSTACK_TELEMETRY_ENABLED"] = "false"
    from haystack import Document, Pipeline
    from haystack.components.joiners import DocumentJoiner
    from haystack.components.retrievers import InMemoryBM25Retriever, InMemoryEmbeddingRetriever
    from haystack.document_stores.in_memory import InMemoryDocumentStore
    from haystack_integrations.components.embedders.sentence_transformers import (
        SentenceTransformersTextEmbedder,
    )

    store, pipeline = InMemoryDocumentStore(return_embedding=False), Pipeline()
    entries = zip(docs.items(), vectors.tolist(), strict=True)
    store.write_documents([Document(id=id, content=text, embedding=v) for (id, text), v in entries])
    embedder = SentenceTransformersTextEmbedder(model=DEFAULT_ENCODER, progress_bar=False)
    pipeline.add_component("embedder", embedder)
    pipeline.add_component("dense", InMemoryEmbeddingRetriever(store))
    pipeline.add_component("words", InMemoryBM25Retriever(store))
    pipeline.add_component("joiner", DocumentJoiner(join_mode="reciprocal_rank_fusion"))
    pipeline.connect("embedder.embedding", "dense.query_embedding")
    pipeline.connect("dense", "joiner")
    pipeline.connect("words", "joiner")

    def first(question: str) -> str:
        result = pipeline.run({"embedder": {"text": question}, "words": {"query": question}})
        return str(result["joiner"]["documents"][0].id)

    return first


def rerank_fifty(docs: Mapping[str, str], vectors: Vectors) -> Peer:
    from sentence_transformers import CrossEncoder, SentenceTransformer

    encoder, reranker = SentenceTransformer(DEFAULT_ENCODER), CrossEncoder(DEFAULT_RERANKER)
    ids = list(docs)

    def first(question: str) -> str:
        nearest = [
            ids[at] for at in np.argsort(-(vectors @ encoder.encode(question)))[:_CANDIDATES]
        ]
        best: int = reranker.predict([(question, docs[id]) for id in nearest]).argmax()
        return str(nearest[best])

    return first
