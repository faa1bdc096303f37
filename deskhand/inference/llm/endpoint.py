"""Calls one model, with retries, a circuit breaker and the options that its server accepts."""

import time
from collections.abc import Callable
from typing import Any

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
from deskhand.inference.llm.request_options import RequestOptions

PostRequest = Callable[[dict[str, Any], int], Completion]
"""Takes a request's body and its limit on output tokens."""

_BACK_OFF = wait_exponential(0.25, max=4) + wait_random(0, 0.25)


class Endpoint:
    """Shared by all threads."""

    def __init__(self, model: LlmModel, retries: int) -> None:
        self.model = model
        self._retries = retries
        self._breaker = CircuitBreaker()
        self._options = RequestOptions()

    def output_limit(self, prompt: Prompt) -> int:
        return self._options.output_limit(prompt)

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
        """Changes the request's options until the model answers, and remembers what then works."""
        options = self._options
        while True:
            body = options.body(self.model.name, prompt)
            try:
                completion = post(body, options.output_limit(prompt))
            except LlmRefusedError as error:
                if (changed := options.after_refusal(error.options)) is None:
                    raise
            else:
                changed = options.after_thinking() if completion.ran_out_thinking else None
                # Remembered at once, since this ticket may have no time or budget for another try.
                self._options = changed or options
                if changed is None:
                    return completion
            options = changed
