"""The labelled tickets that benchmarks/automation.py streams, as `interpret` reads them."""

import csv
import json
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from deskhand.domain.models import Example
from deskhand.handlers.interpret.requests import predict, requests_in
from deskhand.inference.intent.training import train
from deskhand.inference.onnx.encoder import OnnxEncoder

UNKNOWN_INTENTS = 20
AFTER_THE_SHIFT = 1_500


class Prediction(NamedTuple):
    intent: str
    confidence: float
    confident: bool
    label: str

    @property
    def is_wrong(self) -> bool:
        return self.intent != self.label


Phases = list[list[Prediction]]
"""Each is shuffled by itself, and they follow one another."""


def plain(folder: Path) -> Phases:
    return _read(_examples(folder / "train.csv"), [_examples(folder / "test.csv")])


def shifting(folder: Path) -> Phases:
    """The model never learns some intents. After the known ones' test tickets, those arrive."""
    learned, tests = _examples(folder / "train.csv"), _examples(folder / "test.csv")
    rng = random.Random(0)
    unknown = set(rng.sample(sorted({each.intent for each in learned}), UNKNOWN_INTENTS))
    before = [each for each in tests if each.intent not in unknown]
    after = rng.sample([e for e in (*tests, *learned) if e.intent in unknown], AFTER_THE_SHIFT)
    return _read([each for each in learned if each.intent not in unknown], [before, after])


def cached(file: Path | None, read: Callable[[], Phases]) -> Phases:
    if file and file.exists():
        return [[Prediction(*each) for each in phase] for phase in json.loads(file.read_text())]
    phases = read()
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(phases))
    return phases


def _examples(path: Path) -> list[Example]:
    with path.open(newline="", encoding="utf-8") as file:
        return [Example(row["text"], row["intent"]) for row in csv.DictReader(file)]


def _read(learned: Sequence[Example], phases: Sequence[Sequence[Example]]) -> Phases:
    model, _ = train(learned, OnnxEncoder())

    def prediction(ticket: Example) -> Prediction:
        main, *_ = requests_in(ticket.text, predict(model, ticket.text), model, ())
        return Prediction(main.intent, main.confidence, main.confident, ticket.intent)

    return [list(map(prediction, phase)) for phase in phases]
