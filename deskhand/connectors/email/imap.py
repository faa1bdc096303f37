"""Reads what is new in an IMAP folder, and changes nothing there."""

import imaplib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import CapabilityError, IMAPClientAbortError, IMAPClientError, LoginError
from imapclient.imap4 import IMAP4WithTimeout
from imapclient.tls import IMAP4_TLS

from deskhand.connectors.contract import LaterError, Page, RefusedError
from deskhand.connectors.email.messages import LONGEST_HEAD, MAX_MESSAGE_BYTES, head_of
from deskhand.connectors.email.parts import raw_header
from deskhand.connectors.email.settings import MailServer
from deskhand.connectors.email.time_limits import time_limit
from deskhand.domain.base import Instant, Model, digest

_CLOCK_ERROR = timedelta(days=1)
_READ_AGAIN = timedelta(days=2)
_MOST_TRIES = 3
_SLOWEST_BYTES_PER_SECOND = 20_000


@dataclass(frozen=True)
class Fetched:
    place: str
    arrived_at: datetime
    raw: bytes
    problem: str | None = None
    """Why `raw` is only its headers, or nothing."""


class _Cursor(Model):
    numbering: str
    """Stands for the account, the folder and its UIDVALIDITY."""
    uid: int = 0
    tries: int = 0
    """How often the mail after `uid` could not be fetched."""
    backlog: int
    """The last UID when this numbering was first seen. Up to it, only time tells what is new."""
    since: Instant
    latest: Instant
    """The latest arrival so far."""


class _TimedGreeting(imaplib.IMAP4):
    """The library reads the greeting and the capabilities before it hands out its socket."""

    def _connect(self) -> None:
        with time_limit(self.sock, self.sock.gettimeout() or 0):
            super()._connect()  # type: ignore[misc]


class _PlainLink(IMAP4WithTimeout, _TimedGreeting): ...  # type: ignore[misc]


class _TlsLink(IMAP4_TLS, _TimedGreeting): ...  # type: ignore[misc]


class _Client(IMAPClient):  # type: ignore[misc]
    def _create_IMAP4(self) -> imaplib.IMAP4:  # noqa: N802
        seconds = self._timeout.connect
        if self.ssl:
            return _TlsLink(self.host, self.port, self.ssl_context, seconds)  # type: ignore[call-arg]
        return _PlainLink(self.host, self.port, seconds)

    def logout(self) -> None:
        with _one_command(self):
            super().logout()


def check(server: MailServer, folder: str) -> str:
    with _session(server) as client:
        count = _opened(client, folder)[b"EXISTS"]
    return f"signed in to {server} as {server.username}; {folder} holds {count:,} mails"


def new_mail(
    server: MailServer, folder: str, stored: str | None, started_at: datetime
) -> Iterator[Page[Fetched]]:
    """One mail a page, so that only one is in memory."""
    with _session(server) as client:
        state = _opened(client, folder)
        last = max(_search(client, "UID", "*"), default=0) if state[b"EXISTS"] else 0
        numbering = digest(server.host, server.username, folder, state[b"UIDVALIDITY"])
        cursor = _resumed(stored, numbering, last, started_at)
        for uid, since in _waiting(client, cursor, last, started_at):
            try:
                mail = _fetched(client, f"UID {uid} in {folder}", uid, since, cursor)
            except (IMAPClientError, OSError):
                tried = {"uid": uid - 1, "tries": cursor.tries + 1}
                yield Page([], cursor.model_copy(update=tried).model_dump_json())
                raise
            latest = max(cursor.latest, mail.arrived_at) if mail else cursor.latest
            cursor = cursor.model_copy(update={"uid": uid, "tries": 0, "latest": latest})
            yield Page([mail] if mail else [], cursor.model_dump_json())
        ended = cursor.model_copy(update={"uid": max(cursor.uid, last), "tries": 0})
        yield Page([], ended.model_dump_json())


def _resumed(stored: str | None, numbering: str, last: int, started_at: datetime) -> _Cursor:
    since = started_at.replace(microsecond=0)
    if stored:
        cursor = _Cursor.model_validate_json(stored)
        if cursor.numbering == numbering:
            return cursor
        # What is read a second time is recognised by its content.
        since = max(since, min(cursor.latest, datetime.now(UTC)) - _READ_AGAIN)
    return _Cursor(numbering=numbering, backlog=last, since=since, latest=since)


def _waiting(
    client: IMAPClient, cursor: _Cursor, last: int, started_at: datetime
) -> Iterator[tuple[int, datetime]]:
    """Each UID, with the earliest arrival at which its mail is new.

    A later UID needs one too, since old mail gets a new UID when someone moves it here.
    """
    spans = [
        (cursor.uid + 1, min(cursor.backlog, last), cursor.since),
        (max(cursor.uid, cursor.backlog) + 1, last, started_at - _CLOCK_ERROR),
    ]
    for first, final, since in spans:
        if first <= final:
            # The search goes by whole days, in a time zone of the server's.
            day = since.date() - timedelta(days=1)
            found = _search(client, "UID", f"{first}:{final}", "SINCE", day)
            yield from ((uid, since) for uid in sorted(found))


def _fetched(
    client: IMAPClient, place: str, uid: int, since: datetime, cursor: _Cursor
) -> Fetched | None:
    """None for mail that is old, or that someone has just removed."""
    if cursor.tries >= _MOST_TRIES and uid == cursor.uid + 1:
        return Fetched(place, datetime.now(UTC), b"", "The server would not hand it over.")
    if not (facts := _fetch(client, uid, ["INTERNALDATE", "RFC822.SIZE"])):
        return None
    arrived_at = facts[b"INTERNALDATE"] or datetime.now(UTC)
    if arrived_at < since:
        return None
    is_whole = facts[b"RFC822.SIZE"] <= MAX_MESSAGE_BYTES
    part = "BODY.PEEK[]" if is_whole else f"BODY.PEEK[HEADER]<0.{LONGEST_HEAD}>"
    if not (answer := _fetch(client, uid, [part], min(facts[b"RFC822.SIZE"], MAX_MESSAGE_BYTES))):
        return None
    raw = next((value for name, value in answer.items() if name.startswith(b"BODY[")), None) or b""
    if uid <= cursor.backlog and _was_received_before(raw, since):
        return None
    problem = None if is_whole else f"It is over {MAX_MESSAGE_BYTES // 2**20} MiB."
    return Fetched(place, arrived_at.astimezone(UTC), raw, problem)


def _fetch(client: IMAPClient, uid: int, items: list[str], size: int = 0) -> dict[bytes, Any]:
    with _one_command(client, size):
        return dict(client.fetch([uid], items).get(uid, {}))


def _search(client: IMAPClient, *criteria: object) -> list[int]:
    with _one_command(client):
        return list(client.search(list(criteria)))


def _one_command(client: IMAPClient, size: int = 0) -> AbstractContextManager[None]:
    """A large mail gets more time, or it could never be fetched over a slow line."""
    link = client.socket()
    return time_limit(link, link.gettimeout() + size / _SLOWEST_BYTES_PER_SECOND)


def _was_received_before(raw: bytes, since: datetime) -> bool:
    """A move to another server can give every old mail today's INTERNALDATE."""
    try:
        return parsedate_to_datetime(raw_header(head_of(raw), "received").split(";")[-1]) < since
    except (ValueError, TypeError, OverflowError):
        return False


def _opened(client: IMAPClient, folder: str) -> dict[bytes, Any]:
    try:
        with _one_command(client):
            return dict(client.select_folder(folder, readonly=True))
    except IMAPClientAbortError:
        raise
    except IMAPClientError:
        raise RefusedError(f"the IMAP server cannot open a folder called {folder}") from None


@contextmanager
def _session(server: MailServer) -> Iterator[IMAPClient]:
    """The errors do not quote the server, which may quote a secret."""
    tls = {"ssl": server.security == "tls", "ssl_context": server.trust}
    try:
        with _Client(server.host, server.port, timeout=server.timeout, **tls) as client:
            client.normalise_times = False
            with _one_command(client):
                if server.security == "starttls":
                    client.starttls(server.trust)
                _sign_in(client, server)
            yield client
    except LoginError:
        raise RefusedError(f"{server} refused the sign-in with {server.variable}") from None
    except CapabilityError:
        raise LaterError(f"{server} does not offer STARTTLS") from None
    except (IMAPClientError, OSError) as error:
        raise server.unreachable(error) from None


def _sign_in(client: IMAPClient, server: MailServer) -> None:
    user, secret = server.username, server.secret
    if server.has_token:
        client.oauth2_login(user, secret)
    elif (user + secret).isascii():
        client.login(user, secret)
    else:
        client.plain_login(user, secret)
