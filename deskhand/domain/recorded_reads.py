"""What a stage was told about one event by all that can change, so that it can be told again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import TypeAdapter

from deskhand.domain.base import Instant, Model
from deskhand.domain.evidence import SimilarTicket
from deskhand.domain.grants import Policy
from deskhand.domain.records import LogLine, Record

_Result = TypeVar("_Result")
ReadKey = tuple[str | None, ...]


@dataclass(frozen=True)
class ReadKind(Generic[_Result]):
    name: str
    """It is stored, and so never changes."""
    shape: TypeAdapter[_Result]
    only_if_any: bool = False
    """An empty answer is not noted: a replay comes to it by itself."""


RECORDS = ReadKind("records", TypeAdapter(list[Record]))
LIVE: ReadKind[list[Record] | str] = ReadKind("live", TypeAdapter(list[Record] | str))
"""A live source's rows, or why it gave none."""
LOG_LINES = ReadKind("logs", TypeAdapter(list[LogLine]))
SIMILAR = ReadKind("similar", TypeAdapter(list[SimilarTicket]), only_if_any=True)
WITHDRAWN = ReadKind("withdrawn", TypeAdapter(list[str]), only_if_any=True)
"""The docs among a search's hits that changed after the shelf was built."""
VISIBLE = ReadKind("visible", TypeAdapter(dict[str, str]))
OTHERS = ReadKind("others", TypeAdapter(list[str]))
"""Which of some ids and addresses are another customer's."""
TEAMS = ReadKind("teams", TypeAdapter(list[str]))
LLM: ReadKind[str | None] = ReadKind("llm", TypeAdapter(str | None))


class RecordedRead(Model):
    question: str
    about: ReadKey
    answer: Any


class IndexVersion(Model):
    """Names the docs and the approved questions that were searched."""

    docs: int
    approvals: int
    taught: str
    """A digest of those questions' ids. It shows whether some have been erased since."""


class StageInputs(Model):
    at: Instant
    workspace: str
    after: str | None = None
    """The last event that had changed the conversation."""
    model: int | None = None
    policy: int | None = None
    shelf: IndexVersion | None = None
    notes: tuple[RecordedRead, ...] = ()


class ReadRecorder:
    """One stage's, for one event. A question that is asked twice gets the same answer."""

    def __init__(self, known: Iterable[RecordedRead] = (), policy: Policy | None = None) -> None:
        self.after: str | None = None
        self.model: int | None = None
        self.shelf: IndexVersion | None = None
        self.policy = policy
        self._notes = {(each.question, each.about): each for each in known}

    def answer(
        self, question: ReadKind[_Result], about: ReadKey, ask: Callable[[], _Result]
    ) -> _Result:
        if note := self._notes.get((question.name, about)):
            return question.shape.validate_python(note.answer)
        found = ask()
        if found or not question.only_if_any:
            answer = question.shape.dump_python(found, mode="json")
            note = RecordedRead(question=question.name, about=about, answer=answer)
            self._notes[question.name, about] = note
        return found

    def clear(self) -> None:
        """For a stage that starts on the event afresh."""
        self._notes.clear()

    def witness(self, at: datetime, workspace: str) -> StageInputs:
        return StageInputs(
            at=at,
            workspace=workspace,
            after=self.after,
            model=self.model,
            policy=self.policy.version if self.policy else None,
            shelf=self.shelf,
            notes=tuple(self._notes.values()),
        )
