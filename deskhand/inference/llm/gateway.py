"""Sends a prompt to the right model, within the time limit and the budget, and records it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from deskhand.domain.models import Budget, LlmCall, LlmModel, LlmSettings
from deskhand.inference.llm.completions import (
    Completion,
    Prompt,
    RequestError,
    Usage,
    estimate_tokens,
)
from deskhand.inference.llm.endpoint import Endpoint
from deskhand.inference.llm.parsing import InvalidOutputError

if TYPE_CHECKING:
    from deskhand.inference.llm.transport import ChatClient

log = logging.getLogger(__name__)

_MAX_RECORDED_LENGTH = 10_000


class Gateway:
    """Shared by all threads."""

    def __init__(self, settings: LlmSettings, key: str | None, budget: Budget) -> None:
        self.roles = settings.roles
        self._settings = settings
        self._key = key
        self._budget = budget
        models = [each for each in (settings.small, settings.large) if each]
        self.models = [each.name for each in models]
        self._endpoints = [Endpoint(model, settings.retries) for model in models]

    @cached_property
    def _client(self) -> "ChatClient":
        from deskhand.inference.llm.transport import ChatClient

        return ChatClient(self._settings.url, self._key)

    def ask(
        self,
        tenant: str,
        prompt: Prompt,
        is_hard: bool,
        read: Callable[[str], object],
        calls: list[LlmCall],
    ) -> str | None:
        """The first output that `read` accepts, or None. Each request is added to `calls`."""
        # Created before the clock starts, so that the slow import does not use up the time limit.
        client = self._client
        deadline = time.monotonic() + self._settings.timeout.total_seconds()
        requests = _MeteredRequests(client, self._budget, tenant, prompt, deadline, calls)
        for endpoint in self._endpoints[-1:] if is_hard else self._endpoints:
            try:
                # Checked here too, or a tenant without tokens would use up the breaker's one trial.
                requests.check_budget(endpoint.output_limit(prompt))
                if time.monotonic() >= deadline:
                    return None
                post = partial(requests.post, endpoint.model)
                completion = endpoint.complete(prompt, post, deadline)
            except _OverBudgetError:
                log.info("Tenant %s has too few tokens left today to %s.", tenant, prompt.role)
                return None
            if completion is None:
                return None
            if completion.is_cut_off:
                continue
            try:
                read(completion.text)
                return completion.text
            except InvalidOutputError as error:
                calls[-1] = calls[-1].model_copy(update={"error": f"invalid output: {error}"})
        return None


class _OverBudgetError(Exception):
    """The tenant has too few tokens left for the next request."""


@dataclass
class _MeteredRequests:
    """The requests for one prompt. Each is recorded and charged, also if it is tried again."""

    client: "ChatClient"
    budget: Budget
    tenant: str
    prompt: Prompt
    deadline: float
    calls: list[LlmCall]

    def check_budget(self, output_limit: int) -> None:
        if self.budget.remaining(self.tenant) < self.prompt.tokens + output_limit:
            raise _OverBudgetError

    def post(self, model: LlmModel, body: dict[str, Any], output_limit: int) -> Completion:
        self.check_budget(output_limit)
        try:
            completion = self.client.post(body, self.deadline)
        except RequestError as error:
            log.warning("The language model %s failed: %s.", model.name, error)
            self.calls.append(LlmCall(role=self.prompt.role, model=model.name, error=str(error)))
            raise
        self.calls.append(call := _record(self.prompt, model, completion, output_limit))
        self.budget.spend(self.tenant, call.input_tokens + call.output_tokens)
        return completion


def _record(prompt: Prompt, model: LlmModel, completion: Completion, output_limit: int) -> LlmCall:
    """A server that reports no usage still draws on the budget."""
    usage = completion.usage or Usage()
    sent = usage.prompt_tokens or prompt.tokens
    estimate = output_limit if completion.reached_limit else estimate_tokens(completion.written)
    received = usage.output_tokens or estimate
    when = "while thinking" if completion.ran_out_thinking else "before its end"
    return LlmCall(
        role=prompt.role,
        model=model.name,
        input_tokens=sent,
        output_tokens=received,
        cost=(sent * model.input_price + received * model.output_price) / 1_000_000,
        output=completion.text[:_MAX_RECORDED_LENGTH],
        error=f"invalid output: cut off {when}" if completion.is_cut_off else None,
    )
