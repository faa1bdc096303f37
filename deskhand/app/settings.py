"""The settings that come from DESKHAND_* environment variables."""

import os
import re
import ssl
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, FilePath, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from deskhand.domain.errors import InputError
from deskhand.domain.util.secrets import from_environment
from deskhand.store.database import DEFAULT_POOL_SIZE
from deskhand.streams.kafka.broker import Broker
from deskhand.streams.kafka.security import (
    KafkaProtocol,
    KafkaSecurity,
    Login,
    Mechanism,
    TokenLogin,
)

_UPPER = BeforeValidator(lambda given: str(given).strip().upper())
_ADDRESS = re.compile(r"(?:([\w.-]+|\[[\da-fA-F:]+\]):)?(\d{1,5})")
_EXTENSION = re.compile(r"\s*([A-Za-z]+)\s*=\s*([!-~]+)\s*")
_TOKEN_SECONDS = 10


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DESKHAND_", env_ignore_empty=True, frozen=True)

    workspace: Path = Path()
    database_url: str | None = None
    database_pool_size: int = Field(default=DEFAULT_POOL_SIZE, ge=4, le=1_000)
    kafka: str | None = None
    topic_prefix: str = Field(default="deskhand.", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    partitions: int = Field(default=4, ge=1)
    kafka_protocol: Annotated[KafkaProtocol, _UPPER] = "PLAINTEXT"
    kafka_mechanism: Annotated[Mechanism, _UPPER] = "SCRAM-SHA-512"
    kafka_username: str | None = None
    kafka_token_url: str | None = None
    kafka_client_id: str | None = None
    kafka_scope: str | None = None
    kafka_extensions: str | None = None
    kafka_ca: FilePath | None = None
    kafka_certificate: FilePath | None = None
    monitor: str | None = None
    trace_share: float = Field(default=1, ge=0, le=1)
    index_cache_mb: int = Field(default=256, ge=0)
    doc_cache_mb: int = Field(default=96, ge=0)
    model_cache_mb: int = Field(default=256, ge=0)

    @field_validator("kafka")
    @classmethod
    def _check_servers(cls, given: str | None) -> str | None:
        if given is None:
            return None
        servers = [each.strip().removeprefix("kafka://") for each in re.split("[,;]", given)]
        if not all(
            re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?", each) for each in servers
        ):
            raise ValueError("write it as HOST:PORT, with commas between several")
        return ",".join(servers)

    @field_validator("monitor")
    @classmethod
    def _check_address(cls, given: str | None) -> str | None:
        if given and not ((found := _ADDRESS.fullmatch(given)) and 0 < int(found[2]) < 2**16):
            raise ValueError("write it as PORT, or as HOST:PORT")
        return given

    @property
    def monitor_address(self) -> tuple[str, int] | None:
        found = _ADDRESS.fullmatch(self.monitor or "")
        return ((found[1] or "127.0.0.1").strip("[]"), int(found[2])) if found else None

    @property
    def is_traced(self) -> bool:
        return any(os.environ.get(f"OTEL_EXPORTER_OTLP_{each}ENDPOINT") for each in ("", "TRACES_"))

    @property
    def broker(self) -> Broker | None:
        if self.kafka is None:
            return None
        security = KafkaSecurity(self._tls(), self._login())
        return Broker(tuple(self.kafka.split(",")), self.topic_prefix, self.partitions, security)

    def _tls(self) -> ssl.SSLContext | None:
        if not self.kafka_protocol.endswith("SSL"):
            self._reject_unused("PROTOCOL", "SSL or SASL_SSL", "ca", "certificate")
            return None
        try:
            context = ssl.create_default_context(cafile=self.kafka_ca)
            if self.kafka_certificate:
                # With no password given, an encrypted key would wait for one on the terminal.
                context.load_cert_chain(self.kafka_certificate, password="")
        except ssl.SSLError:
            raise InputError(
                "DESKHAND_KAFKA_CA must be a PEM file of certificates, and "
                "DESKHAND_KAFKA_CERTIFICATE one with a certificate and its unencrypted key."
            ) from None
        return context

    def _login(self) -> Login | TokenLogin | None:
        for_tokens = ("token_url", "client_id", "scope", "extensions")
        if not self.kafka_protocol.startswith("SASL"):
            self._reject_unused("PROTOCOL", "SASL_SSL", "username", *for_tokens)
            return None
        if self.kafka_mechanism == "OAUTHBEARER":
            self._reject_unused("MECHANISM", "PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", "username")
            return self._token_login()
        self._reject_unused("MECHANISM", "OAUTHBEARER", *for_tokens)
        if not self.kafka_username:
            raise InputError(f"{self.kafka_protocol} needs DESKHAND_KAFKA_USERNAME.")
        password = from_environment("DESKHAND_KAFKA_PASSWORD")
        return Login(self.kafka_mechanism, self.kafka_username, password)

    def _token_login(self) -> TokenLogin:
        # Commands that need no token should not pay for importing the OAuth library.
        from deskhand.domain.util.oauth import AccessTokens, OAuthClient

        if not (self.kafka_token_url and self.kafka_client_id):
            raise InputError(
                "OAUTHBEARER needs DESKHAND_KAFKA_TOKEN_URL and DESKHAND_KAFKA_CLIENT_ID."
            )
        client = OAuthClient(
            self.kafka_token_url,
            self.kafka_client_id,
            secret_variable="DESKHAND_KAFKA_CLIENT_SECRET",
            scope=self.kafka_scope,
            # As Kafka's own client sends it, so a provider that is set up for that one works.
            method="client_secret_basic",
            url_setting="DESKHAND_KAFKA_TOKEN_URL",
        )
        # A broker with a private authority often has a public token server.
        tls = ssl.create_default_context()
        if self.kafka_ca:
            tls.load_verify_locations(self.kafka_ca)
        return TokenLogin(AccessTokens(client, _TOKEN_SECONDS, tls).current, self._extensions())

    def _extensions(self) -> dict[str, str]:
        given = self.kafka_extensions.split(",") if self.kafka_extensions else []
        pairs = [found for found in map(_EXTENSION.fullmatch, given) if found]
        if len(pairs) < len(given):
            raise InputError(
                "DESKHAND_KAFKA_EXTENSIONS: write it as NAME=VALUE, with commas between several,"
                " and only letters in a name."
            )
        return {pair[1]: pair[2] for pair in pairs}

    def _reject_unused(self, setting: str, needed: str, *names: str) -> None:
        """Ignoring these would leave the operator believing that the connection is secured."""
        for name in (name for name in names if getattr(self, f"kafka_{name}")):
            raise InputError(
                f"DESKHAND_KAFKA_{name.upper()} needs DESKHAND_KAFKA_{setting} to be {needed}."
            )


def read_environment() -> Environment:
    try:
        # Not in a validator, which would also overrule a caller who asks for a private server.
        if os.environ.get("DESKHAND_DATABASE_URL_FILE"):
            return Environment(database_url=from_environment("DESKHAND_DATABASE_URL"))
        return Environment()
    except ValidationError as error:
        first = error.errors()[0]
        message = first["msg"].removeprefix("Value error, ")
        raise InputError(f"DESKHAND_{str(first['loc'][0]).upper()}: {message}.") from None
