"""Calls one model, with retries, a circuit breaker and the options that its server accepts."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from tenacity import (
    Retrying,
    retry_if_exception_type,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential,
    wait_random,
)

from deskhand.domain.models import LlmModel
from deskhand.domain.util.time_limits import wait_retry_after
from deskhand.inference.llm.circuit_breaker import CircuitBreaker
from deskhand.inference.llm.completions import (
    Completion,
    LlmRefusedError,
    Prompt,
    RequestError,
    TransientError,
)

PostRequest = Callable[[dict[str, Any]], Completion]

_BACK_OFF = wait_exponential(0.25, max=4) + wait_random(0, 0.25)


class _RequestOptions(NamedTuple):
    takes_schema: bool = True
    limit_name: str = "max_tokens"


class Endpoint:
    """Shared by all threads."""

    def __init__(self, model: LlmModel, retries: int) -> None:
        self.model = model
        self._retries = retries
        self._breaker = CircuitBreaker()
        self._options = _RequestOptions()

    def complete(self, prompt: Prompt, post: PostRequest, deadline: float) -> Completion | None:
        if not self._breaker.allows():
            return None
        # The openai client's own retries know no deadline, and would not be recorded.
        retrying = Retrying(
            retry=retry_if_exception_type(TransientError),
            wait=wait_retry_after(_BACK_OFF),
            stop=stop_after_attempt(self._retries + 1)
            | stop_before_delay(deadline - time.monotonic()),
            reraise=True,
        )
        try:
            completion = retrying(self._negotiate, prompt, post)
        except LlmRefusedError:
            # One ticket that the server will not take must not switch the model off for all.
            completion = None
        except RequestError as error:
            self._breaker.failed(error.retry_after if isinstance(error, TransientError) else None)
            return None
        self._breaker.succeeded()
        return completion

    def _negotiate(self, prompt: Prompt, post: PostRequest) -> Completion:
        """Drops the request options that the server refuses, and remembers what then works."""
        options = self._options
        while True:
            try:
                completion = post(self._body(prompt, options))
            except LlmRefusedError as error:
                if error.wants_completion_tokens and options.limit_name == "max_tokens":
                    options = options._replace(limit_name="max_completion_tokens")
                elif options.takes_schema:
                    options = options._replace(takes_schema=False)
                else:
                    raise
            else:
                self._options = options
                return completion

    def _body(self, prompt: Prompt, options: _RequestOptions) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": self.model.name,
            "messages": prompt.messages,
            "temperature": 0,
            options.limit_name: prompt.max_tokens,
        }
        if options.takes_schema:
            schema = {"name": prompt.role, "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body
