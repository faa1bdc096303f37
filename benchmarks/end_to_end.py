"""Accuracy, retrieval and a worker's memory, through the commands that a user runs.

python benchmarks/end_to_end.py DATA [--distractors] [--command PATH_OF_AN_INSTALLED_DESKHAND]
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Workspace:
    command: str
    folder: Path

    def run(self, *arguments: object) -> str:
        command = [self.command, *map(str, arguments)]
        return subprocess.check_output(command, cwd=self.folder, text=True)

    def triage(self, file: Path) -> list[Any]:
        return [json.loads(line) for line in self.run("triage", file, "--json").splitlines()]

    def worker_megabytes(self, files: list[Path], tickets: int) -> float:
        """The peak resident size of a process that takes these tickets through every stage."""
        for file in files:
            self.run("publish", file)
        worker = subprocess.Popen([self.command, "run"], cwd=self.folder)
        self.run("tail", "actions.proposed", "--follow", "--limit", tickets)
        worker.terminate()
        usage = os.wait4(worker.pid, 0)[2]
        return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def report_intents(lines: list[Any], file: Path) -> None:
    with file.open(newline="") as opened:
        labels = [row["intent"] for row in csv.DictReader(opened)]
    right = [line["intent"] == label for line, label in zip(lines, labels, strict=True)]
    sure = [is_right for is_right, line in zip(right, lines, strict=True) if line["confident"]]
    print(f"BANKING77 accuracy {sum(right) / len(right):.1%}", end="; ")
    print(f"confident on {len(sure) / len(right):.1%}, {sum(sure) / len(sure):.1%} of them right")


def report_docs(lines: list[Any], file: Path) -> None:
    relevant = [set(json.loads(row)["relevant_docs"]) for row in file.read_text().splitlines()]
    pairs = list(zip(lines, relevant, strict=True))
    for k in (1, 5):
        hits = [bool(docs & set(line["retrieved"][:k])) for line, docs in pairs if docs]
        print(f"TechQA hit@{k} {sum(hits) / len(hits):.3f}")
    answers = [
        action["citations"][0] in docs
        for line, docs in pairs
        for action in line["actions"]
        if action.get("purpose") == "answer" and action["status"] != "blocked"
    ]
    print(f"TechQA answered {len(answers) / len(pairs):.1%}", end=", ")
    print(f"{sum(answers) / len(answers):.1%} of them from the right doc")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda given: Path(given).resolve())
    parser.add_argument("--distractors", action="store_true", help="index cloud-docs too")
    parser.add_argument("--command", default=str(Path(sys.executable).with_name("deskhand")))
    arguments = parser.parse_args()
    data = arguments.data
    tickets, questions = data / "banking77/test.csv", data / "techqa/questions.jsonl"
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(arguments.command, Path(folder))
        workspace.run("init", ".")
        workspace.run("train", data / "banking77/train.csv")
        for corpus in ["techqa", *["cloud-docs"] * arguments.distractors]:
            workspace.run("docs", "add", data / corpus / "docs.jsonl")
        intents, answers = workspace.triage(tickets), workspace.triage(questions)
        report_intents(intents, tickets)
        report_docs(answers, questions)
        megabytes = workspace.worker_megabytes([tickets, questions], len(intents) + len(answers))
        print(f"A worker's peak memory {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
