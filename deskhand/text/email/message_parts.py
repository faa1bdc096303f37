"""Splits a message into the request, the material that came with it, and all the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.domain.tickets import MAX_TEXT_LENGTH, Ticket
from deskhand.text.email.contact_forms import Form, parse_form
from deskhand.text.email.forwards import is_forward_subject, read_forward, without_forward_prefix
from deskhand.text.email.quoted_history import new_words
from deskhand.text.email.signatures import is_only_signature, speaks_for_writer
from deskhand.text.email.unmarked_quotes import without_echoes

_QUOTE_MARKS = re.compile(r"^(?:\s*>)+\s?")
_MIN_MESSAGE_WORDS = 4


@dataclass(frozen=True)
class MessageParts:
    subject: str
    """Empty if it says nothing about the request."""
    text: str
    """The customer's new words."""
    material: str
    """Read for fields such as an order id, but never taken for the request."""
    is_forward: bool = False
    """The text was taken out of a forwarded message, so the sender did not write it."""
    form_subject: str = ""
    """The subject of a form's mail, which may be the visitor's or the same for every mail."""


def split_message(ticket: Ticket, our_replies: Sequence[str] = ()) -> MessageParts:
    """On any channel: helpdesks export e-mail with its history, and rarely say that it is."""
    relay = ticket.relay and ticket.relay.kind
    form = parse_form(ticket.text) if relay == "form" else None
    if form and form.message and (form.email or form.has_message_field):
        return _form_parts(ticket, form)
    forwarding = relay == "forward" or is_forward_subject(ticket.subject)
    words = new_words(ticket.text, our_replies, forwarding=forwarding)
    forwarded = _joined(words.forwarded, ticket.forwarded)
    says_nothing = not words.text or is_only_signature(words.text)
    asks_in_subject = bool(ticket.subject.strip()) and not (forwarding or words.forwarded)
    if forwarded and (relay == "forward" or (says_nothing and not asks_in_subject)):
        text = read_forward(forwarded).text or words.text
        return MessageParts(without_forward_prefix(ticket.subject), text, forwarded, True)
    text = ticket.text if words.text.split() == ticket.text.split() else words.text
    return MessageParts(ticket.subject, text, forwarded)


def _form_parts(ticket: Ticket, form: Form) -> MessageParts:
    material = _joined(ticket.subject, ticket.text)
    if len(form.message.split()) < _MIN_MESSAGE_WORDS and not form.subject:
        return MessageParts(ticket.subject, form.message, material)
    written = "" if form.subject in form.message else form.subject
    other = "" if ticket.subject == form.subject else ticket.subject
    return MessageParts(written, form.message, material, form_subject=other)


def remainder(ticket: Ticket, request: str, known: Sequence[str]) -> str:
    """All that the message holds beside the `request`, unless it repeats a `known` text.

    Stripping quotes and signatures is guesswork, so what it removes may be the customer's words.
    """
    read = {line.strip() for line in request.splitlines()}
    whole = _joined(ticket.text, ticket.forwarded, _attached_prose(ticket))
    lines = (_QUOTE_MARKS.sub("", line).strip() for line in whole.splitlines())
    others = [line for line in lines if not line or line not in read]
    return "\n".join(without_echoes(others, known)).strip()


def _attached_prose(ticket: Ticket) -> str:
    """The personal lines of a letter, or of a body that a server split off. Logs have none."""
    lines = (line for each in ticket.attachments for line in (each.text or "").splitlines())
    return "\n".join(filter(speaks_for_writer, lines))[:MAX_TEXT_LENGTH]


def _joined(*texts: str) -> str:
    return "\n\n".join(filter(str.strip, texts))
