"""A mailbox as a connection: IMAP in, SMTP out."""

from collections.abc import Iterator
from datetime import datetime
from email.utils import parseaddr

from deskhand.connectors.contract import Arrival, Connection, Connector, Labels, Page, Post, Thread
from deskhand.connectors.email import imap, smtp
from deskhand.connectors.email.classifier import MailClassifier
from deskhand.connectors.email.messages import parse_headers
from deskhand.connectors.email.replies import Identity, compose_reply, recipient_of
from deskhand.connectors.email.settings import MailOptions, build_servers

_MAILS_CHECKED = 20


class MailConnector(Connector):
    """Each call has a connection of its own, so threads share nothing and none goes stale."""

    takes = frozenset(["reply"])

    def __init__(self, settings: Connection) -> None:
        options = MailOptions.model_validate(settings.options)
        self._imap, self._smtp = build_servers(options, settings.timeout.total_seconds())
        self._folder = options.folder
        self._identity = Identity(parseaddr(options.address)[0], options.own_address)
        self._classifier = MailClassifier(self._identity, options.authserv_id)

    def catch_up(self, cursor: str | None, started_at: datetime) -> Iterator[Page[Arrival]]:
        for page in imap.new_mail(self._imap, self._folder, cursor, started_at):
            arrivals = [each for mail in page.items for each in self._classifier.arrivals(mail)]
            yield Page(arrivals, page.cursor)

    def apply(self, change: Post | Labels, thread: Thread | None) -> str | None:
        if not (isinstance(change, Post) and change.kind == "reply"):
            return super().apply(change, thread)
        recipient = recipient_of(change, self._identity)
        return smtp.send(
            self._smtp, self._identity.address, recipient, compose_reply(change, self._identity)
        )

    def check(self) -> Iterator[str]:
        yield imap.check(self._imap, self._folder)
        yield smtp.check(self._smtp, self._identity.address)
        if not self._classifier.authserv_id:
            yield "there is no authserv_id, so no sender is verified"
        elif latest := imap.latest_headers(self._imap, self._folder, _MAILS_CHECKED):
            count = sum(self._classifier.customer(parse_headers(e), e).verified for e in latest)
            advice = "" if count else ". If any came from outside, check authserv_id"
            yield f"senders verified in the latest mails: {count} of {len(latest)}{advice}"
