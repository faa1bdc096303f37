"""Fits the search's weights and the answer model, and prints them as the code holds them.

    apt-get download gnome-user-docs libreoffice-help-en-us debian-handbook debian-faq
    for package in *.deb; do dpkg-deb -x $package unpacked; done
    python benchmarks/fit_answers.py unpacked

It reads only the model-written threads of answer_training/, and none of the public test sets.
"""

import json
import random
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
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
    RelevanceEstimate,
)
from deskhand.context.answers.question_types import SHORT_QUESTION
from deskhand.context.search.hits import id_of
from deskhand.context.search.index import DocIndex
from deskhand.context.search.indexing import index_documents
from deskhand.context.search.layouts import starts_of
from deskhand.context.search.query import Query
from deskhand.context.search.scoring import WEIGHTS, Features, Weights
from deskhand.context.search.section_roles import SectionRole, role
from deskhand.domain.conversation.transitions.common import with_turn
from deskhand.domain.documents import Document
from deskhand.domain.payloads import Turn
from deskhand.evaluation.references import holds
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import OnnxEntailment
from deskhand.inference.onnx.reranker import OnnxReranker

THREADS = Path(__file__).parent / "answer_training"
PENALTY = 1e-4

Choice = tuple[Features, list[bool]]
"""The features of some options, and which of them are right."""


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
    query: Query


def rows_of(name: str) -> Iterator[dict[str, Any]]:
    return map(json.loads, (THREADS / name).read_text("utf-8").splitlines())


def questions_of(name: str, index: DocIndex) -> Iterator[Question]:
    everything = np.ones(len(index.docs), dtype=np.bool_)
    for thread in rows_of(f"{name}-threads.jsonl"):
        earlier: tuple[Turn, ...] = ()
        for turn in thread["turns"]:
            if "relevant_docs" in turn:
                query = Query(index.corrected(turn["text"], everything), earlier)
                yield Question(query, frozenset(turn["relevant_docs"]), turn["answer"])
            earlier = with_turn(earlier, Turn(author=turn["author"], text=turn["text"]))


def fit_ranking(sets: Iterable[tuple[DocIndex, list[Question]]]) -> Weights:
    """Docs compete with each other, and passages with the others of a right doc."""
    among_docs: list[Choice] = []
    among_passages: list[Choice] = []
    for index, questions in sets:
        for question in questions:
            found = index.candidates(question.query, np.ones(len(index.docs), dtype=np.bool_))
            if found is None:
                continue
            is_right = [id in question.docs for id in found.ids]
            among_docs.append((found.doc_features, is_right))
            documents = zip(index.read(found.ids).values(), found.first_passages, strict=True)
            for doc, start in compress(documents, is_right):
                if SectionRole.SOLUTION in map(role, doc.passages):
                    continue  # Its problem is what matches, and its solution is quoted anyway.
                rows = slice(start, start + len(doc.passages))
                features = {name: each[rows] for name, each in found.passage_features.items()}
                answers = [holds(question.answer, each.text) for each in doc.passages]
                among_passages.append((features, answers))
    return Weights(
        fit_softmax(WEIGHTS.doc, among_docs), fit_softmax(WEIGHTS.passage, among_passages)
    )


def fit_softmax(names: Collection[str], choices: Sequence[Choice]) -> dict[str, float]:
    """The weights under which a right option is most likely to be chosen."""
    choices = [(features, right) for features, right in choices if any(right)]
    table = np.stack([np.concatenate([each[name] for each, _ in choices]) for name in names], 1)
    sizes, is_right = [len(e) for _, e in choices], np.concatenate([e for _, e in choices])
    starts = starts_of(sizes)

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = table @ weights
        odds = np.exp(scores - np.maximum.reduceat(scores, starts).repeat(sizes))
        chances = odds / np.add.reduceat(odds, starts).repeat(sizes)
        found = np.add.reduceat(chances * is_right, starts)
        gradient = table.T @ (chances - chances * is_right / found.repeat(sizes)) / len(sizes)
        return PENALTY * weights @ weights - np.log(found).mean(), gradient + 2 * PENALTY * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B").x
    return dict(zip(names, fitted.round(1).tolist(), strict=True))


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
                is_answerable = bool(question.docs & library)
                examples.append(Example(answer.signals, is_answerable, is_right, question.query))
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


def fit_estimate(examples: Sequence[Example]) -> RelevanceEstimate:
    long = [
        e.signals for e in examples if len(e.query.text) > SHORT_QUESTION and not e.query.earlier
    ]
    cosines, relevances = np.array([(e.similarity_in_context, e.relevance) for e in long]).T
    slope, intercept = np.polyfit(cosines, relevances, 1)
    margin = np.quantile(np.abs(relevances - intercept - slope * cosines), 0.95)
    print(f"The estimate is from {len(long)} answers to long messages.")
    return RelevanceEstimate(*(round(float(each), 1) for each in (intercept, slope, margin)))


def show_calibration(examples: dict[str, list[Example]]) -> None:
    print("Each set, by a model fitted on the others:")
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
        **{name: rows_of(f"{name}-docs.jsonl") for name in ("insurer", "consumer", "technotes")},
    }.items():
        documents = [Document.model_validate(row) for row in rows]
        index = DocIndex(index_documents(documents, {}, encoder, lambda _: ())[0], encoder)
        sets[name] = index, list(questions_of(name, index))
    weights = fit_ranking(sets.values())
    print(weights, flush=True)
    answerer = Answerer(encoder, OnnxReranker(), OnnxEntailment(), DEFAULT_MODEL, estimate=None)
    examples = {
        name: examples_of(DocIndex(index.documents, encoder, index, weights), questions, answerer)
        for name, (index, questions) in sets.items()
    }
    every = [example for each in examples.values() for example in each]
    print(fit_model(every), fit_estimate(every), sep="\n")
    show_calibration(examples)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
