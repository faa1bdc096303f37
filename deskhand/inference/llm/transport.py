"""Chat completions through the openai client. Slow to import, so imported on first use."""

import logging
import time
from typing import Any

import httpx2
import openai
from pydantic import ValidationError

from deskhand.domain.util.durations import seconds_to_wait
from deskhand.domain.util.time_limits import run_within
from deskhand.inference.llm.completions import (
    Completion,
    LlmRefusedError,
    RequestError,
    TransientError,
)

_MAX_BYTES = 200_000
_OPTIONS = ("max_completion_tokens", "temperature", "reasoning", "response_format")
# OpenAI may answer so, in place of an empty completion, when thinking has used up the limit.
_LIMIT_REACHED = "model output limit was reached"

# OPENAI_LOG would otherwise have the client write requests to the log.
logging.getLogger("openai").setLevel(logging.WARNING)


class ChatClient:
    """Shared by all threads, so that requests reuse its connections."""

    def __init__(self, url: str, key: str | None) -> None:
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=key or "unused",
            max_retries=0,
            timeout=None,
            http_client=httpx2.AsyncClient(follow_redirects=False, trust_env=False),
        )
        # The client adds headers from OPENAI_* variables, which are meant for another server.
        ambient = dict.fromkeys(map(str.title, self._client.default_headers), openai.omit)
        self._headers = ambient | {
            "Content-Type": "application/json",
            "User-Agent": "deskhand",
            "Authorization": f"Bearer {key}" if key else openai.omit,
        }

    def post(self, body: dict[str, Any], deadline: float) -> Completion:
        try:
            return run_within(deadline - time.monotonic(), self._complete(body))
        except (TimeoutError, openai.APITimeoutError, httpx2.TimeoutException):
            raise RequestError("no answer within the time limit") from None
        except (openai.APIConnectionError, httpx2.HTTPError):
            raise TransientError("the connection failed") from None
        except openai.APIStatusError as error:
            if error.status_code == 400 and _LIMIT_REACHED in error.response.text:
                return Completion.exhausted()
            raise _request_error(error.response) from None
        except ValidationError:
            raise RequestError("the answer is not a chat completion; check llm.url") from None

    async def _complete(self, body: dict[str, Any]) -> Completion:
        """Reads the response in chunks, so that an endless one cannot fill the memory."""
        completions, received = self._client.chat.completions.with_streaming_response, bytearray()
        async with completions.create(**body, extra_headers=self._headers) as response:
            async for chunk in response.iter_bytes():
                received += chunk
                if len(received) > _MAX_BYTES:
                    raise RequestError(f"the answer is longer than {_MAX_BYTES:,} bytes")
        return Completion.model_validate_json(received)


def _request_error(response: httpx2.Response) -> RequestError:
    status = response.status_code
    names_schema = "response_format" in response.text or "json_schema" in response.text
    if status in (400, 413, 422) or (status >= 500 and names_schema):
        named = [option for option in _OPTIONS if option in response.text]
        about = f", about {' and '.join(named)}" if named else ""
        return LlmRefusedError(f"HTTP {status}{about}", named)
    if status in (408, 409, 429) or status >= 500:
        return TransientError(
            f"HTTP {status}", seconds_to_wait(response.headers.get("retry-after", ""))
        )
    remedy = "the key in llm.key_env" if status in (401, 403) else "llm.url and the model's name"
    return RequestError(f"HTTP {status}; check {remedy}")
