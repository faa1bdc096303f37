"""The options that one model takes. Each refusal or wasted answer leads to the next try."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from deskhand.inference.llm.completions import Prompt

THINKING_TOKENS = 4000
"""Added to the output limit of a model that cannot be kept from thinking."""


@dataclass(frozen=True)
class RequestOptions:
    takes_schema: bool = True
    takes_temperature: bool = True
    limit_name: str = "max_tokens"
    # Models that do not think may refuse this option, so it is sent only to one that has thought.
    reasoning_effort: Literal["none", "low"] | None = None
    thinking_tokens: int = 0

    def output_limit(self, prompt: Prompt) -> int:
        return prompt.max_tokens + self.thinking_tokens

    def body(self, model: str, prompt: Prompt) -> dict[str, Any]:
        body: dict[str, Any] = {
            "model": model,
            "messages": prompt.messages,
            self.limit_name: self.output_limit(prompt),
        }
        if self.takes_temperature:
            body["temperature"] = 0
        if self.reasoning_effort:
            body["reasoning_effort"] = self.reasoning_effort
        if self.takes_schema:
            schema = {"name": prompt.role, "strict": True, "schema": prompt.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def after_refusal(self, named: Collection[str]) -> Self | None:
        """Changes an option that the server named, or else one that servers often lack."""
        if "max_completion_tokens" in named and self.limit_name == "max_tokens":
            return replace(self, limit_name="max_completion_tokens")
        if "temperature" in named and self.takes_temperature:
            return replace(self, takes_temperature=False)
        if self.reasoning_effort and not ("response_format" in named and self.takes_schema):
            effort: Literal["low"] | None = "low" if self.reasoning_effort == "none" else None
            return replace(self, reasoning_effort=effort, thinking_tokens=THINKING_TOKENS)
        return replace(self, takes_schema=False) if self.takes_schema else None

    def after_thinking(self) -> Self | None:
        """Asks the model not to think. If it still does, asks for little and makes room for it."""
        if self.thinking_tokens:
            return None
        if self.reasoning_effort is None:
            return replace(self, reasoning_effort="none")
        return replace(self, reasoning_effort="low", thinking_tokens=THINKING_TOKENS)
