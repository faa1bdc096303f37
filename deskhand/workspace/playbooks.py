"""A playbook says, for one intent, what must be known and what to do about it."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from deskhand.domain.actions import Priority
from deskhand.domain.base import Strict
from deskhand.domain.grants import Mode
from deskhand.domain.util.durations import Duration

DEFAULT_PLAYBOOK = "default"
RESERVED_NAMES = frozenset({"customer", "fields", "ticket", "now"})


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return pattern


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
Pattern = Annotated[str, AfterValidator(_compiles)]
OneOrMore = BeforeValidator(_as_list)
Words = Annotated[tuple[str, ...], OneOrMore]


class Autonomy(Strict):
    """An unset mode falls back to the workspace's, and with none there it has to be earned."""

    classify: Mode | None = None
    route: Mode | None = None
    reply: Mode | None = None


class Route(Strict):
    """Applies when every condition that it states holds."""

    team: str
    intent: Words = ()
    language: Words = ()
    plan: Words = ()
    priority: Annotated[tuple[Priority, ...], OneOrMore] = ()
    when: str | None = None


class DocsNeed(Strict):
    source: Literal["docs"]
    required: bool = True
    max_age: Duration | None = None
    query: str | None = None
    extract: Pattern | None = None
    internal: bool = False


class RecordsNeed(Strict):
    source: Literal["records"]
    required: bool = True
    max_age: Duration | None = None
    kind: Name | None = None
    match: dict[str, Name] = {}
    one: bool = False


class LogsNeed(Strict):
    source: Literal["logs"]
    required: bool = True
    within: Duration = timedelta(days=7)
    codes: Words = ()
    request_id: Name | None = None


Need = Annotated[DocsNeed | RecordsNeed | LogsNeed, Field(discriminator="source")]


class Rule(Strict):
    when: str | None = None
    answer: str | None = None
    refuse: str | None = None
    ask: Name | None = None
    hand_over: str | None = None
    call: Name | None = None
    arguments: dict[Name, str] = {}

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if sum(bool(each) for each in (self.answer, self.refuse, self.ask, self.hand_over)) != 1:
            raise ValueError("a rule needs exactly one of answer, refuse, ask and hand_over")
        if (self.call and not self.answer) or (self.arguments and not self.call):
            raise ValueError("`arguments` go with a `call`, and a call needs an `answer` to follow")
        return self


class Playbook(Strict):
    description: str = ""
    examples: tuple[str, ...] = ()
    team: str | None = None
    routes: tuple[Route, ...] = ()
    priority: Priority = "normal"
    deadline: Duration | None = None
    requires: Annotated[tuple[Name, ...], OneOrMore] = ()
    needs: dict[Name, Need] = {}
    facts: dict[Name, str] = {}
    rules: tuple[Rule, ...] = ()
    template: str | None = None
    autonomy: Autonomy = Autonomy()

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        names = [*RESERVED_NAMES, *self.needs, *self.facts]
        if taken := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the name {taken[0]!r} is taken; give the need or fact another")
        return self

    @property
    def plan(self) -> dict[str, Need]:
        """The needs to fetch. A playbook that gives no reply of its own answers from the docs."""
        always_replies = self.template or any(rule.when is None for rule in self.rules)
        if always_replies or any(answers_ticket(need) for need in self.needs.values()):
            return dict(self.needs)
        # Rules come first, so a ticket that one of them settles does not need the docs.
        return {**self.needs, "docs answer": DocsNeed(source="docs", required=False)}

    @property
    def templates(self) -> tuple[str, ...]:
        named = [self.template, *(rule.answer or rule.refuse for rule in self.rules)]
        return tuple(dict.fromkeys(filter(None, named)))

    @property
    def wanted_fields(self) -> tuple[str, ...]:
        """The fields that the customer may have to supply."""
        matched = [
            field
            for need in self.needs.values()
            if isinstance(need, RecordsNeed)
            for field in need.match.values()
        ]
        asked = [rule.ask for rule in self.rules if rule.ask]
        return tuple(dict.fromkeys([*self.requires, *matched, *asked]))


def answers_ticket(need: Need) -> bool:
    """Whether the need looks for the passage that answers the customer's own words."""
    return isinstance(need, DocsNeed) and not (need.query or need.extract or need.internal)
