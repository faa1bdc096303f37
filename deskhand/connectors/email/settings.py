"""A mail connection's settings: where its two servers are, and how to sign in to them."""

import re
import ssl
from dataclasses import dataclass
from email.utils import parseaddr
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import model_validator

from deskhand.connectors.contract import LaterError, RefusedError
from deskhand.connectors.email.credentials import Credential, RenewedToken, StoredSecret
from deskhand.domain.base import Strict
from deskhand.domain.errors import InputError
from deskhand.domain.util.hosts import is_loopback
from deskhand.domain.util.oauth import AccessTokens, Grant, OAuthClient, ServiceAccount

MailProtocol = Literal["imap", "smtp"]
MailSecurity = Literal["tls", "starttls", "plain"]

ADDRESS = re.compile(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(?:\.[\w-]+)*")
"""With nothing in it that a header or an SMTP command would read as syntax."""

_MICROSOFT_SCOPE = "https://outlook.office365.com/.default"
_GOOGLE_SCOPE = "https://mail.google.com/"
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
    token_url: str = ""
    client_id: str = ""
    client_secret_env: str = ""
    refresh_token_env: str | None = None
    service_account_env: str | None = None
    scope: str | None = None
    smtp_username: str | None = None
    smtp_password_env: str | None = None
    folder: str = "INBOX"
    ca_file: str | None = None
    authserv_id: str | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        client = [self.token_url, self.client_id, self.client_secret_env]
        if any([*client, self.refresh_token_env]) and not all(client):
            raise ValueError("give all of token_url, client_id and client_secret_env")
        ways = [self.password_env, self.token_env, self.client_id, self.service_account_env]
        if sum(map(bool, ways)) != 1:
            raise ValueError(
                "give one of password_env, client_id, service_account_env or token_env"
            )
        if not (ADDRESS.fullmatch(self.own_address) and self.own_address.isascii()):
            raise ValueError('write the address like "Shop <support@shop.example>", in ASCII')
        return self

    @property
    def own_address(self) -> str:
        return parseaddr(self.address)[1].lower()

    @property
    def account(self) -> str:
        return self.username or self.own_address


@dataclass(frozen=True)
class MailServer:
    protocol: MailProtocol
    host: str
    port: int
    security: MailSecurity
    ssl_context: ssl.SSLContext
    timeout: float
    username: str
    credential: Credential

    def __str__(self) -> str:
        return f"the {self.protocol.upper()} server"

    def refusal(self, offers_oauth: bool, codes: str = "") -> RefusedError:
        """The error for a refused sign-in, with its likely cause."""
        if self.credential.is_token and not offers_oauth:
            advice = ". It does not offer XOAUTH2, so it needs a password"
        else:
            advice = self.credential.advice(self.username, offers_oauth)
        what = f"the sign-in with {self.credential} {codes}".strip()
        return RefusedError(f"{self} refused {what}{advice}")

    def unreachable(self, error: Exception) -> LaterError:
        if isinstance(error, ssl.SSLCertVerificationError):
            return LaterError(f"{self}'s TLS certificate is not trusted: {error.verify_message}")
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return LaterError(f"{self} does not start with TLS there; try {self.protocol}://")
        return LaterError(f"{self} cannot be reached, or broke off ({type(error).__name__})")


def build_servers(options: MailOptions, timeout: float) -> tuple[MailServer, MailServer]:
    """For IMAP and for SMTP. They share their tokens."""
    credential, tls = _credential(options, timeout), _ssl_context(options.ca_file)
    imap = MailServer(
        "imap", *_parse_url("imap", options.imap), tls, timeout, options.account, credential
    )
    username = options.smtp_username or options.account
    if options.smtp_password_env:
        credential = StoredSecret(options.smtp_password_env)
    elif options.service_account_env and username != options.account:
        # A service account's token is for one user.
        credential = _credential(options.model_copy(update={"username": username}), timeout)
    return imap, MailServer(
        "smtp", *_parse_url("smtp", options.smtp), tls, timeout, username, credential
    )


def _credential(options: MailOptions, timeout: float) -> Credential:
    if variable := options.password_env or options.token_env:
        return StoredSecret(variable, is_token=not options.password_env)
    return RenewedToken(AccessTokens(_grant(options), timeout, _ssl_context(options.ca_file)))


def _grant(options: MailOptions) -> Grant:
    if key := options.service_account_env:
        return ServiceAccount(key, options.account, options.scope or _GOOGLE_SCOPE)
    # A refresh token already has its scope.
    scope = options.scope or (None if options.refresh_token_env else _MICROSOFT_SCOPE)
    return OAuthClient(
        options.token_url,
        options.client_id,
        options.client_secret_env,
        scope,
        options.refresh_token_env,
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
    if security == "plain" and not is_loopback(host):
        raise InputError(f"{protocol}+plain is only for a server on this machine")
    return host, parts.port or port, security


def _ssl_context(ca_file: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise InputError(f"ca_file names {ca_file}, which holds no PEM certificate") from None
