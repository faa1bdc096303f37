"""The settings that come from DESKHAND_* environment variables."""

import re
from pathlib import Path

from pydantic import Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from deskhand.domain.errors import InputError
from deskhand.streams.broker import Broker


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DESKHAND_", env_ignore_empty=True, frozen=True)

    workspace: Path = Path()
    database_url: str | None = None
    kafka: str | None = None
    topic_prefix: str = Field(default="deskhand.", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    partitions: int = Field(default=4, ge=1)

    @field_validator("kafka")
    @classmethod
    def _names_servers(cls, given: str | None) -> str | None:
        if given is None:
            return None
        servers = [each.strip().removeprefix("kafka://") for each in re.split("[,;]", given)]
        if not all(
            re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?", each) for each in servers
        ):
            raise ValueError("write it as HOST:PORT, with commas between several")
        return ",".join(servers)

    @property
    def broker(self) -> Broker | None:
        if self.kafka is None:
            return None
        return Broker(tuple(self.kafka.split(",")), self.topic_prefix, self.partitions)


def read_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"DESKHAND_{str(fault['loc'][0]).upper()}: {message}.") from None
