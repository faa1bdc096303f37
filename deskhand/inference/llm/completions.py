"""The prompt, the completion and the request errors. Does not import the slow openai client."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated, Any, Self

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
    # Ollama gives a model's thinking under the first name, and llama.cpp under the second.
    reasoning: object = None
    reasoning_content: object = None


class _Choice(Model):
    message: _Message
    finish_reason: str | None = None


_TokenCount = Annotated[int, Field(ge=0, le=10_000_000)]


class _OutputDetails(Model):
    reasoning_tokens: _TokenCount | None = None


class Usage(Model):
    prompt_tokens: _TokenCount | None = None
    completion_tokens: _TokenCount | None = None
    total_tokens: _TokenCount | None = None
    completion_tokens_details: _OutputDetails | None = None

    @property
    def output_tokens(self) -> int:
        """Some servers count thinking only in the total."""
        rest = (self.total_tokens or 0) - self.prompt_tokens if self.prompt_tokens else 0
        return max(self.completion_tokens or 0, rest)


class Completion(Model):
    choices: list[_Choice] = Field(min_length=1)
    usage: Usage | None = None

    @classmethod
    def exhausted(cls) -> Self:
        """An empty completion, for a model that reached the output limit before it answered."""
        return cls(choices=[_Choice(message=_Message(), finish_reason="length")])

    @property
    def text(self) -> str:
        """The answer, without the thinking."""
        return without_thinking(self._content)

    @property
    def written(self) -> str:
        """The answer and whatever the server shows of the thinking."""
        return self._thinking + self._content

    @property
    def is_cut_off(self) -> bool:
        return self.choices[0].finish_reason in ("length", "content_filter")

    @property
    def reached_limit(self) -> bool:
        return self.choices[0].finish_reason == "length"

    @property
    def ran_out_thinking(self) -> bool:
        details = self.usage.completion_tokens_details if self.usage else None
        has_thought = self._thinking or (details and details.reasoning_tokens)
        return self.reached_limit and bool(
            has_thought or "think>" in self._content or not self._content
        )

    @property
    def _content(self) -> str:
        return self.choices[0].message.content or ""

    @property
    def _thinking(self) -> str:
        message = self.choices[0].message
        return str(message.reasoning or message.reasoning_content or "")


def without_thinking(output: str) -> str:
    """Reasoning models think aloud first, and may try out answers there."""
    return output.rpartition("</think>")[2].strip()


class RequestError(Exception):
    """The message is recorded, so it holds nothing from the server, which may echo a key."""


class TransientError(RequestError):
    """The same request may work a little later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class LlmRefusedError(RequestError):
    """The server is up, but does not take this request as it is."""

    def __init__(self, message: str, options: Collection[str]) -> None:
        super().__init__(message)
        self.options = options
        """The request options that the refusal mentions."""
