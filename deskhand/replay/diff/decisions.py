"""The outcome of a message, reduced to the aspects on which two runs are compared."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

from deskhand.domain.actions import Action, Assign, Call, Escalate, Reply
from deskhand.domain.payloads import DeadLetter
from deskhand.streams.dry_run import DryRunResult

Aspect = Literal["intent", "route", "reply", "call", "escalation", "verdict"]

_Kind = TypeVar("_Kind", Assign, Call, Escalate, Reply)


@dataclass(frozen=True)
class ReplayedDecision:
    outcome: DryRunResult

    @cached_property
    def actions(self) -> list[Action]:
        return self.outcome.actions

    @property
    def intents(self) -> list[str]:
        reading = self.outcome.interpretation
        return [each.intent for each in reading.requests] if reading else []

    @property
    def team(self) -> str | None:
        route = self._last(Assign)
        return route.team if route else None

    @property
    def response(self) -> Reply | Call | None:
        """What the customer would get, or have done for them."""
        passed = (each for each in self.actions if each.status != "blocked")
        return next((each for each in passed if isinstance(each, Reply | Call)), None)

    @property
    def automatic(self) -> list[str]:
        """Handing over is always automatic, and so is not counted."""
        return [e.type for e in self.actions if e.status == "automatic" and e.type != "escalate"]

    @cached_property
    def aspects(self) -> dict[Aspect, str]:
        route, reply, call = self._last(Assign), self._last(Reply), self._last(Call)
        return {
            "intent": ", ".join(self.intents),
            "route": _route(route) if route else "",
            "reply": describe_reply(reply) if reply else "",
            "call": describe_call(call) if call else "",
            "escalation": "\n".join(self._escalations),
            "verdict": _verdicts(self.actions),
        }

    @property
    def _escalations(self) -> list[str]:
        escalations = (each for each in self.actions if isinstance(each, Escalate))
        failed = (e.data for e in self.outcome.events if isinstance(e.data, DeadLetter))
        # The line of code that failed moves from one release to the next.
        return [f"{each.stage} failed" for each in failed] or [
            f"{each.reason}, to {each.team}" for each in escalations
        ]

    def _last(self, kind: type[_Kind]) -> _Kind | None:
        return next((each for each in reversed(self.actions) if isinstance(each, kind)), None)


def describe_reply(reply: Reply) -> str:
    sources = f", citing {', '.join(reply.citations)}" if reply.citations else ""
    return f"{reply.purpose}{sources}\n{reply.text}"


def describe_call(call: Call) -> str:
    then = f"\n{call.then.text}" if call.then else ""
    return f"{call.workflow} {json.dumps(call.arguments, sort_keys=True, ensure_ascii=False)}{then}"


def _route(route: Assign) -> str:
    return f"{route.team}, {route.priority} priority, due {route.deadline:%Y-%m-%d %H:%M} UTC"


def _verdicts(actions: Sequence[Action]) -> str:
    def verdict(action: Action) -> str:
        failed = ", ".join(dict.fromkeys(each.check for each in action.checks))
        return f"{action.type} {action.status}" + (f" ({failed})" if failed else "")

    return ", ".join(verdict(each) for each in actions if not isinstance(each, Escalate))
