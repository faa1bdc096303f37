"""The prompt, the completion and the request errors. Does not import the slow openai client."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from deskhand.domain.base import Model, Text
from deskhand.domain.models import LlmRole


def estimate_tokens(text: str) -> int:
    """On the high side for English, and about right for scripts that take more bytes."""
    return len(text.encode()) // 3 + 1


@dataclass(frozen=True)
class Prompt:
    role: LlmRole
    instructions: str
    examples: tuple[tuple[str, str], ...]
    data: str
    schema: dict[str, Any]
    max_tokens: int

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = [("system", self.instructions)]
        for data, answer in self.examples:
            turns += [("user", data), ("assistant", answer)]
        return [{"role": role, "content": text} for role, text in [*turns, ("user", self.data)]]

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(message["content"]) for message in self.messages)


class _Message(Model):
    content: Text | None = None


class _Choice(Model):
    message: _Message
    finish_reason: str | None = None


class Usage(Model):
    prompt_tokens: int | None = Field(default=None, ge=0, le=10_000_000)
    completion_tokens: int | None = Field(default=None, ge=0, le=10_000_000)


class Completion(Model):
    """The parts of a chat completion that are used. The client's own types validate nothing."""

    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None

    @property
    def text(self) -> str:
        return self.choices[0].message.content or ""

    @property
    def is_cut_off(self) -> bool:
        return self.choices[0].finish_reason in ("length", "content_filter")


class RequestError(Exception):
    """The message is recorded, so it holds nothing from the server, which may echo a key."""


class TransientError(RequestError):
    """The same request may work a little later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class LlmRefusedError(RequestError):
    """The server is up, but does not take this request as it is."""

    def __init__(self, message: str, wants_completion_tokens: bool) -> None:
        super().__init__(message)
        self.wants_completion_tokens = wants_completion_tokens
