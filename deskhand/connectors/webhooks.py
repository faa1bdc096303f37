"""Tickets in and actions out, signed by the Standard Webhooks convention."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from pydantic import Field, ValidationError
from standardwebhooks import Webhook, WebhookVerificationError

from deskhand.connectors.api_client import ApiClient
from deskhand.connectors.contract import (
    Arrival,
    Connection,
    Connector,
    Hook,
    Incoming,
    Labels,
    Post,
    SignatureError,
    Thread,
    Unreadable,
)
from deskhand.domain.base import Strict
from deskhand.domain.errors import InputError, describe
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import TICKETS
from deskhand.domain.util.secrets import from_environment
from deskhand.handlers.intake.envelopes import read_json, unwrap_object
from deskhand.handlers.intake.events import check_size
from deskhand.handlers.intake.tenants import tenants_named
from deskhand.handlers.intake.ticket_fields import read_ticket

_MIN_KEY_LENGTH = 32
"""In base64, for the 24 bytes that the convention asks for at least."""


class _Options(Strict):
    secret_env: str
    url: str | None = Field(default=None, pattern=r"^https?://\S+$")


class WebhookConnector(Connector):
    is_idempotent = True

    def __init__(self, settings: Connection) -> None:
        options = _Options.model_validate(settings.options)
        self._url, self._signer = options.url, _signer(options.secret_env)
        self.takes = frozenset(["action"] if options.url else [])
        self._tenant = settings.tenant
        self._http = ApiClient(settings.timeout)

    def receive(self, hook: Hook) -> Sequence[Arrival]:
        try:
            self._signer.verify(hook.body, dict(hook.headers), json_parse=False)
        except WebhookVerificationError as error:
            raise SignatureError(str(error).lower()) from None
        id = hook.headers["webhook-id"]
        try:
            return [Incoming(_ticket(hook, id, self._tenant))]
        except (InputError, ValidationError) as error:
            reason = describe(error) if isinstance(error, ValidationError) else str(error)
            return [Unreadable(f"webhook {id[:100]}", reason, hook.body)]

    def apply(self, change: Post | Labels, thread: Thread | None) -> None:
        assert isinstance(change, Post)
        now, body = datetime.now(UTC), change.text.encode()
        headers = {
            "content-type": "application/json",
            "webhook-id": change.mark,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(change.mark, now, body),
        }
        self._http.write("POST", str(self._url), content=body, headers=headers)

    def check(self) -> Iterator[str]:
        yield "the signing secret is well formed"
        if self._url:
            self._http.reach(self._url)
            yield "the url answers"

    def close(self) -> None:
        self._http.close()


def _signer(variable: str) -> Webhook:
    secret = from_environment(variable)
    with suppress(ValueError):
        if len(secret.removeprefix("whsec_")) >= _MIN_KEY_LENGTH:
            return Webhook(secret)
    raise InputError(
        f"{variable} must be 24 or more bytes in base64; `openssl rand -base64 32` makes such a key"
    )


def _ticket(hook: Hook, delivery_id: str, tenant: str) -> Ticket:
    """The convention wraps it in `data`, but a bare one is taken too."""
    check_size(len(hook.body))
    message, named = read_json(hook.body), []
    if isinstance(message.get("data"), dict) and "specversion" not in message:
        named, message = tenants_named(message), message["data"]
    unwrapped = unwrap_object(TICKETS, message, hook.headers)
    ticket = read_ticket(unwrapped, delivery_id, tenant)
    if {ticket.tenant, *named} != {tenant}:
        raise InputError(f"it names another tenant, and this connection is for {tenant} only")
    return Ticket.model_validate({**dict(ticket), "message_id": ticket.message_id or delivery_id})
