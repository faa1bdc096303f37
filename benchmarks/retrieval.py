"""How often search puts the right doc first, and what each view and signal adds and costs.

python benchmarks/retrieval.py DATA [--cache FILE] [--ablate]
"""

import argparse
import json
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from deskhand.context.search.chunking import split
from deskhand.context.search.index import DocIndex
from deskhand.context.search.scoring import Weights
from deskhand.context.search.views import views
from deskhand.domain.base import digest
from deskhand.domain.documents import Document, IndexedDocument
from deskhand.domain.models import Encoder, Vectors
from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.reranker import OnnxReranker

SETS = ("techqa", "wixqa")


@dataclass(frozen=True)
class Question:
    text: str
    relevant: frozenset[str]
    answer: str


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with techqa, wixqa and cloud-docs")
    parser.add_argument("--cache", default=":memory:", help="a file that keeps vectors for reuse")
    return parser


def questions(folder: Path) -> list[Question]:
    with (folder / "questions.jsonl").open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    return [Question(r["text"], frozenset(r["relevant_docs"]), r.get("answer") or "") for r in rows]


def corpus(folder: Path, encoder: Encoder, cache: str) -> list[IndexedDocument]:
    with (folder / "docs.jsonl").open(encoding="utf-8") as lines:
        documents = [Document.model_validate_json(line) for line in lines]
    indexed = []
    with closing(sqlite3.connect(cache)) as store:
        store.execute("create table if not exists vectors (key text primary key, vector blob)")
        for document in documents:
            passages = split(document)
            if found := views(document, passages):
                vectors = _embedded([view.text for view in found], encoder, store)
                indexed.append(IndexedDocument(document, "1", passages, found, vectors))
        store.commit()
    return indexed


def _embedded(texts: Sequence[str], encoder: Encoder, store: sqlite3.Connection) -> Vectors:
    keys = [digest(encoder.name, text) for text in texts]
    rows = [store.execute("select vector from vectors where key = ?", [k]).fetchone() for k in keys]
    if all(rows):
        return np.stack([np.frombuffer(row[0], dtype=np.float32) for row in rows])
    vectors = encoder.encode_many(texts)
    store.executemany(
        "replace into vectors values (?, ?)", zip(keys, map(bytes, vectors), strict=True)
    )
    return vectors


def without(kind: str, documents: Sequence[IndexedDocument]) -> list[IndexedDocument]:
    thinned = []
    for document in documents:
        kept = [at for at, view in enumerate(document.views) if view.kind != kind]
        found = tuple(document.views[at] for at in kept)
        thinned.append(replace(document, views=found, vectors=document.vectors[kept]))
    return thinned


def measure(index: DocIndex, asked: Sequence[Question]) -> tuple[float, float, float]:
    """Hit@1, hit@5, and the processor's milliseconds a question."""
    allowed = np.ones(len(index.documents), dtype=np.bool_)
    start = time.process_time()
    results = [index.search(question.text, allowed) for question in asked]
    spent = time.process_time() - start
    right = [
        [hit.document.info.id in question.relevant for hit in hits]
        for question, hits in zip(asked, results, strict=True)
    ]
    first, five = (sum(any(each[:depth]) for each in right) / len(asked) for depth in (1, 5))
    return first, five, 1000 * spent / len(asked)


def report(documents: Sequence[IndexedDocument], asked: Sequence[Question], ablate: bool) -> None:
    reranker = OnnxReranker()
    whole = DocIndex(documents, OnnxEncoder(), reranker)
    _, _, usual = measure(whole, asked)

    def row(name: str, index: DocIndex, note: str = "") -> None:
        first, five, spent = measure(index, asked)
        print(f"  {name:24} hit@1 {first:.3f}  hit@5 {five:.3f}  time {spent / usual:.2f}x {note}")

    row("everything", DocIndex(documents, OnnxEncoder(), reranker, whole))
    if not ablate:
        return
    for signal in fields(Weights):
        weights = replace(Weights(), **{signal.name: 0.0})
        row(
            f"no {signal.name} signal", DocIndex(documents, OnnxEncoder(), reranker, whole, weights)
        )
    every = [view for document in documents for view in document.views]
    for kind in sorted({view.kind for view in every}):
        share = sum(len(v.text) for v in every if v.kind == kind) / sum(len(v.text) for v in every)
        index = DocIndex(without(kind, documents), OnnxEncoder(), reranker, whole)
        row(f"no {kind} views", index, f"({share:.0%} of the text embedded)")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--ablate", action="store_true", help="leave out each part in turn")
    given = parser.parse_args()
    encoder = OnnxEncoder()
    distractors = corpus(given.data / "cloud-docs", encoder, given.cache)
    for name in SETS:
        asked = [each for each in questions(given.data / name) if each.relevant]
        print(f"{name} with cloud-docs, {len(asked)} answerable questions")
        report(
            [*corpus(given.data / name, encoder, given.cache), *distractors], asked, given.ablate
        )


if __name__ == "__main__":
    main()
