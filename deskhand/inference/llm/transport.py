"""One request through the openai client. Slow to import, so imported on first use."""

import logging
import time
from typing import Any

import httpx2
import openai
from openai.resources.chat import AsyncCompletions
from pydantic import ValidationError

from deskhand.domain.util.durations import seconds_to_wait
from deskhand.domain.util.time_limits import run_within
from deskhand.inference.llm.completions import (
    Completion,
    LlmRefusedError,
    PassingError,
    RequestError,
)

_MOST_BYTES = 200_000
# The client reads the last one back from its own request, to know that we stream the body.
_KEPT_HEADERS = ("content-length", "x-stainless-raw-response")
_OWN_HEADERS = {"content-type": "application/json", "user-agent": "deskhand"}
_TOO_SLOW = "no answer within the time limit"

# OPENAI_LOG would otherwise have the client write requests to the log.
logging.getLogger("openai").setLevel(logging.WARNING)


def post(url: str, key: str | None, body: dict[str, Any], deadline: float) -> Completion:
    client = _client(url, key)
    try:
        return run_within(deadline - time.monotonic(), _complete(client, body))
    except (TimeoutError, openai.APITimeoutError, httpx2.TimeoutException):
        raise RequestError(_TOO_SLOW) from None
    except (openai.APIConnectionError, httpx2.HTTPError):
        raise PassingError("the connection failed") from None
    except openai.APIStatusError as error:
        raise _explained(error.response) from None
    except ValidationError:
        raise RequestError("the answer is not a chat completion; check llm.url") from None


async def _complete(client: openai.AsyncOpenAI, body: dict[str, Any]) -> Completion:
    received = bytearray()
    async with client, AsyncCompletions(client).with_streaming_response.create(**body) as response:
        async for chunk in response.iter_bytes():
            received += chunk
            if len(received) > _MOST_BYTES:
                raise RequestError(f"the answer is longer than {_MOST_BYTES:,} bytes")
    return Completion.model_validate_json(received)


def _client(url: str, key: str | None) -> openai.AsyncOpenAI:
    async def keep_own_headers(request: httpx2.Request) -> None:
        """The client adds keys and headers from OPENAI_* variables, meant for another server."""
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        request.headers.clear()
        request.headers.update({"host": request.url.netloc.decode(), **_OWN_HEADERS, **kept})
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    http = httpx2.AsyncClient(
        follow_redirects=False, trust_env=False, event_hooks={"request": [keep_own_headers]}
    )
    return openai.AsyncOpenAI(
        base_url=url, api_key="unused", max_retries=0, timeout=None, http_client=http
    )


def _explained(response: httpx2.Response) -> RequestError:
    status = response.status_code
    names_schema = "response_format" in response.text or "json_schema" in response.text
    if status in (400, 413, 422) or (status >= 500 and names_schema):
        return LlmRefusedError(f"HTTP {status}", "max_completion_tokens" in response.text)
    if status in (408, 409, 429) or status >= 500:
        return PassingError(
            f"HTTP {status}", seconds_to_wait(response.headers.get("retry-after", ""))
        )
    cure = "the key in llm.key_env" if status in (401, 403) else "llm.url and the model's name"
    return RequestError(f"HTTP {status}; check {cure}")
