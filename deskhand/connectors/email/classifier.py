"""Classifies a fetched mail as a customer's message, a bounce, or a copy of our own reply."""

import hashlib
import logging
import re
from dataclasses import dataclass
from email.message import Message

from deskhand.connectors.contract import Arrival, Bounce, Customer, Incoming, Ticket
from deskhand.connectors.email.authentication import authenticated_address
from deskhand.connectors.email.bounces import parse_delivery_report
from deskhand.connectors.email.imap import FetchedMail
from deskhand.connectors.email.messages import (
    message_ids,
    parse_headers,
    raw_body,
    read_message,
    subject_of,
)
from deskhand.connectors.email.parts import raw_header
from deskhand.connectors.email.relays import requested_recipient
from deskhand.connectors.email.replaced_ids import replaced_id
from deskhand.connectors.email.replies import ID_HEADER, Identity
from deskhand.connectors.email.senders import sender
from deskhand.domain.base import digest
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.events import MAX_MESSAGE_BYTES

_MAX_TICKET_BYTES = MAX_MESSAGE_BYTES * 9 // 10
_MAX_FIRST_ID_LENGTH = 250
_BARE_CARRIAGE_RETURN = re.compile(rb"\r(?!\n)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MailClassifier:
    identity: Identity
    authserv_id: str | None

    def arrivals(self, mail: FetchedMail) -> list[Arrival]:
        """Whatever is wrong with one mail, it must not hold up those behind it."""
        try:
            if mail.problem:
                raise InputError(mail.problem)
            return self._read(mail)
        except InputError as error:
            problem = str(error)
        except Exception as error:
            log.error("Reading %s failed with %s.", mail.place, type(error).__name__)
            problem = "It is damaged."
        return [self._unreadable_notice(mail, problem)]

    def _read(self, mail: FetchedMail) -> list[Arrival]:
        ticket, head = (
            _fit_to_event_size(read_message(mail.raw, mailbox=self.identity.address)),
            parse_headers(mail.raw),
        )
        has_our_id = self.identity.mark_in(ticket.id) is not None
        is_copy = has_our_id or any(
            map(self.identity.mark_in, message_ids(head, ID_HEADER.lower()))
        )
        if is_copy and sender(head).email == self.identity.address and not _is_bounce(ticket):
            return []
        # A form's visitor and the author of a forwarded mail cannot be verified.
        customer = ticket.customer if ticket.relay else self.customer(head, mail.raw)
        name = _fingerprint(mail, head)
        ancestors = _ancestors(head)
        is_echo = has_our_id or customer.email == self.identity.address
        changes = {
            # Not the first of its References, which all who answer one newsletter share.
            "thread_id": name,
            "message_id": _message_id(name, ancestors),
            "created_at": mail.arrived_at,
            "customer": customer,
            "relay": None if is_echo else ticket.relay,
            "automated": ticket.automated or ("auto_reply" if is_echo else None),
        }
        ticket = ticket.model_copy(update=changes)
        if _is_bounce(ticket):
            return [self._report(ticket, ancestors, mail)]
        return [self._incoming(ticket, ancestors)]

    def _incoming(self, ticket: Ticket, ancestors: list[str]) -> Incoming:
        # A customer's own mail may have an id of Outlook's or Amazon's form too.
        names = (
            each for id in ancestors for each in (self.identity.mark_in(id) or id, replaced_id(id))
        )
        return Incoming(ticket, list(dict.fromkeys(filter(None, names))))

    def _report(self, ticket: Ticket, ancestors: list[str], mail: FetchedMail) -> Arrival:
        report = parse_delivery_report(ticket, raw_body(mail.raw))
        about = [*report.returned_ids, *ancestors[:1], ticket.id]
        # Only an id of the reply itself counts. Others know the customer's id and address.
        marks = [*map(self.identity.mark_in, about), *map(replaced_id, about)]
        mark = next(filter(None, marks), None)
        incoming = self._incoming(ticket, [*about[:-1], *ancestors])
        return Bounce(mark, report.failure, incoming) if mark and report.failure else incoming

    def customer(self, head: Message, raw: bytes) -> Customer:
        """Whoever the reply will go to. A Reply-To address is never verified."""
        author = sender(head)
        if wanted := requested_recipient(head, self.identity.address):
            return wanted
        # Python ends a line at a bare CR and a server may not, so they could see different headers.
        if not self.authserv_id or _BARE_CARRIAGE_RETURN.search(
            raw, 0, len(raw) - len(raw_body(raw))
        ):
            return author
        authenticated = authenticated_address(head, self.authserv_id)
        return author.model_copy(
            update={"verified": bool(authenticated) and authenticated == author.email}
        )

    def _unreadable_notice(self, mail: FetchedMail, problem: str) -> Incoming:
        """A ticket that tells an agent where in the mailbox to find a mail that cannot be read."""
        head = parse_headers(mail.raw)
        name = _fingerprint(mail, head)
        ticket = Ticket(
            id=next(iter(message_ids(head, "message-id")), name),
            thread_id=name,
            message_id=name,
            channel="email",
            created_at=mail.arrived_at,
            customer=self.customer(head, mail.raw),
            automated="unreadable",
            subject=subject_of(head),
            text=f"[Deskhand could not read this e-mail. {problem} "
            f"It is still in the mailbox, as {mail.place}.]",
        )
        return self._incoming(ticket, _ancestors(head))


def _ancestors(head: Message) -> list[str]:
    return [*message_ids(head, "in-reply-to"), *reversed(message_ids(head, "references"))]


def _is_bounce(ticket: Ticket) -> bool:
    return ticket.automated == "bounce"


def _fingerprint(mail: FetchedMail, head: Message) -> str:
    """The same for each copy of a mail, whatever way it came. Senders reuse a Message-ID."""
    names = ("message-id", "date", "from", "reply-to", "subject")
    values = ["".join(raw_header(head, name).split()) for name in names]
    body = hashlib.sha256(raw_body(mail.raw).replace(b"\r", b"").rstrip()).hexdigest()
    arrival = None if values[0] else raw_header(head, "received") or mail.arrived_at
    return digest(values, body, arrival, None if mail.raw else mail.place)[:20]


def _message_id(fingerprint: str, ancestors: list[str]) -> str:
    """It also carries the id of the thread's first mail, for the References of our reply."""
    first = [id for id in ancestors[-1:] if len(id) <= _MAX_FIRST_ID_LENGTH]
    return " ".join([fingerprint, *first])


def _fit_to_event_size(ticket: Ticket) -> Ticket:
    """Drops the attachments' text if several long logs make the ticket too large for an event."""
    if len(ticket.model_dump_json().encode()) <= _MAX_TICKET_BYTES:
        return ticket
    listed = tuple(each.model_copy(update={"text": None}) for each in ticket.attachments)
    return ticket.model_copy(update={"attachments": listed})
