"""The optional language model: its settings, and the record of each call to it."""

from datetime import timedelta
from typing import Literal, Protocol

from pydantic import Field

from deskhand.domain.base import Model, Strict, Text
from deskhand.domain.util.durations import Duration

LlmRole = Literal["interpret", "rewrite", "index", "draft", "translate", "brief", "judge"]


class LlmModel(Strict):
    name: str
    input_price: float = Field(default=0, ge=0)
    """For a million tokens, in the currency that you are billed in."""
    output_price: float = Field(default=0, ge=0)


class LlmSettings(Strict):
    url: str = Field(pattern=r"^https?://\S+$")
    key_env: str | None = None
    roles: tuple[LlmRole, ...] = ()
    small: LlmModel
    large: LlmModel | None = None
    timeout: Duration = timedelta(seconds=20)
    retries: int = Field(default=2, ge=0, le=10)
    daily_tokens: int = Field(default=1_000_000, ge=0)
    """For each tenant, across all workers."""


class LlmCall(Model):
    """One request to the language model."""

    role: LlmRole
    model: Text
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0
    output: Text | None = Field(default=None, description="With placeholders for personal data.")
    error: Text | None = None


class Budget(Protocol):
    def remaining(self, tenant: str) -> int:
        """The tokens left for today."""

    def spend(self, tenant: str, tokens: int) -> None: ...
