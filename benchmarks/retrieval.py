"""Scores search and answers on the public sets of single questions and of conversations."""

import json

import baseline
from flattened_pages import restored
from workbench import DOCS_TENANT, Bench, show_beside


def measure_questions(bench: Bench, name: str) -> None:
    """Both corpora were exported by dropping their tags, so their layout is restored first."""
    corpus = bench.app.environment.workspace / f"{name}.jsonl"
    rows = map(json.loads, bench.file(f"{name}/docs.jsonl").read_text("utf-8").splitlines())
    corpus.write_text("".join(json.dumps(e | {"text": restored(e["text"])}) + "\n" for e in rows))
    tickets = bench.tickets(f"{name}/questions.jsonl", DOCS_TENANT)
    index = bench.index_only(corpus, bench.file("cloud-docs/docs.jsonl"))
    report = bench.evaluate(tickets)
    plain = baseline.answers(index.documents, tickets, bench.app.encoder)
    show_beside(f"{name}, with cloud-docs", {"Deskhand": report, baseline.TITLE: plain})


def measure_threads(bench: Bench, name: str) -> None:
    folder = bench.data / name / "docs"
    bench.index_only(folder if folder.is_dir() else bench.file(f"{name}/docs.jsonl"))
    report = bench.evaluate(bench.tickets(f"{name}/threads.jsonl", DOCS_TENANT))
    show_beside(name, {"Deskhand": report})
