"""Mean cosines of unrelated and related texts, before and after calibration.

`python benchmarks/encoders.py DATA [ENCODER ...]`. None of these texts is used to calibrate.
"""

import csv
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from deskhand.domain.models import DEFAULT_ENCODER, Vectors
from deskhand.inference.onnx.calibration import mean_cosines, normalized
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.inference.onnx.session import OnnxSession

Pairs = list[tuple[str, str]]


def same_intent(data: Path) -> Pairs:
    """The first and the last test message of each BANKING77 intent."""
    by_intent: dict[str, list[str]] = {}
    with (data / "banking77/test.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            by_intent.setdefault(row["intent"], []).append(row["text"])
    return [(texts[0], texts[-1]) for texts in by_intent.values()]


def answered(data: Path) -> Pairs:
    """Plausible's opening questions, each with the words in the docs that answer it."""
    lines = (data / "plausible/threads.jsonl").read_text("utf-8").splitlines()
    openings = (json.loads(line)["turns"][0] for line in lines)
    return [(turn["text"], turn["answer"]) for turn in openings if turn["answer"]]


def report(name: str, tickets: Pairs, answers: Pairs) -> None:
    encoder = OnnxEncoder(name)
    session = OnnxSession(encoder.folder)
    ways: dict[str, list[Callable[[Sequence[str]], Vectors]]] = {
        "as it is": [lambda texts: normalized(session.run_batched(texts))] * 3
    }
    if name != DEFAULT_ENCODER:
        ways["calibrated"] = [encoder.encode_many, encoder.encode_queries, encoder.encode_documents]
    for way, (encode, encode_queries, encode_documents) in ways.items():
        first, second = (encode(texts) for texts in zip(*tickets, strict=True))
        queries = encode_queries([question for question, _ in answers])
        documents = encode_documents([answer for _, answer in answers])
        figures = (
            *mean_cosines(first, [second]),
            *mean_cosines(queries, [documents]),
            np.mean(encode_queries([text for text, _ in tickets]) @ documents.T),
            np.mean((queries @ documents.T).argmax(axis=1) == np.arange(len(answers))),
        )
        print(f"| {Path(name).name}, {way} |", *(f"{each:.2f} |" for each in figures))


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(
        "| Encoder | Tickets: other intent | same intent | Question: other answer | own answer "
        "| Banking ticket and answer | Own answer first |\n|---|---|---|---|---|---|---|"
    )
    for each in (DEFAULT_ENCODER, *(sys.argv[2:] or ["intfloat/e5-small-v2"])):
        report(each, same_intent(folder), answered(folder))
