"""Scores search and answers on a public set, and what each view and signal of search adds."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace

import baseline
import numpy as np
from workbench import DOCS_TENANT, Bench, cell, show_beside

from deskhand.cli.output import show_table
from deskhand.context.search.index import DocIndex
from deskhand.context.search.scoring import Weights
from deskhand.domain.documents import IndexedDocument
from deskhand.domain.models import Reranker
from deskhand.evaluation.observed import Observed
from deskhand.evaluation.report import scored
from deskhand.evaluation.scoring import ScoredTicket
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.ingestion.readers.labelled import Labelled


def measure(bench: Bench, name: str) -> None:
    tickets = bench.tickets(f"{name}/questions.jsonl", DOCS_TENANT)
    index = bench.index_only(name, "cloud-docs")
    report = bench.evaluate(tickets)
    plain = baseline.answers(index.documents, tickets, bench.app.encoder)
    show_beside(f"{name}, with cloud-docs", {"Deskhand": report, baseline.TITLE: plain})
    answerable = [(ticket, labels) for ticket, labels in tickets if labels.docs]
    rows = [
        (title, *searched(variant, answerable))
        for title, variant in variants(index, bench.app.resources.reranker)
    ]
    usual = rows[0][3]
    show_table(
        ["Search alone", "Hit@1", "Hit@5", "Time"],
        [(title, first, five, f"{spent / usual:.2f}x") for title, first, five, spent in rows],
    )


def variants(whole: DocIndex, reranker: Reranker) -> Iterator[tuple[str, DocIndex]]:
    """Each has an encoder of its own, so that none finds the questions already encoded."""
    documents = whole.documents
    yield "everything", DocIndex(documents, OnnxEncoder(), reranker, whole)
    for signal in fields(Weights):
        weights = replace(Weights(), **{signal.name: 0.0})
        index = DocIndex(documents, OnnxEncoder(), reranker, whole, weights)
        yield f"no {signal.name} signal", index
    every = [view for document in documents for view in document.views]
    for kind in sorted({view.kind for view in every}):
        share = sum(len(v.text) for v in every if v.kind == kind) / sum(len(v.text) for v in every)
        index = DocIndex(without(kind, documents), OnnxEncoder(), reranker, whole)
        yield f"no {kind} views ({share:.0%} of the text embedded)", index


def without(kind: str, documents: Sequence[IndexedDocument]) -> list[IndexedDocument]:
    thinned = []
    for document in documents:
        kept = [at for at, view in enumerate(document.views) if view.kind != kind]
        found = tuple(document.views[at] for at in kept)
        thinned.append(replace(document, views=found, vectors=document.vectors[kept]))
    return thinned


def searched(index: DocIndex, tickets: Sequence[Labelled]) -> tuple[str, str, float]:
    """Hit@1, hit@5, and the processor's time."""
    allowed, started = np.ones(len(index.documents), dtype=np.bool_), time.process_time()
    marked = []
    for ticket, labels in tickets:
        ids = tuple(hit.document.info.id for hit in index.search(ticket.text, allowed))
        marked.append(ScoredTicket(labels, Observed(retrieved=ids)))
    spent, report = time.process_time() - started, scored(marked)
    return cell(report, "hit_at_1"), cell(report, "hit_at_5"), spent
