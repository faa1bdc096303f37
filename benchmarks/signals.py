"""False alarms on public tickets, recall on held-out sentences, and the cost of reading.

Usage: python benchmarks/signals.py DATA_FOLDER
"""

import argparse
import csv
import json
import re
import time
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from deskhand.inference.encoder import OnnxEncoder
from deskhand.inference.text.automated import is_auto_reply
from deskhand.inference.text.fields import FieldExtractor
from deskhand.inference.text.masking import mask_secrets
from deskhand.inference.text.quoting import new_words
from deskhand.inference.text.signals import SignalReader

HELD_OUT = Path(__file__).with_name("signals_held_out.csv")
FILES = (
    "banking77/train.csv",
    "clinc150/train.csv",
    "hint3-sofmattress/train.csv",
    "it-tickets/train.csv",
    "techqa/questions.jsonl",
    "wixqa/questions.jsonl",
)
# Intents about fraud, theft or being called back, where a concern is no false alarm.
FOR_A_PERSON = re.compile(r"fraud|compromised|not_recognised|lost|stolen|LEAD_GEN")
TIMED_ROWS = 200


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))


def report_alarms(reader: SignalReader, name: str, rows: list[dict[str, str]]) -> None:
    texts = [row["text"] for row in rows]
    signals = [reader.read(text) for text in texts]
    routine = [
        read
        for read, row in zip(signals, rows, strict=True)
        if not FOR_A_PERSON.search(row.get("intent", ""))
    ]
    print(
        f"{name}: {len(rows)} rows, foreign {sum(read.language != 'en' for read in signals)},"
        f" auto-reply {sum(is_auto_reply('', text) for text in texts)},"
        f" masked {sum(mask_secrets(text) != text for text in texts)},"
        f" concern {sum(bool(read.concerns) for read in routine)} of {len(routine)} routine rows"
    )


def report_recall(reader: SignalReader) -> None:
    rows = rows_of(HELD_OUT)
    for concern in dict.fromkeys(row["concern"] for row in rows):
        found = [reader.read(row["text"]).concerns for row in rows if row["concern"] == concern]
        hits = sum(concern in concerns if concern else bool(concerns) for concerns in found)
        print(f"held out, {concern or 'look-alikes'}: {hits} of {len(found)} raised")


def seconds(work: Callable[[str], object], texts: Sequence[str]) -> float:
    started = time.process_time()
    for text in texts:
        work(text)
    return time.process_time() - started


def report_cost(name: str, rows: list[dict[str, str]]) -> None:
    """Against encoding the same tickets, which also caches their vectors as a worker would."""
    texts = [row["text"] for row in rows[:: max(len(rows) // TIMED_ROWS, 1)]]
    encoder = OnnxEncoder()
    reader, extractor = SignalReader(encoder), FieldExtractor({}, [], None)
    reader.read("Is anybody senior around?")
    encoding = seconds(lambda text: encoder.encode([text]), texts)
    steps: dict[str, Callable[[str], object]] = {
        "masking": mask_secrets,
        "quoting": new_words,
        "fields": lambda text: extractor.extract(text, date(2026, 1, 1)),
        "signals": reader.read,
    }
    costs = (f"{step} {seconds(work, texts) / encoding:.2f}" for step, work in steps.items())
    print(f"{name}: time as a share of one encoding: {', '.join(costs)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds banking77/ and the others")
    folder = parser.parse_args().data
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        parser.error(f"{folder} lacks {', '.join(missing)}")
    reader = SignalReader(OnnxEncoder())
    report_recall(reader)
    for name in FILES:
        report_alarms(reader, name, rows_of(folder / name))
    for name in ("banking77/train.csv", "techqa/questions.jsonl"):
        report_cost(name, rows_of(folder / name))


if __name__ == "__main__":
    main()
