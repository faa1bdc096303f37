"""A mail connection's settings: where its two servers are, and how to sign in to them."""

import re
import ssl
from dataclasses import dataclass
from email.utils import parseaddr
from ipaddress import ip_address
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from deskhand.connectors.contract import LaterError
from deskhand.domain.base import Strict
from deskhand.domain.errors import InputError
from deskhand.domain.util.secrets import from_environment

MailProtocol = Literal["imap", "smtp"]
MailSecurity = Literal["tls", "starttls", "plain"]

ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(?:\.[\w-]+)*")
"""With nothing in it that a header or an SMTP command would read as syntax."""

_SCHEMES: dict[str, tuple[MailSecurity, int]] = {
    "imaps": ("tls", 993),
    "imap": ("starttls", 143),
    "imap+plain": ("plain", 143),
    "smtps": ("tls", 465),
    "smtp": ("starttls", 587),
    "smtp+plain": ("plain", 25),
}


class MailOptions(Strict):
    address: str
    imap: str
    smtp: str
    username: str | None = None
    password_env: str | None = None
    token_env: str | None = None
    smtp_username: str | None = None
    smtp_password_env: str | None = None
    folder: str = "INBOX"
    ca_file: str | None = None
    authserv_id: str | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if bool(self.password_env) == bool(self.token_env):
            raise ValueError("give either password_env or token_env")
        if not (ADDRESS.fullmatch(self.own_address) and self.own_address.isascii()):
            raise ValueError('write the address like "Shop <support@shop.example>", in ASCII')
        return self

    @property
    def own_address(self) -> str:
        return parseaddr(self.address)[1].lower()


@dataclass(frozen=True)
class MailServer:
    protocol: MailProtocol
    host: str
    port: int
    security: MailSecurity
    ssl_context: ssl.SSLContext
    timeout: float
    username: str
    variable: str
    has_token: bool

    def __str__(self) -> str:
        return f"the {self.protocol.upper()} server"

    @property
    def secret(self) -> str:
        """Read at each sign-in, since a token in a file is replaced while Deskhand runs."""
        try:
            return from_environment(self.variable)
        except InputError as error:
            raise LaterError(str(error)) from None

    def unreachable(self, error: Exception) -> LaterError:
        if isinstance(error, ssl.SSLCertVerificationError):
            return LaterError(f"{self}'s TLS certificate is not trusted: {error.verify_message}")
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return LaterError(f"{self} does not start with TLS there; try {self.protocol}://")
        return LaterError(f"{self} cannot be reached, or broke off ({type(error).__name__})")


def build_server(protocol: MailProtocol, options: MailOptions, timeout: float) -> MailServer:
    host, port, security = _parse_url(protocol, getattr(options, protocol))
    username = options.username or options.own_address
    password = options.password_env
    if protocol == "smtp":
        username = options.smtp_username or username
        password = options.smtp_password_env or password
    variable = password or options.token_env or ""
    from_environment(variable)
    ssl_context = _ssl_context(options.ca_file)
    return MailServer(
        protocol, host, port, security, ssl_context, timeout, username, variable, not password
    )


def _parse_url(protocol: MailProtocol, url: str) -> tuple[str, int, MailSecurity]:
    """The error does not quote the url, in which someone may have put a password."""
    pattern = rf"{protocol}(?:s|\+plain)?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{{1,5}})?/?"
    if not re.fullmatch(pattern, url):
        raise InputError(
            f"{protocol} must be {protocol}s://HOST for TLS or {protocol}://HOST for STARTTLS,"
            " with nothing more than a :PORT"
        )
    parts = urlsplit(url)
    host, (security, port) = parts.hostname or "", _SCHEMES[parts.scheme]
    if security == "plain" and not _is_loopback(host):
        raise InputError(f"{protocol}+plain is only for a server on this machine")
    return host, parts.port or port, security


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _ssl_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise InputError(f"ca_file names {ca_file}, which holds no PEM certificate") from None
