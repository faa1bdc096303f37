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

LONGEST_RUN = 8
_LONGEST_PAUSE = timedelta(days=3)
_READ = 4_000
_TELLING_LENGTH = 60
_REPLY_PREFIX = re.compile(r"^(?:\s*(?:\[[^\]]{0,60}\]|\w{1,12}(?: \w{1,12})?\s?:))+")


@dataclass(frozen=True)
class _Rule:
    traits: tuple[str, ...]
    longest: int
    pause: timedelta = _LONGEST_PAUSE
    """A run ends with a pause this long."""
    holds: bool = False
    """All are withheld until that pause, since a responder may send two mails for each of ours.

    Otherwise only one is and the count starts again, since customers share the trait too.
    """


_RULES = (
    _Rule(("address", "long text", "sender and text"), LONGEST_RUN, timedelta(hours=1), holds=True),
    _Rule(("sender", "subject", "text"), 25),
    _Rule(("any",), 200),
)


def ends_a_loop(line: ActiveConnection, mark: str, answering: Ticket) -> bool:
    """Whether this automatic reply is one too many."""
    dispatch = line.outbox.reply(mark)
    # Trying again while a server is down is no further reply.
    if answering.channel != "email" or (dispatch and dispatch.attempts > 1):
        return False
    now, values = line.clock(), _traits(answering)
    is_loop, ended = False, []
    for rule in _RULES:
        traits = [digest(line.name, name, values[name]) for name in rule.traits if values[name]]
        if line.outbox.longest_run(mark, traits, now, now - rule.pause) > rule.longest:
            is_loop = True
            ended += [] if rule.holds else traits
    line.outbox.end_runs(ended, now - _LONGEST_PAUSE)
    return is_loop


def _traits(ticket: Ticket) -> dict[str, str]:
    address = (ticket.customer.email or "").lower()
    domain = address.rpartition("@")[2]
    sender = address if is_public_domain(domain) else domain
    text = _wording(split_message(ticket).text)
    return {
        "address": address,
        "sender": sender,
        "subject": _wording(_REPLY_PREFIX.sub("", ticket.subject)),
        "text": text,
        "long text": text if len(text) >= _TELLING_LENGTH else "",
        "sender and text": sender and f"{sender} {text}",
        "any": "mail",
    }


def _wording(text: str) -> str:
    """Without the references and dates by which one receipt differs from the next."""
    return " ".join(e for e in text[:_READ].casefold().split() if not re.search(r"[\d@]", e))
