"""Fits the search's weights and the answer model, and prints them as the code holds them.

    apt-get download gnome-user-docs libreoffice-help-en-us debian-handbook debian-faq
    for package in *.deb; do dpkg-deb -x $package unpacked; done
    python benchmarks/fit_answers.py unpacked

It reads only the model-written threads of answer_training/, and none of the public test sets.
"""

import json
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import training_corpora
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from deskhand.context.answers.answerer import Answerer
from deskhand.context.answers.confidence import (
    ANSWER_THRESHOLD,
    DEFAULT_MODEL,
    AnswerModel,
    AnswerSignals,
    LogisticModel,
)
from deskhand.context.search.hits import id_of
from deskhand.context.search.index import DocIndex
from deskhand.context.search.indexing import index_documents
from deskhand.context.search.query import Query
from deskhand.context.search.scoring import RankingFeatures, starts_of
from deskhand.domain.conversation.transitions import with_turn
from deskhand.domain.documents import Document
from deskhand.domain.payloads import Turn
from deskhand.evaluation.references import holds
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.inference.onnx.reranker import OnnxReranker

THREADS = Path(__file__).parent / "answer_training"
PASSAGE_SHARE = 0.7
"""Of the ranking loss. The rest asks only for the right doc."""


@dataclass(frozen=True)
class Question:
    query: Query
    docs: frozenset[str]
    answer: str


@dataclass(frozen=True)
class Example:
    signals: AnswerSignals
    is_answerable: bool
    is_right: bool


def rows_of(name: str) -> Iterator[dict[str, Any]]:
    return map(json.loads, (THREADS / name).read_text("utf-8").splitlines())


def questions_of(name: str, index: DocIndex) -> Iterator[Question]:
    everything = np.ones(len(index.documents), dtype=np.bool_)
    for thread in rows_of(f"{name}-threads.jsonl"):
        earlier: tuple[Turn, ...] = ()
        for turn in thread["turns"]:
            if "relevant_docs" in turn:
                query = Query(index.corrected(turn["text"], everything), earlier)
                yield Question(query, frozenset(turn["relevant_docs"]), turn["answer"])
            earlier = with_turn(earlier, Turn(author=turn["author"], text=turn["text"]))


def fit_ranking(sets: Iterable[tuple[DocIndex, list[Question]]]) -> RankingFeatures[float]:
    """A softmax over each question's passages, so that scores are log-odds."""
    tables, in_right_doc, answering = [], [], []
    for index, questions in sets:
        for question in questions:
            found = index.candidates(question.query, np.ones(len(index.documents), dtype=np.bool_))
            passages = [
                (doc, each) for doc in (found.documents if found else ()) for each in doc.passages
            ]
            right = np.array([doc.info.id in question.docs for doc, _ in passages])
            if found and right.any():
                pairs = zip(right, passages, strict=True)
                best = np.array([ok and holds(question.answer, p.text) for ok, (_, p) in pairs])
                tables.append(np.stack(found.features, axis=1))
                in_right_doc.append(right)
                answering.append(best if best.any() else right)
    features, sizes = np.concatenate(tables), [len(each) for each in tables]
    targets = {
        PASSAGE_SHARE: np.concatenate(answering),
        1 - PASSAGE_SHARE: np.concatenate(in_right_doc),
    }

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores, starts = features @ weights, starts_of(sizes)
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
        chances = odds / np.add.reduceat(odds, starts).repeat(sizes)
        total, gradient = 1e-4 * weights @ weights, 2e-4 * weights
        for share, is_target in targets.items():
            found = np.add.reduceat(chances * is_target, starts)
            total -= share * np.log(found).mean()
            errors = chances - chances * is_target / found.repeat(sizes)
            gradient = gradient + share * features.T @ errors / len(sizes)
        return float(total), gradient

    fitted = minimize(loss, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
    return RankingFeatures(*np.round(fitted, 1).tolist())


def libraries(question: Question, ids: list[str], chance: random.Random) -> Iterator[set[str]]:
    """The whole help centre, and for some questions a small one, or one that lacks the article."""
    yield set(ids)
    draw, few = chance.random(), set(chance.sample(ids, chance.choice([1, 3, 10, 30])))
    if draw < 0.3:
        yield few | question.docs
    elif draw < 0.4:
        yield few - question.docs
    elif draw < 0.5 and question.docs:
        yield set(ids) - question.docs


def examples_of(index: DocIndex, questions: list[Question], answerer: Answerer) -> list[Example]:
    ids, chance, examples = [each.info.id for each in index.documents], random.Random(0), []
    for question in questions:
        for library in libraries(question, ids, chance):
            hits = index.search(question.query, np.array([id in library for id in ids]))
            if answer := answerer.answer(question.query, hits):
                is_right = id_of(answer.hit) in question.docs
                examples.append(Example(answer.signals, bool(question.docs & library), is_right))
    return examples


def fit_model(examples: Sequence[Example]) -> AnswerModel:
    """Each half keeps the signals that it has in the default model."""

    def fit(like: LogisticModel, among: Sequence[Example]) -> LogisticModel:
        rows = [[getattr(each.signals, name) for name in like.weights] for each in among]
        fitted = LogisticRegression(C=10, max_iter=2000).fit(rows, [e.is_right for e in among])
        weights = dict(zip(like.weights, fitted.coef_[0].round(2).tolist(), strict=True))
        return LogisticModel(round(float(fitted.intercept_[0]), 2), weights)

    return AnswerModel(
        fit(DEFAULT_MODEL.answerable, [e for e in examples if e.is_right or not e.is_answerable]),
        fit(DEFAULT_MODEL.right_doc, [e for e in examples if e.is_answerable]),
    )


def show_calibration(examples: dict[str, list[Example]]) -> None:
    print("Each set, by a model fitted on the other three:")
    for name, own in examples.items():
        model = fit_model([e for other, each in examples.items() if other != name for e in each])
        confidences = np.array([model.confidence(each.signals) for each in own])
        sent, right = confidences >= ANSWER_THRESHOLD, np.array([each.is_right for each in own])
        print(
            f"  {name}: {sent.mean():.0%} answered, with a mean confidence of "
            f"{confidences[sent].mean():.0%}; {right[sent].mean():.0%} from a right doc"
        )


def main(unpacked: Path) -> None:
    encoder, sets = OnnxEncoder(), {}
    for name, rows in {
        "gnome": training_corpora.gnome(unpacked),
        "libreoffice": training_corpora.libreoffice(unpacked),
        "handbook": training_corpora.handbook(unpacked),
        "insurer": rows_of("insurer-docs.jsonl"),
    }.items():
        documents = [Document.model_validate(row) for row in rows]
        index = DocIndex(index_documents(documents, {}, encoder, lambda _: ())[0], encoder)
        sets[name] = index, list(questions_of(name, index))
    weights = fit_ranking(sets.values())
    print(weights, flush=True)
    answerer = Answerer(encoder, OnnxReranker(), OnnxEntailment(), DEFAULT_MODEL)
    examples = {
        name: examples_of(DocIndex(index.documents, encoder, index, weights), questions, answerer)
        for name, (index, questions) in sets.items()
    }
    print(fit_model([example for each in examples.values() for example in each]))
    show_calibration(examples)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
