"""Says what a fetched mail is: a message, a bounce, or our own reply come back."""

import hashlib
import logging
import re
from dataclasses import dataclass
from email.message import Message

from deskhand.connectors.contract import Arrival, Bounce, Customer, Incoming, Ticket
from deskhand.connectors.email.authentication import vouched_address
from deskhand.connectors.email.bounces import report_in
from deskhand.connectors.email.imap import Fetched
from deskhand.connectors.email.messages import body_of, head_of, ids_in, read_message, subject_of
from deskhand.connectors.email.parts import raw_header
from deskhand.connectors.email.relays import requested_recipient
from deskhand.connectors.email.replies import Identity
from deskhand.connectors.email.senders import sender
from deskhand.domain.base import digest
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.events import MAX_MESSAGE_BYTES

_ROOM_FOR_A_TICKET = MAX_MESSAGE_BYTES * 9 // 10
_LONGEST_FIRST_ID = 250
_BARE_RETURN = re.compile(rb"\r(?!\n)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MailClassifier:
    us: Identity
    authserv_id: str | None

    def arrivals(self, mail: Fetched) -> list[Arrival]:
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
        return [self._notice(mail, problem)]

    def _read(self, mail: Fetched) -> list[Arrival]:
        ticket, head = _fitted(read_message(mail.raw, mailbox=self.us.address)), head_of(mail.raw)
        has_our_id = self.us.mark_in(ticket.id) is not None
        if has_our_id and sender(head).email == self.us.address and not _is_bounce(ticket):
            return []
        # Nobody has vouched for a form's visitor, or for the author of a forwarded mail.
        customer = ticket.customer if ticket.relay else self._customer(head, mail.raw)
        name = _fingerprint(mail, head)
        ancestors = _ancestors(head)
        is_echo = has_our_id or customer.email == self.us.address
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
        return Incoming(ticket, [self.us.mark_in(id) or id for id in dict.fromkeys(ancestors)])

    def _report(self, ticket: Ticket, ancestors: list[str], mail: Fetched) -> Arrival:
        report = report_in(ticket, body_of(mail.raw))
        about = [*report.returned_ids, *ancestors[:1], ticket.id]
        mark = next(filter(None, map(self.us.mark_in, about)), None)
        incoming = self._incoming(ticket, [*about[:-1], *ancestors])
        return Bounce(mark, report.failure, incoming) if mark and report.failure else incoming

    def _customer(self, head: Message, raw: bytes) -> Customer:
        """Whoever the reply will go to. Nobody has vouched for a Reply-To."""
        author = sender(head)
        if wanted := requested_recipient(head, self.us.address):
            return wanted
        # Python ends a line there and a server may not, so the two could see different headers.
        if not self.authserv_id or _BARE_RETURN.search(raw, 0, len(raw) - len(body_of(raw))):
            return author
        vouched = vouched_address(head, self.authserv_id)
        return author.model_copy(update={"verified": bool(vouched) and vouched == author.email})

    def _notice(self, mail: Fetched, problem: str) -> Incoming:
        """It goes to a person, and points them to the mail."""
        head = head_of(mail.raw)
        name = _fingerprint(mail, head)
        ticket = Ticket(
            id=next(iter(ids_in(head, "message-id")), name),
            thread_id=name,
            message_id=name,
            channel="email",
            created_at=mail.arrived_at,
            customer=self._customer(head, mail.raw),
            automated="unreadable",
            subject=subject_of(head),
            text=f"[Deskhand could not read this e-mail. {problem} "
            f"It is still in the mailbox, as {mail.place}.]",
        )
        return self._incoming(ticket, _ancestors(head))


def _ancestors(head: Message) -> list[str]:
    return [*ids_in(head, "in-reply-to"), *reversed(ids_in(head, "references"))]


def _is_bounce(ticket: Ticket) -> bool:
    return ticket.automated == "bounce"


def _fingerprint(mail: Fetched, head: Message) -> str:
    """The same for each copy of a mail, whatever way it came. Senders reuse a Message-ID."""
    names = ("message-id", "date", "from", "reply-to", "subject")
    said = ["".join(raw_header(head, name).split()) for name in names]
    body = hashlib.sha256(body_of(mail.raw).replace(b"\r", b"").rstrip()).hexdigest()
    occasion = None if said[0] else raw_header(head, "received") or mail.arrived_at
    return digest(said, body, occasion, None if mail.raw else mail.place)[:20]


def _message_id(fingerprint: str, ancestors: list[str]) -> str:
    """It also carries the id of the thread's first mail, for the References of our reply."""
    first = [id for id in ancestors[-1:] if len(id) <= _LONGEST_FIRST_ID]
    return " ".join([fingerprint, *first])


def _fitted(ticket: Ticket) -> Ticket:
    """Several long logs would make it too large to be an event."""
    if len(ticket.model_dump_json().encode()) <= _ROOM_FOR_A_TICKET:
        return ticket
    listed = tuple(each.model_copy(update={"text": None}) for each in ticket.attachments)
    return ticket.model_copy(update={"attachments": listed})
