"""What each role is told, and the shape of its answer."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Generic, Self, TypeVar

from pydantic import AfterValidator, StrictBool, StrictInt, model_validator

from deskhand.domain.base import Model, Text
from deskhand.domain.models import LlmRole
from deskhand.domain.moves import MOVES, Move

_PROMPTS = files("deskhand.inference.llm") / "prompts"


def _length_between(shortest: int, longest: int) -> AfterValidator:
    """Kept out of the schema, since some servers refuse lengths there and others cut text off."""

    def check(text: str) -> str:
        if not shortest <= len(text.strip()) <= longest:
            raise ValueError(f"expected {shortest} to {longest} characters")
        return text.strip()

    return AfterValidator(check)


class IntentChoice(Model):
    intent: Annotated[Text, _length_between(1, 300)]


class MoveChoice(Model):
    move: Move


class CandidateChoice(Model):
    numbers: tuple[StrictInt, ...]


class Query(Model):
    query: Annotated[Text, _length_between(1, 300)]


class BriefSummary(Model):
    summary: Annotated[Text, _length_between(1, 600)]


class GroupName(Model):
    name: Annotated[Text, _length_between(3, 60)]


class DocQuestions(BriefSummary):
    questions: tuple[Annotated[Text, _length_between(1, 300)], ...]


class Draft(Model):
    answered: StrictBool = True
    reply: Annotated[Text, _length_between(0, 3000)] = ""

    @model_validator(mode="after")
    def _has_its_reply(self) -> Self:
        if self.answered and not self.reply:
            raise ValueError("the reply is empty")
        return self


class Translation(Model):
    translation: Annotated[Text, _length_between(1, 8000)]


class Rewording(Model):
    reply: Annotated[Text, _length_between(1, 8000)]


class ConversationSummary(Model):
    summary: Annotated[Text, _length_between(1, 1200)]


class JudgeVerdict(Model):
    supported: StrictBool


_Answer = TypeVar("_Answer", bound=Model)


@dataclass(frozen=True)
class RoleSpec(Generic[_Answer]):
    name: LlmRole
    answer: type[_Answer]
    max_tokens: int
    plain_key: str | None = None
    """The key that plain text stands for, when the server does not enforce the schema."""
    task: str | None = None
    """The name of its prompt, for a role that has several."""

    def schema(self) -> dict[str, Any]:
        """In the strict form that hosted servers ask for: every key required, and no others."""
        properties = self.answer.model_json_schema()["properties"]
        return {
            "type": "object",
            "properties": {
                key: {word: rules[word] for word in ("type", "items") if word in rules}
                for key, rules in properties.items()
            },
            "required": list(properties),
            "additionalProperties": False,
        }


INTERPRET = RoleSpec("interpret", IntentChoice, 60)
MOVE = RoleSpec("interpret", MoveChoice, 30, task="move")
CHOOSE = RoleSpec("interpret", CandidateChoice, 120, task="choose")
REWRITE = RoleSpec("rewrite", Query, 80, "query")
INDEX = RoleSpec("index", DocQuestions, 500)
DRAFT = RoleSpec("draft", Draft, 600, "reply")
TRANSLATE = RoleSpec("translate", Translation, 2000, "translation")
BRIEF = RoleSpec("brief", BriefSummary, 160, "summary")
REWORD = RoleSpec("draft", Rewording, 2000, "reply", task="reword")
SUMMARY = RoleSpec("brief", ConversationSummary, 320, "summary", task="summary")
NAME = RoleSpec("brief", GroupName, 40, "name", task="name")
JUDGE = RoleSpec("judge", JudgeVerdict, 30)

# `remark` is not offered. As with the small model, only the dialogue's rules assign it.
OFFERED_MOVES = tuple(each for each in MOVES if each != "remark")


@cache
def instructions(task: str) -> str:
    return "".join((_PROMPTS / f"{name}.txt").read_text("utf-8") for name in (task, "common"))


@cache
def examples(task: str) -> tuple[tuple[str, str], ...]:
    """Data and answers. Without them, a small model copies the data instead of answering."""
    pairs = json.loads((_PROMPTS / "examples.json").read_text("utf-8")).get(task, [])
    return tuple((json.dumps(data), json.dumps(answer)) for data, answer in pairs)
