"""Scores search and answers on the public sets of single questions and of conversations."""

import baseline
from workbench import DOCS_TENANT, Bench, show_beside


def measure_questions(bench: Bench, name: str) -> None:
    tickets = bench.tickets(f"{name}/questions.jsonl", DOCS_TENANT)
    index = bench.index_only(bench.file(f"{name}/docs.jsonl"), bench.file("cloud-docs/docs.jsonl"))
    report = bench.evaluate(tickets)
    plain = baseline.answers(index.documents, tickets, bench.app.encoder)
    show_beside(f"{name}, with cloud-docs", {"Deskhand": report, baseline.TITLE: plain})


def measure_threads(bench: Bench, name: str) -> None:
    folder = bench.data / name / "docs"
    bench.index_only(folder if folder.is_dir() else bench.file(f"{name}/docs.jsonl"))
    report = bench.evaluate(bench.tickets(f"{name}/threads.jsonl", DOCS_TENANT))
    show_beside(name, {"Deskhand": report})
