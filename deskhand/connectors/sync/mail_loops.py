"""Breaks an exchange with another auto-responder that hides what it is.

It may set no headers, open a new thread each time and change its address. But it needs each of our
replies to go on. So automatic replies are counted by what the mails that they answer have in
common, and the more that says about a machine, the sooner one is withheld.
"""

import re
from dataclasses import dataclass
from datetime import timedelta

from deskhand.connectors.email.senders import is_public_domain
from deskhand.connectors.sync.connection import ActiveConnection
from deskhand.domain.base import digest
from deskhand.domain.tickets import Ticket
from deskhand.text.email.message_parts import split_message

MAX_REPLY_RUN = 8
_SHORT_PAUSE = timedelta(hours=1)
_LONG_PAUSE = timedelta(days=3)
_MAX_COMPARED_LENGTH = 4_000
_DISTINCTIVE_LENGTH = 60
_REPLY_PREFIX = re.compile(r"^(?:\s*(?:\[[^\]]{0,60}\]|\w{1,12}(?: \w{1,12})?\s?:))+")


@dataclass(frozen=True)
class _Rule:
    traits: tuple[str, ...]
    max_replies: int
    pause: timedelta = _LONG_PAUSE
    """A run ends with a pause this long."""
    blocks: bool = False
    """All are withheld until that pause, since a responder may send two mails for each of ours.

    Otherwise only one is and the count starts again, since customers share the trait too.
    """


_RULES = (
    _Rule(("address", "long text", "sender and text"), MAX_REPLY_RUN, _SHORT_PAUSE, blocks=True),
    _Rule(("sender", "subject", "text"), 25),
    _Rule(("any",), 200),
)


def is_mail_loop(connection: ActiveConnection, mark: str, answering: Ticket) -> bool:
    """Whether this automatic reply is one too many."""
    item = connection.outbox.reply(mark)
    # A retry of the same reply does not count again.
    if answering.channel != "email" or (item and item.attempts > 1):
        return False
    now, values = connection.clock(), _traits(answering)
    is_loop, ended = False, []
    for rule in _RULES:
        traits = [
            digest(connection.name, name, values[name]) for name in rule.traits if values[name]
        ]
        if connection.outbox.longest_run(mark, traits, now, now - rule.pause) > rule.max_replies:
            is_loop = True
            ended += [] if rule.blocks else traits
    connection.outbox.end_runs(ended, now - _LONG_PAUSE)
    return is_loop


def _traits(ticket: Ticket) -> dict[str, str]:
    address = (ticket.customer.email or "").lower()
    domain = address.rpartition("@")[2]
    sender = address if is_public_domain(domain) else domain
    text = _normalise(split_message(ticket).text)
    return {
        "address": address,
        "sender": sender,
        "subject": _normalise(_REPLY_PREFIX.sub("", ticket.subject)),
        "text": text,
        "long text": text if len(text) >= _DISTINCTIVE_LENGTH else "",
        "sender and text": sender and f"{sender} {text}",
        "any": "mail",
    }


def _normalise(text: str) -> str:
    """Drops the references and dates by which one automatic receipt differs from the next."""
    words = text[:_MAX_COMPARED_LENGTH].casefold().split()
    return " ".join(each for each in words if not re.search(r"[\d@]", each))
