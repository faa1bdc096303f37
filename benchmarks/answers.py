"""How often an answer above the threshold cites the right doc, and what it quotes.

python benchmarks/answers.py DATA [--cache FILE] [--show N]
"""

from collections.abc import Sequence
from statistics import mean, median

import numpy as np
from retrieval import SETS, Question, arguments, corpus, questions

from deskhand.context.search.answering import ANSWER_THRESHOLD, Answer, find_answer
from deskhand.context.search.index import DocIndex
from deskhand.context.search.prose import readable
from deskhand.context.search.terms import stems
from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.reranker import OnnxReranker


def share_quoted(reference: str, text: str) -> float:
    wanted = set(stems(readable(reference)))
    return len(wanted & set(stems(readable(text)))) / max(len(wanted), 1)


def report(results: Sequence[tuple[Question, Answer | None]], threshold: float) -> None:
    given = [(q, a) for q, a in results if a and a.confidence >= threshold]
    right = [(q, a) for q, a in given if a.hit.document.info.id in q.relevant]
    if not right:
        print(f"  threshold {threshold}: {len(given)} answered, none right")
        return
    print(
        f"  threshold {threshold}: answers {len(given) / len(results):.1%} ({len(given)}),"
        f" right {len(right) / len(given):.1%};"
        f" quotes {mean(share_quoted(q.answer, a.text) for q, a in right):.0%} of the reference"
        f" in a median {median(len(a.text) for _, a in right):.0f} characters"
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--show", type=int, default=0, help="print this many answers of each set")
    given = parser.parse_args()
    encoder, reranker = OnnxEncoder(), OnnxReranker()
    distractors = corpus(given.data / "cloud-docs", encoder, given.cache)
    index = None
    for name in SETS:
        documents = [*corpus(given.data / name, encoder, given.cache), *distractors]
        index = DocIndex(documents, encoder, reranker, index)
        allowed = np.ones(len(documents), dtype=np.bool_)
        results = [
            (each, find_answer(each.text, index.search(each.text, allowed), encoder, reranker))
            for each in questions(given.data / name)
        ]
        print(f"{name} with cloud-docs, {len(results)} questions")
        for threshold in (ANSWER_THRESHOLD, 0.8, 0.9):
            report(results, threshold)
        sent = [(q, a) for q, a in results if a and a.confidence >= ANSWER_THRESHOLD]
        for question, answer in sent[: given.show]:
            print(f"\n> {question.text}\n{answer.text}")


if __name__ == "__main__":
    main()
