"""Sends a prompt to the right model, within the time limit and the budget, and records it."""

import logging
import time
from collections.abc import Callable
from functools import cached_property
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

        def post(body: dict[str, Any]) -> Completion:
            try:
                return client.post(body, deadline)
            except RequestError as error:
                log.warning("The language model %s failed: %s.", body["model"], error)
                calls.append(LlmCall(role=prompt.role, model=body["model"], error=str(error)))
                raise

        for endpoint in self._endpoints[-1:] if is_hard else self._endpoints:
            if self._budget.remaining(tenant) < prompt.tokens + prompt.max_tokens:
                log.info("Tenant %s has too few tokens left today to %s.", tenant, prompt.role)
                return None
            if time.monotonic() >= deadline:
                return None
            if (completion := endpoint.complete(prompt, post, deadline)) is None:
                return None
            call = _record(prompt, endpoint.model, completion)
            calls.append(call)
            self._budget.spend(tenant, call.input_tokens + call.output_tokens)
            try:
                if completion.is_cut_off:
                    raise InvalidOutputError("cut off before its end")
                read(completion.text)
                return completion.text
            except InvalidOutputError as error:
                calls[-1] = call.model_copy(update={"error": f"invalid output: {error}"})
        return None


def _record(prompt: Prompt, model: LlmModel, completion: Completion) -> LlmCall:
    """A server that reports no usage still draws on the budget."""
    usage = completion.usage or Usage()
    sent = usage.prompt_tokens or prompt.tokens
    received = usage.completion_tokens or estimate_tokens(completion.text)
    return LlmCall(
        role=prompt.role,
        model=model.name,
        input_tokens=sent,
        output_tokens=received,
        cost=(sent * model.input_price + received * model.output_price) / 1_000_000,
        output=completion.text[:_MAX_RECORDED_LENGTH],
    )
