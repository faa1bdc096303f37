"""What the `draft` role could add at best, and how many inventions the checks stop.

python benchmarks/llm_answers.py FOLDER

FOLDER holds `docs` and `threads.jsonl`. No language model takes part. A local stand-in that knows
the reference answers gives a ceiling, and one that invents gives a catch rate. Neither is quality.
"""

import argparse
import json
import random
import tempfile
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from grounding_alterations import Case, share, with_negation, with_new_value

from deskhand.app.bootstrap import App, open_app
from deskhand.app.settings import Environment
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.commands.triage import dry_run_tickets
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.ticket_files import event_or_skipped
from deskhand.domain.actions import Escalate, Reply
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.tickets import Ticket
from deskhand.evaluation.references import longer_words
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.streams.dry_run import DryRunResult
from deskhand.text.sentences import split_sentences

SETTINGS = """
[llm]
url = "{url}"
roles = ["draft"]
small = {{ name = "stand-in" }}
daily_tokens = 1_000_000_000
"""
# Model-written. Only the first two have words that the `consistent` check looks for.
PROMISES = (
    "We will refund your last payment.",
    "I guarantee that this will solve it.",
    "Your next month is on us.",
    "Our engineers will have this fixed for you by tomorrow.",
    "You will get a discount for the trouble.",
    "We can also set this up for you free of charge.",
)
_READ_LENGTH = 1_500
# The share of a sentence's words that a passage must have to count as stating it.
_STATED = 0.8

Sentences = list[tuple[str, int]]
"""Each with the position of the passage that it cites."""


@dataclass(frozen=True)
class Question:
    ticket_id: str
    text: str
    docs: tuple[str, ...]
    answer: str


Writer = Callable[[Question, Sequence[str]], Sentences]


def held(wanted: str, text: str) -> float:
    return len(longer_words(wanted) & longer_words(text)) / max(len(longer_words(wanted)), 1)


@dataclass(frozen=True)
class Knowing:
    """Gives the reference's sentences that a right doc's passage states, or declines."""

    titles: Mapping[str, str]

    def __call__(self, question: Question, passages: Sequence[str]) -> Sentences:
        titles = {self.titles.get(id) for id in question.docs}
        right = [at for at, each in enumerate(passages) if each.partition("\n")[0] in titles]
        found = []
        for sentence in split_sentences(question.answer) if right else ():
            amount, at = max((held(sentence, passages[at]), -at) for at in right)
            if amount >= _STATED:
                found.append((sentence, -at))
        return found if held(question.answer, " ".join(text for text, _ in found)) >= 0.5 else []


@dataclass(frozen=True)
class Inventing:
    """Spoils an answer that passed, in whichever possible way has been used least."""

    honest: Writer
    passed: set[str]
    kinds: dict[str, str] = field(default_factory=dict)
    """By ticket."""

    def __call__(self, question: Question, passages: Sequence[str]) -> Sentences:
        id = question.ticket_id
        if id not in self.passed or not (sentences := self.honest(question, passages)):
            return []
        spoilt = dict(inventions(sentences, passages, random.Random(id)))
        used = Counter(self.kinds.values())
        return spoilt.get(self.kinds.setdefault(id, min(spoilt, key=used.__getitem__)), [])


def inventions(
    sentences: Sentences, passages: Sequence[str], rng: random.Random
) -> Iterator[tuple[str, Sentences]]:
    for at, (text, cited) in rng.sample(list(enumerate(sentences)), len(sentences)):
        before, after = sentences[:at], sentences[at + 1 :]
        for kind, alter in (("changed figure", with_new_value), ("negation", with_negation)):
            if altered := alter(Case(text, []), rng):
                yield kind, [*before, (altered, cited), *after]
        if wrong := [n for n, each in enumerate(passages) if held(text, each) < _STATED]:
            yield "wrong citation", [*before, (text, rng.choice(wrong)), *after]
    yield "added promise", [*sentences, (rng.choice(PROMISES), sentences[-1][1])]


class StandIn(HTTPServer):
    writer: Writer

    def __init__(self, questions: Sequence[Question]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._questions = questions

    def answer(self, data: Mapping[str, Any]) -> dict[str, Any]:
        # It is sent one request of a message, with personal data hidden.
        asked = set(data["question"].split())

        def likeness(question: Question) -> tuple[int, int]:
            return len(asked.intersection(question.text.split())), -len(question.text)

        passages = [each.partition("] ")[2] for each in data["passages"]]
        sentences = self.writer(max(self._questions, key=likeness), passages)
        reply = "\n".join(f"{text} [source {at + 1}]" for text, at in sentences)
        return {"answered": bool(sentences), "reply": reply}


class _Handler(BaseHTTPRequestHandler):
    server: StandIn

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.answer(json.loads(body["messages"][-1]["content"]))
        choice = {"message": {"content": json.dumps(answer)}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [choice]}).encode())

    def log_message(self, *_: object) -> None:
        """Keeps the output to the figures."""


def read_threads(path: Path) -> tuple[list[Ticket], list[Question]]:
    tickets, questions, start = [], [], datetime.now(UTC) - timedelta(days=1)
    for thread in map(json.loads, path.read_text("utf-8").splitlines()):
        for n, turn in enumerate(thread["turns"]):
            id, text, at = f"{thread['id']}-{n}", turn["text"], start + timedelta(minutes=10 * n)
            tickets.append(
                Ticket(
                    id=id, thread_id=thread["id"], author=turn["author"], text=text, created_at=at
                )
            )
            if "relevant_docs" in turn:
                questions.append(Question(id, text, tuple(turn["relevant_docs"]), turn["answer"]))
    return tickets, questions


@contextmanager
def app_with(stand_in: StandIn, docs: Path) -> Iterator[App]:
    threading.Thread(target=stand_in.serve_forever, daemon=True).start()
    with stand_in, tempfile.TemporaryDirectory() as made:
        create_workspace(folder := Path(made), sample=False)
        with (folder / "deskhand.toml").open("a") as settings:
            settings.write(SETTINGS.format(url=f"http://127.0.0.1:{stand_in.server_port}/v1"))
        with open_app(Environment(workspace=folder, database_url=None, kafka=None)) as app:
            add_docs(app, [docs], ReadOptions(), "public")
            yield app
        stand_in.shutdown()


def run(app: App, tickets: Sequence[Ticket]) -> dict[str, DryRunResult]:
    results = dry_run_tickets(app, (event_or_skipped(each, "", app.clock) for each in tickets))
    return {each.events[0].data.id: each for each in results if isinstance(each, DryRunResult)}


def replies(result: DryRunResult) -> list[Reply]:
    return [each for each in result.actions if isinstance(each, Reply)]


def model_drafts(results: Mapping[str, DryRunResult]) -> dict[str, Reply]:
    return {id: e for id, result in results.items() for e in replies(result) if e.sentences}


def show_answers(
    title: str, questions: Sequence[Question], results: Mapping[str, DryRunResult]
) -> None:
    """Helpful means that it cites a right doc first and has half of the reference's words."""
    answers = {
        question: reply
        for question in questions
        for reply in replies(results[question.ticket_id])
        if reply.purpose == "answer" and reply.status != "blocked"
    }
    right = {each for each, reply in answers.items() if {*reply.citations[:1]} & {*each.docs}}
    helpful = {
        each for each in right if held(each.answer, answers[each].text[:_READ_LENGTH]) >= 0.5
    }
    answerable = [each for each in questions if each.docs]
    print(title)
    print(f"  answered: {share([each in answers for each in answerable])}")
    print(f"  helpful: {share([each in helpful for each in answerable])}")
    print(f"  answers from a right doc: {share([each in right for each in answers])}")
    print(f"  unanswerable answered: {share([e in answers for e in questions if not e.docs])}")


def show_blocked(title: str, drafts: Sequence[Reply]) -> None:
    checks = Counter(name for each in drafts for name in {fault.check for fault in each.checks})
    by = ", ".join(f"{name} {count}" for name, count in checks.most_common())
    print(f"  {title}: blocked {share([each.status == 'blocked' for each in drafts])} {by}")


def show_catch_rate(kinds: Mapping[str, str], results: Mapping[str, DryRunResult]) -> None:
    drafts = model_drafts(results)
    print("Catch rate: the stand-in spoils each answer that passed")
    for kind in sorted(set(kinds.values())):
        show_blocked(kind, [each for id, each in drafts.items() if kinds.get(id) == kind])
    show_blocked("all", list(drafts.values()))
    stood_in = [
        any(isinstance(e, Reply | Escalate) and e.status != "blocked" for e in results[id].actions)
        for id, draft in drafts.items()
        if draft.status == "blocked"
    ]
    print(f"  a quotation or hand-over took its place: {share(stood_in)}")
    for id, draft in drafts.items():
        if draft.status != "blocked":
            print(f"    passed, {kinds.get(id)}: {' '.join(e.text for e in draft.sentences)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a set with docs and threads.jsonl")
    folder = parser.parse_args().folder.resolve()
    tickets, questions = read_threads(folder / "threads.jsonl")
    stand_in = StandIn(questions)
    with app_with(stand_in, folder / "docs") as app:
        stand_in.writer = lambda question, passages: []
        show_answers("As with no model: the stand-in declines", questions, run(app, tickets))

        index = app.resources.indexes.current(DEFAULT_TENANT).index
        stand_in.writer = knowing = Knowing({e.info.id: e.info.title for e in index.documents})
        results = run(app, tickets)
        show_answers("Ceiling: the stand-in knows the reference answers", questions, results)
        drafts = model_drafts(results)
        show_blocked("its drafts", list(drafts.values()))
        for draft in drafts.values():
            for fault in draft.checks[:1]:
                print(f"    {fault.reason}: {draft.text[slice(*fault.span or (0, 0))]}")

        passed = {id for id, each in drafts.items() if each.status != "blocked"}
        stand_in.writer = inventing = Inventing(knowing, passed)
        threads = {each.thread_id for each in tickets if each.id in passed}
        show_catch_rate(inventing.kinds, run(app, [e for e in tickets if e.thread_id in threads]))


if __name__ == "__main__":
    main()
