"""Trains the intent model on each public set, with the defaults, and scores its test file.

python benchmarks/intents.py DATA_FOLDER [SET ...] [--tune]
"""

import argparse
import csv
import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from deskhand.domain.models import DEFAULT_ENCODER, OUT_OF_SCOPE, Example, Prediction
from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.intent.model import TrainedIntentModel
from deskhand.inference.intent.requests import further_requests
from deskhand.inference.intent.training import train
from deskhand.inference.intent.tuning import tune_and_train

SETS = ("banking77", "banking77-ten", "clinc150", "it-tickets", "hint3-sofmattress")
JOINTS = (". ", ". Also, ", " and ", "\n\n")
PAIRS = 500
STORY = (
    "I am writing from my sister's house in the mountains, where we are staying until spring. "
    "The weather has been dreadful and the road was closed for two days. "
) * 10

Figures = dict[str, float | None]


def read(path: Path) -> list[Example]:
    with path.open(newline="", encoding="utf-8") as file:
        return [Example(row["text"], row["intent"]) for row in csv.DictReader(file)]


def ten_of_each(examples: Sequence[Example]) -> list[Example]:
    groups = defaultdict(list)
    for each in examples:
        groups[each.intent].append(each)
    chance = random.Random(0)
    return [each for group in groups.values() for each in chance.sample(group, 10)]


def share(flags: Sequence[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None


def accuracy(tests: Sequence[Example], predictions: Sequence[Prediction]) -> Figures:
    rows = [(t.intent == p.intent, t, p) for t, p in zip(tests, predictions, strict=True)]
    confidences = np.array([each.confidence for each in predictions])
    gaps = np.array([right for right, _, _ in rows]) - confidences
    return {
        "accuracy": share([right for right, _, _ in rows]),
        "in-scope accuracy": share([right for right, t, _ in rows if t.intent != OUT_OF_SCOPE]),
        "out-of-scope recall": share([right for right, t, _ in rows if t.intent == OUT_OF_SCOPE]),
        "confident": share([each.confident for each in predictions]),
        "confident and right": share([right for right, _, p in rows if p.confident]),
        "calibration error": abs(np.bincount((confidences * 9.999).astype(int), gaps)).sum()
        / len(rows),
    }


def several_requests(model: TrainedIntentModel, tests: Sequence[Example]) -> Figures:
    def further(text: str) -> tuple[str, set[str]]:
        (main,) = model.predict([text])
        return main.intent, {each.intent for _, each in further_requests(model, text, main)}

    chance = random.Random(0)
    in_scope = [each for each in tests if each.intent != OUT_OF_SCOPE]
    both: list[bool] = []
    while len(both) < PAIRS:
        first, second = chance.sample(in_scope, 2)
        if first.intent != second.intent:
            main, others = further(first.text.rstrip(".?! ") + chance.choice(JOINTS) + second.text)
            both.append({first.intent, second.intent} <= {main, *others})
    return {
        "single tickets split": share([bool(further(each.text)[1]) for each in in_scope]),
        "joined pairs both found": share(both),
    }


def long_tickets(model: TrainedIntentModel, tests: Sequence[Example], data: Path) -> Figures:
    lines = (data / "techqa" / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    foreign = model.predict([json.loads(line)["text"] for line in lines])
    chosen = random.Random(0).sample([each for each in tests if each.intent != OUT_OF_SCOPE], 200)
    buried = model.predict([STORY + each.text for each in chosen])
    return {
        "right after a long story": accuracy(chosen, buried)["accuracy"],
        "TechQA out of scope": share([each.intent == OUT_OF_SCOPE for each in foreign]),
        "TechQA confidently in scope": share(
            [each.confident and each.intent != OUT_OF_SCOPE for each in foreign]
        ),
    }


def measure(data: Path, name: str, tuned_encoder: Path | None) -> Figures:
    folder = data / name.removesuffix("-ten")
    examples, tests = read(folder / "train.csv"), read(folder / "test.csv")
    if name.endswith("-ten"):
        examples = ten_of_each(examples)
    started, started_cpu = time.perf_counter(), time.process_time()
    if tuned_encoder:
        model, report = tune_and_train(examples, DEFAULT_ENCODER, tuned_encoder)
    else:
        model, report = train(examples, OnnxEncoder())
    seconds, trained_cpu = time.perf_counter() - started, time.process_time()
    texts = [each.text for each in tests]
    model.encoder.encode(texts)
    encoded_cpu = time.process_time()
    predictions = model.predict(texts)  # The encoder remembers, so this times only the rest.
    figures = {
        "training seconds": seconds,
        "training CPU seconds": trained_cpu - started_cpu,
        "predicting / encoding": (time.process_time() - encoded_cpu) / (encoded_cpu - trained_cpu),
        "megabytes": len(model.to_bytes()) / 1e6,
        "held-out accuracy": report.accuracy,
        "threshold": report.threshold,
    } | accuracy(tests, predictions)
    if name.startswith("banking77"):
        figures |= several_requests(model, tests) | long_tickets(model, tests, data)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS, help=", ".join(SETS))
    parser.add_argument("--tune", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.sets:
        with tempfile.TemporaryDirectory() as scratch:
            tuned_encoder = Path(scratch) / "encoder" if arguments.tune else None
            figures = measure(arguments.data, name, tuned_encoder)
        print(name)
        for label, value in figures.items():
            if value is not None:
                print(f"  {label:30}{value:8.3f}", flush=True)


if __name__ == "__main__":
    main()
