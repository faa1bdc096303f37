"""How well the grounding check tells supported replies from unsupported and altered ones.

python benchmarks/grounding.py DATA [--cache FILE] [--model NAME] [--only PART ...] [--show]
"""

import argparse
import json
import random
import re
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from grounding_alterations import SENTENCE, VALUE, Case, share, show_altered, values
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from deskhand.domain.base import digest
from deskhand.domain.models import DEFAULT_ENTAILMENT, Vectors
from deskhand.inference.grounding.check import Grounder, Grounding
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.entailment import EntailmentScores, OnnxEntailment

PARTS = ("development", "quotes", "techqa", "wixqa", "ragtruth", "ragtruth-altered")
DEVELOPMENT = Path(__file__).with_name("grounding_development.jsonl")
QUOTES = 300

_LINK = re.compile(r"\[([^\[\]]*)\] ?\(http[^\s()]*\)")


class CachedEncoder(OnnxEncoder):
    def __init__(self, store: sqlite3.Connection) -> None:
        super().__init__()
        self._store = store
        store.execute("create table if not exists vectors (key text primary key, vector)")

    def encode(self, texts: Sequence[str]) -> Vectors:
        return np.stack([self._vector(text) for text in texts])

    def _vector(self, text: str) -> Vectors:
        key = digest(self.name, text)
        row = self._store.execute("select vector from vectors where key = ?", [key]).fetchone()
        if row is None:
            row = (super().encode([text])[0].tobytes(),)
            self._store.execute("replace into vectors values (?, ?)", [key, *row])
        return np.frombuffer(row[0], dtype=np.float32)


class CachedEntailment:
    def __init__(self, store: sqlite3.Connection, name: str) -> None:
        self.asked = 0
        self._model, self._store = OnnxEntailment(name), store
        store.execute("create table if not exists verdicts (key text primary key, yes, no)")

    def judge(self, pairs: Sequence[tuple[str, str]]) -> list[EntailmentScores]:
        self.asked += len(pairs)
        return [self._judge(pair) for pair in pairs]

    def _judge(self, pair: tuple[str, str]) -> EntailmentScores:
        key = digest(self._model.name, *pair)
        row = self._store.execute("select yes, no from verdicts where key = ?", [key]).fetchone()
        if row is None:
            verdict = self._model.judge([pair])[0]
            row = verdict.entailed, verdict.contradicted
            self._store.execute("replace into verdicts values (?, ?, ?)", [key, *row])
        return EntailmentScores(*row)


def rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def docs(folder: Path) -> dict[str, str]:
    return {row["id"]: f"{row['title']}\n\n{row['text']}" for row in rows(folder / "docs.jsonl")}


def development(data: Path) -> Iterator[Case]:
    passages = docs(data / "cloud-docs")
    for row in rows(DEVELOPMENT):
        evidence = row.get("passages") or [row.get("record") or passages[row["doc"]]]
        for label in ("faithful", "unfaithful"):
            for reply in row[label]:
                yield Case(reply, evidence, row["question"], label == "faithful")
        # Long replies, in which small doubts pile up and one wrong sentence is easier to miss.
        long = "\n\n".join(row["faithful"])
        yield Case(long, evidence, row["question"])
        yield Case(f"{long}\n\n{row['unfaithful'][0]}", evidence, row["question"], False)


def ragtruth(path: Path) -> Iterator[Case]:
    for row in rows(path):
        evidence = row["evidence"] if isinstance(row["evidence"], list) else [row["evidence"]]
        yield Case(row["reply"], evidence, row["question"], row["grounded"])


def references(folder: Path) -> Iterator[Case]:
    texts = docs(folder)
    for row in rows(folder / "questions.jsonl"):
        if row["relevant_docs"] and row.get("answer"):
            evidence = [texts[each] for each in row["relevant_docs"]]
            # WixQA's docs have lost the addresses of their links, and its answers have not.
            reply = _LINK.sub(r"\1", row["answer"]) if folder.name == "wixqa" else row["answer"]
            yield Case(reply, evidence, row["text"])


def quotes(data: Path) -> Iterator[Case]:
    """Up to three whole sentences in a row, with a greeting and an offer around them."""
    rng = random.Random(0)
    for text in rng.sample(list(docs(data / "cloud-docs").values()), QUOTES):
        found = [each for each in SENTENCE.finditer(text) if each[0].strip()]
        starts = [at for at, each in enumerate(found) if re.match(r" *[A-Z].{40,}\.$", each[0])]
        if starts:
            quoted = found[rng.choice(starts) :][:3]
            body = text[quoted[0].start() : quoted[-1].end()].strip()
            yield Case(f"Hello,\n\n{body}\n\nLet me know if you need anything else.", [text])


def is_in_docs(case: Case) -> bool:
    """Whether the cut-off docs hold all of its values and nine in ten of its longer words."""
    source = " ".join(map(str, case.evidence)).casefold()
    words = re.findall(r"[a-z]{4,}", VALUE.sub(" ", case.reply).casefold())
    held = sum(word[:5] in source for word in words) >= 0.9 * len(words)
    return held and all(each[0].casefold() in source for each in values(case.reply))


@dataclass(frozen=True)
class Bench:
    grounder: Grounder
    show: bool

    def run(self, case: Case, original: str = "") -> Grounding:
        result = self.grounder.check(case.reply, case.evidence, case.question)
        if self.show and result.grounded != case.grounded:
            pairs = enumerate(zip(original, case.reply, strict=False))
            start = max(next((at for at, (a, b) in pairs if a != b), 0) - 80, 0)
            shown = [(each.text[:200], each.reason) for each in result.unsupported[:3]]
            print(f"    {result.risk:.2f} {shown or repr(case.reply[start : start + 200])}")
        return result

    def labelled(self, name: str, cases: Sequence[Case]) -> None:
        results, truth = list(map(self.run, cases)), [not case.grounded for case in cases]
        blocked = [not result.grounded for result in results]
        precision, recall, f1, _ = precision_recall_fscore_support(truth, blocked, average="binary")
        passed = [not stopped for stopped, bad in zip(blocked, truth, strict=True) if not bad]
        print(
            f"{name}: {len(cases)} replies, {sum(truth)} unsupported;"
            f" AUC {roc_auc_score(truth, [result.risk for result in results]):.3f}, F1 {f1:.3f}"
            f" (precision {precision:.2f}, recall {recall:.2f}); clean ones pass {share(passed)}"
        )

    def altered(self, name: str, cases: Sequence[Case]) -> None:
        show_altered(name, cases, lambda case, correct: self.run(case, correct.reply).grounded)


def measure(part: str, data: Path, bench: Bench) -> None:
    if part == "development":
        cases = list(development(data))
        bench.labelled(part, cases)
        bench.altered(part, [case for case in cases if case.grounded])
    elif part == "quotes":
        bench.altered(part, list(quotes(data)))
    elif part in ("techqa", "wixqa"):
        cases = list(references(data / part))
        bench.altered(f"{part}, in its docs", [case for case in cases if is_in_docs(case)])
        bench.altered(f"{part}, not in its docs", [case for case in cases if not is_in_docs(case)])
    else:
        for kind in ("passages", "records"):
            cases = list(ragtruth(data / "ragtruth" / f"{kind}.jsonl"))
            if part == "ragtruth":
                bench.labelled(f"ragtruth {kind}", cases)
            else:
                bench.altered(f"ragtruth {kind}", [case for case in cases if case.grounded])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with ragtruth, techqa and the others")
    parser.add_argument("--cache", default=":memory:", help="a file that keeps the models' results")
    parser.add_argument("--model", default=DEFAULT_ENTAILMENT, help="the entailment model")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--show", action="store_true", help="print the replies judged wrongly")
    parser.add_argument("--no-entailment", action="store_true", help="use the other signals alone")
    given = parser.parse_args()
    store = sqlite3.connect(given.cache, timeout=60, isolation_level=None)
    store.execute("pragma synchronous = off")
    entailment = CachedEntailment(store, given.model)
    grounder = Grounder(CachedEncoder(store), None if given.no_entailment else entailment)
    for part in given.only:
        entailment.asked = 0
        measure(part, given.data, Bench(grounder, given.show))
        print(f"  entailment pairs: {entailment.asked}")


if __name__ == "__main__":
    main()
