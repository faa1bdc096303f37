"""The database, models and indexes: costly to load, so kept when the workspace changes."""

from dataclasses import dataclass, field
from typing import Self

from deskhand.app.settings import Environment
from deskhand.app.stores import Stores
from deskhand.context.search.tenant_index import IndexCache
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.inference.onnx.reranker import OnnxReranker
from deskhand.store.database import Database
from deskhand.telemetry.batches import Observer
from deskhand.training.registry import ModelCache
from deskhand.workspace.loader import model_name
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class Resources:
    """The models load on first use."""

    database: Database
    stores: Stores
    encoder: OnnxEncoder
    reranker: OnnxReranker
    entailment: OnnxEntailment
    indexes: IndexCache
    intent_models: ModelCache
    observers: list[Observer] = field(default_factory=list)

    @classmethod
    def of(cls, environment: Environment, workspace: Workspace, database: Database) -> Self:
        folder, names = environment.workspace.resolve(), workspace.settings.models
        encoder = OnnxEncoder(model_name(folder, names.encoder))
        reranker = OnnxReranker(model_name(folder, names.reranker))
        entailment = OnnxEntailment(model_name(folder, names.entailment))
        stores = Stores(
            database,
            encoder.name,
            has_broker=environment.kafka is not None,
            doc_cache_bytes=environment.doc_cache_mb << 20,
        )
        indexes = IndexCache(
            stores.document_store, encoder, max_bytes=environment.index_cache_mb << 20
        )
        intent_models = ModelCache(environment.model_cache_mb << 20)
        return cls(database, stores, encoder, reranker, entailment, indexes, intent_models)
