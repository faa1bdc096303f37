"""Shows what replies teach: streams Doc2Dial through every stage, with its labels as reviewers.

A helpful draft is approved. Any other is rejected, and the reviewer sends the passage that holds
the reference answer. Each question is scored before it is reviewed.
"""

import argparse
import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from deskhand.cli.commands.init import create_workspace
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.output import show, show_table
from deskhand.context.answers.plain_text import as_sent, without_tables
from deskhand.domain.actions import Action, Reply
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.tickets import Ticket
from deskhand.evaluation.references import holds, longer_words
from deskhand.handlers.intake.events import ticket_event
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.store.private.server import PrivateServer
from deskhand.testing.harness import Harness

_SEED = 0
_BETWEEN_TURNS = timedelta(minutes=10)

Thread = dict[str, Any]
Turn = dict[str, Any]


class Mark(NamedTuple):
    """The result for a question that the docs answer."""

    answered: bool
    from_right_doc: bool
    helpful: bool


def answer_among(actions: Sequence[Action]) -> Reply | None:
    replies = (e for e in actions if isinstance(e, Reply) and e.status != "blocked")
    return next((each for each in replies if each.purpose == "answer"), None)


def mark(turn: Turn, reply: Reply | None) -> Mark:
    """Helpful: it cites a right doc first, and starts with half of the answer's longer words."""
    if reply is None or set(turn["relevant_docs"]).isdisjoint(reply.citations[:1]):
        return Mark(reply is not None, False, False)
    return Mark(True, True, holds(turn["answer"], reply.text))


class Stream:
    def __init__(self, desk: Harness) -> None:
        self._desk, self.refused = desk, 0
        documents = desk.app.resources.indexes.current(DEFAULT_TENANT).index.documents
        self._passages = {each.info.id: each.passages for each in documents}

    def reviewed(self, thread: Thread) -> Iterator[Mark]:
        desk, id = self._desk, thread["id"]
        for number, turn in enumerate(thread["turns"]):
            desk.now += _BETWEEN_TURNS
            desk.send(turn["text"], id=f"{id}-{number}", thread_id=id, author=turn["author"])
            if "relevant_docs" not in turn:
                continue
            conversation = desk.app.stores.event_store.conversation(DEFAULT_TENANT, id)
            drafts = conversation.drafts.values() if conversation else ()
            draft = answer_among([each.action for each in drafts])
            result = mark(turn, draft)
            if draft:
                self._review(id, "approve" if result.helpful else "reject", action_id=draft.id)
            if turn["relevant_docs"]:
                if not result.helpful:
                    self._review(id, "reply", text=self._reference_passage(turn))
                yield result

    def unreviewed(self, thread: Thread) -> Iterator[Mark]:
        """A dry run, which learns nothing. Its history holds the reviewers' replies too."""
        turns, id = [], thread["id"]
        for turn in thread["turns"]:
            turns.append(turn)
            if turn.get("relevant_docs"):
                turns.append({"author": "agent", "text": self._reference_passage(turn)})
        start = self._desk.now - len(turns) * _BETWEEN_TURNS
        tickets = (
            Ticket(
                id=f"{id}-{number}",
                thread_id=id,
                author=turn["author"],
                text=turn["text"],
                created_at=start + number * _BETWEEN_TURNS,
            )
            for number, turn in enumerate(turns)
        )
        batches = self._desk.app.dry_run().run(ticket_event(e, self._desk.now) for e in tickets)
        results = (result for batch in batches for result in batch)
        for turn, result in zip(turns, results, strict=True):
            if turn.get("relevant_docs"):
                yield mark(turn, answer_among(result.actions))

    def _review(self, thread_id: str, decision: str, **fields: str) -> None:
        self.refused += not self._desk.review(thread_id, decision, **fields).accepted

    def _reference_passage(self, turn: Turn) -> str:
        passages = (each.text for id in turn["relevant_docs"] for each in self._passages[id])
        wanted = longer_words(turn["answer"])
        return as_sent(
            without_tables(max(passages, key=lambda text: len(wanted & longer_words(text))))
        )


def row(title: str, threads: Sequence[list[Mark]]) -> list[str]:
    marks = [each for thread in threads for each in thread]
    answered, right, helpful = (sum(each[at] for each in marks) for at in range(len(Mark._fields)))
    shares = (helpful, len(marks)), (answered, len(marks)), (right, answered)
    return [title, str(len(marks)), *(f"{n / of:.3f}" if of else "" for n, of in shares)]


def measure(desk: Harness, threads: Sequence[Thread]) -> None:
    stream, size = Stream(desk), len(threads) // 4
    quarters = {"First quarter": slice(size), "Last quarter": slice(-size, None)}
    before = {
        name: [list(stream.unreviewed(each)) for each in threads[part]]
        for name, part in quarters.items()
    }
    marks = [list(stream.reviewed(each)) for each in threads]
    rows = []
    for name, part in quarters.items():
        rows += [row(f"{name}, without learning", before[name]), row(name, marks[part])]
    show_table(["", "Questions", "helpful", "answered", "From a right doc"], rows)
    show(f"Reviews that the checks refused: {stream.refused}")
    show(f"Calibration: {desk.app.calibrations.current(DEFAULT_TENANT) or 'built in'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public sets")
    parser.add_argument("--threads", type=int, metavar="N", help="only the first N, once shuffled")
    given = parser.parse_args()
    docs, labelled = (given.data / "doc2dial" / f"{name}.jsonl" for name in ("docs", "threads"))
    for path in (docs, labelled):
        if not path.is_file():
            parser.error(f"{path} does not exist. docs/benchmarks.md gives the layout.")
    if given.threads is not None and given.threads < 4:
        parser.error("--threads must be at least 4, so that each quarter has one.")
    threads = [json.loads(line) for line in labelled.read_text("utf-8").splitlines()]
    random.Random(_SEED).shuffle(threads)
    # The workspace is a new one, or what an earlier run had learned would count as the start.
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "workspace"
        create_workspace(folder, sample=False)
        server = PrivateServer(Path(scratch) / "postgres")
        with server.running() as url, closing(Harness(folder, url)) as desk:
            add_docs(desk.app, [docs], ReadOptions(), "public")
            measure(desk, threads[: given.threads])


if __name__ == "__main__":
    main()
