"""Tries each role of the language model on a made-up ticket, for `deskhand doctor`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from deskhand.cli.doctor_checks import DoctorWarning
from deskhand.cli.output import counted
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.errors import DeskhandError
from deskhand.domain.models import Budget, LlmRole, LlmSettings
from deskhand.inference.llm.assistant import Assistant, LlmSession

_QUESTION = "How many days do I have to return an item?"
_PASSAGE = "You can return an item within 30 days of its delivery."
_INTENTS = {"returns": "Asks about returning an item", "password": "Cannot sign in"}

# A trial of each role. Its result is truthy if the model's answer was sensible.
_TRIALS: dict[LlmRole, Callable[[LlmSession], object]] = {
    "interpret": lambda llm: llm.interpret(_QUESTION, _INTENTS) == "returns",
    "rewrite": lambda llm: llm.rewrite(_QUESTION),
    "index": lambda llm: llm.index("Returns", _PASSAGE),
    "draft": lambda llm: llm.draft(_QUESTION, [_PASSAGE], "en"),
    "translate": lambda llm: llm.translate(_PASSAGE, "de"),
    "brief": lambda llm: llm.brief(_QUESTION),
    "judge": lambda llm: llm.judge(_PASSAGE, [_PASSAGE]),
}


def llm_checks(settings: LlmSettings, budget: Budget) -> Iterator[tuple[str, Iterator[str]]]:
    """Each model is tried alone, or the large one would cover for the small one."""
    if not settings.roles:
        yield "llm", iter([DoctorWarning("no role is on. List some in llm.roles")])
    for model in filter(None, (settings.small, settings.large)):
        trial = _ModelTrial(settings.model_copy(update={"small": model, "large": None}), budget)
        for role in dict.fromkeys(settings.roles):
            yield f"llm {role}", trial.check(role)


@dataclass
class _ModelTrial:
    settings: LlmSettings
    budget: Budget
    assistant: Assistant | None = None

    def check(self, role: LlmRole) -> Iterator[str]:
        self.assistant = self.assistant or Assistant(self.settings, self.budget)
        llm, model = self.assistant.session(DEFAULT_TENANT), self.settings.small.name
        is_sensible = _TRIALS[role](llm)
        if not llm.calls:
            left = counted(max(self.budget.remaining(DEFAULT_TENANT), 0), "token")
            raise DeskhandError(f"{model} was not asked, with {left} left of llm.daily_tokens")
        if error := llm.calls[-1].error:
            # Its circuit breaker would leave the next roles untried.
            self.assistant = None
            raise DeskhandError(f"{model}: {error}")
        if is_sensible:
            tokens = llm.calls[-1].input_tokens + llm.calls[-1].output_tokens
            yield f"{model} answers, for {counted(tokens, 'token')}"
        else:
            yield DoctorWarning(f"{model} answers in the right form, but gets an easy case wrong")
