"""Hands one mail to an SMTP server, and says of each failure whether it may be repeated.

A server takes a mail only at the dot that ends it, so nothing before that can be in doubt.
"""

import base64
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from smtplib import SMTP, SMTP_SSL, SMTPNotSupportedError, SMTPResponseException

from deskhand.connectors.contract import DoubtError, LaterError, RefusedError
from deskhand.connectors.email.settings import MailServer
from deskhand.connectors.email.time_limits import time_limit

_STATUS = re.compile(rb"[245]\.\d{1,3}\.\d{1,3}\b")
_PATIENCE_AT_THE_DOT = 3
"""Servers scan a mail before they answer, and giving up then costs a person's time."""

SmtpResponse = tuple[int, bytes]


class _TimedSmtp(SMTP):
    def getreply(self) -> SmtpResponse:
        """The socket's timeout holds for the whole answer, the greeting included."""
        assert self.sock
        with time_limit(self.sock, self.sock.gettimeout() or self.timeout):
            return super().getreply()


class _TimedSmtpOverTls(_TimedSmtp, SMTP_SSL):
    pass


def check(server: MailServer, sender: str) -> str:
    with _session(server, sender) as link:
        if link.has_extn("auth"):
            return f"signed in to {server} as {server.username}"
        return f"{server} answers, and offers no sign-in"


def send(server: MailServer, sender: str, recipient: str, mail: bytes) -> None:
    with _session(server, sender) as link:
        if not (recipient.isascii() or link.has_extn("smtputf8")):
            raise RefusedError(f"{server} cannot send to an address that is not in ASCII")
        extension = "" if recipient.isascii() else " SMTPUTF8"
        _expect(link.docmd("MAIL", f"FROM:<{sender}>{extension}"), "our address")
        _expect(link.docmd("RCPT", f"TO:<{recipient}>"), "the customer's address")
        _expect(link.docmd("DATA"), "the mail", 3)
        link.send(re.sub(rb"(?m)^\.", b"..", mail))
        _end(link, server)


def _end(link: SMTP, server: MailServer) -> None:
    try:
        if link.sock:
            link.sock.settimeout(_PATIENCE_AT_THE_DOT * server.timeout)
        answer = link.docmd(".")
    except OSError:
        raise DoubtError(f"{server} did not say whether it took the mail") from None
    if answer[0] // 100 not in (2, 4, 5):
        raise DoubtError(f"{server}'s answer to the mail made no sense")
    _expect(answer, "the mail")


@contextmanager
def _session(server: MailServer, sender: str) -> Iterator[SMTP]:
    try:
        with closing(_connected(server, sender.rpartition("@")[2])) as link:
            link.command_encoding = "utf-8"
            _expect(link.ehlo(), "our greeting")
            if server.security == "starttls":
                link.starttls(context=server.trust)
                _expect(link.ehlo(), "our greeting")
            if link.has_extn("auth"):
                _sign_in(link, server)
            yield link
            with suppress(OSError):
                link.quit()
    except SMTPNotSupportedError:
        raise LaterError(f"{server} does not offer STARTTLS") from None
    except SMTPResponseException as error:
        raise _failure((error.smtp_code, b""), "the connection") from None
    except OSError as error:
        raise server.unreachable(error) from None


def _connected(server: MailServer, name: str) -> SMTP:
    if server.security == "tls":
        return _TimedSmtpOverTls(
            server.host, server.port, name, timeout=server.timeout, context=server.trust
        )
    return _TimedSmtp(server.host, server.port, name, timeout=server.timeout)


def _sign_in(link: SMTP, server: MailServer) -> None:
    """The library's own sign-in takes only ASCII, and knows no tokens."""
    user, secret = server.username, server.secret
    if server.has_token:
        # A refusal comes as a challenge, which wants an empty answer.
        mechanism, lines = "XOAUTH2", [f"user={user}\1auth=Bearer {secret}\1\1", ""]
    elif "PLAIN" in link.esmtp_features["auth"].upper().split():
        mechanism, lines = "PLAIN", [f"\0{user}\0{secret}"]
    else:
        mechanism, lines = "LOGIN", [user, secret]
    answer = link.docmd("AUTH", mechanism)
    for line in lines:
        if answer[0] == 334:
            answer = link.docmd(base64.b64encode(line.encode()).decode())
    _expect(answer, f"the sign-in with {server.variable}")


def _expect(answer: SmtpResponse, what: str, first_digit: int = 2) -> None:
    if answer[0] // 100 != first_digit:
        raise _failure(answer, what)


def _failure(answer: SmtpResponse, what: str) -> Exception:
    """Only the codes, since the server's words may quote a customer or a secret."""
    code, status = answer[0], _STATUS.match(answer[1])
    codes = f"{code} {status[0].decode()}" if status else code
    if code // 100 == 5:
        return RefusedError(f"the SMTP server refused {what} ({codes})")
    return LaterError(f"the SMTP server put off {what} ({codes})")
