"""The one reader of a ticket's fields, for files, the tickets topic, the API and webhooks alike."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from email.utils import parseaddr
from typing import Any

from deskhand.connectors.files.columns import Columns, Row, is_blank, key_of
from deskhand.connectors.files.dates import DateReader
from deskhand.connectors.files.problems import quoted, reason_for
from deskhand.connectors.files.rich_text import with_plain_documents, without_html
from deskhand.connectors.files.values import as_flag, as_identifier, as_text, stated_tenant
from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.domain.tickets import Ticket
from deskhand.handlers.envelopes import Unwrapped

TEXT_NAMES = (
    "text body_text plain_body description_text body description ticket_description "
    "issue_description ticket_text ticket_body email_body message_body message_text "
    "customer_message message content comment_body comment question query utterance request "
    "inquiry complaint details source_body fields_description beschreibung nachricht "
    "html_body body_html"
)
SUBJECT_NAMES = (
    "subject ticket_subject email_subject title summary short_description source_subject "
    "fields_summary betreff"
)
LIST_NAMES = ("tickets", "issues", "cases", "conversations", "examples")

ALIASES = {
    "text": TEXT_NAMES,
    "subject": SUBJECT_NAMES,
    "id": "ticket_id id ticket_number ticket_no issue_key case_number case_id number key ticket",
    "tenant": "tenant",
    "channel": "channel ticket_channel via_channel via",
    "created_at": (
        "created_at created created_time created_date created_on date_created create_date "
        "opened_at received_at submitted_at timestamp date fields_created"
    ),
    "customer_id": "customer_id requester_id contact_id client_id user_id",
    "customer_email": (
        "customer_email requester_email contact_email from_email sender_email user_email "
        "email email_address source_author_email fields_reporter_email_address"
    ),
    "customer_name": (
        "customer_name requester_name contact_name source_author_name fields_reporter_display_name"
    ),
    "customer": "customer requester from sender reporter",
    "verified": "customer_verified verified",
    "thread_id": "thread_id conversation_id",
    "message_id": "message_id comment_id",
    "author": "author_role author_type sender_type source_author_type author",
    "private": "private is_private private_note internal_note internal",
    "public": "public comment_public",
    "automated": "automated",
    "forwarded": "forwarded",
}

WORDS_OF_A_BODY = 4

_COLUMNS = Columns(ALIASES, {}, [("text", "subject")], LIST_NAMES)
_PLAIN_TEXT_KEYS = set(map(key_of, ["text", "body_text", "plain_body", "description_text"]))
_IS_DELETION = "it deletes a row, and only `deskhand forget` removes a ticket"
_STAFF = {"agent", "admin", "staff", "operator"}
_MACHINES = {"bot", "system"}
_LIKE_AN_ID = re.compile(r"[^\s\d]*+\d\S*+")


def read_ticket(message: Unwrapped, default_id: str, tenant: str = DEFAULT_TENANT) -> Ticket:
    """Reads one message as a row of a file is read. `tenant` is for one that names none."""
    if message.is_deletion:
        raise InputError(_IS_DELETION)
    reader = TicketReader(_COLUMNS, DateReader(None, list), tenant, is_json=True)
    row = Row("created_at", message.fields_with_tenant, "")
    try:
        message_id = as_identifier(_COLUMNS.get(row, "message_id"), "message_id")
        return reader.read(row, lambda *_: message_id or default_id)
    except ValueError as error:
        raise InputError(reason_for(error)) from None


def plain_row(row: Row) -> Row:
    return replace(row, values=with_plain_documents(row.values))


def body_of(columns: Columns, row: Row) -> str:
    """A field that is named as plain text is kept as written. In any other, HTML is rendered."""
    text = as_text(columns.get(row, "text"), "text")
    return text if columns.key("text", row.by_key) in _PLAIN_TEXT_KEYS else without_html(text)


class TicketReader:
    def __init__(self, columns: Columns, dates: DateReader, tenant: str, *, is_json: bool) -> None:
        self._columns, self._dates, self._tenant, self._is_json = columns, dates, tenant, is_json

    def read(self, row: Row, make_id: Callable[[str, str], str]) -> Ticket:
        """`make_id` is given the subject and the text of a ticket that has no id."""
        if as_flag(row.values.get("__deleted")):
            raise ValueError(_IS_DELETION)
        has_text_field = self._columns.key("text", row.by_key) is not None
        if self._is_json:
            row = _without_blanks(plain_row(row))
        text, subject = body_of(self._columns, row), self._text(row, "subject")
        if self._is_json and not (text or has_text_field or "subject" in self._columns.named):
            self._check_no_body_is_missed(row)
        authors = {str(value).strip().lower() for value in self._every_value(row, "author")}
        attachments = row.values.get("attachments")
        return Ticket.model_validate(
            {
                "id": self._word(row, "id") or make_id(subject, text),
                "text": text,
                "subject": subject,
                "tenant": self._tenant_of(row),
                "channel": self._word(row, "channel"),
                "created_at": self._created_at(row),
                "customer": self._customer(row),
                "thread_id": self._word(row, "thread_id"),
                "message_id": self._word(row, "message_id"),
                "author": "agent" if authors & _STAFF else None,
                # Taking a note for a message would answer it, so every mark counts.
                "private": True in self._flags(row, "private")
                or False in self._flags(row, "public"),
                "automated": self._unless_flag(row, "automated", meaning="auto_reply")
                or ("auto_reply" if authors & _MACHINES else None),
                "forwarded": self._unless_flag(row, "forwarded", meaning=None),
                "relay": relay if isinstance(relay := row.values.get("relay"), dict) else None,
                # In a table this column is a count or a list of names.
                "attachments": [item for item in attachments if isinstance(item, dict)]
                if isinstance(attachments, list)
                else None,
            }
        )

    def _check_no_body_is_missed(self, row: Row) -> None:
        """A subject alone makes a ticket, but not while the words stand under an unknown name."""
        read = self._columns.used(row.by_key) | {"attachments"}
        subject = self._columns.get(row, "subject")
        for key, value in row.by_key.items():
            if key not in read and value != subject and _holds_a_sentence(storable(value)):
                raise ValueError(
                    f"it has no `text`, and {quoted(key)} may be it; rename that field"
                )

    def _tenant_of(self, row: Row) -> str:
        if "tenant" in self._columns.named:
            return self._word(row, "tenant") or self._tenant
        return stated_tenant(row) or self._tenant

    def _created_at(self, row: Row) -> datetime | None:
        try:
            return self._dates.instant(row, self._columns.key("created_at", row.by_key))
        except ValueError as error:
            raise ValueError(f"created_at: {error}") from None

    def _customer(self, row: Row) -> dict[str, Any]:
        """A bare `customer` column may hold an address, an id or a name."""
        bare = self._word(row, "customer") or ""
        name, address = _name_and_address(self._word(row, "customer_email") or bare)
        is_id = "@" not in bare and _LIKE_AN_ID.fullmatch(bare)
        plain_name = None if is_id or "@" in bare else bare
        return {
            "id": self._word(row, "customer_id") or (bare if is_id else None),
            "email": address,
            "name": self._word(row, "customer_name") or name or plain_name,
            "verified": as_flag(self._columns.get(row, "verified")) is True,
        }

    def _text(self, row: Row, field: str) -> str:
        return as_text(self._columns.get(row, field), field)

    def _word(self, row: Row, field: str) -> str | None:
        return as_identifier(self._columns.get(row, field), field)

    def _every_value(self, row: Row, field: str) -> list[Any]:
        """Under each of the field's names that the row has, and not only the best."""
        keys = [key for key in row.by_key if self._columns.key(field, [key])]
        return [row.by_key[key] for key in keys if not is_blank(row.by_key[key])]

    def _flags(self, row: Row, field: str) -> list[bool | None]:
        values = self._every_value(row, field)
        for value in values:
            if as_flag(value) is None:
                raise ValueError(f"`{field}` is {quoted(value)}; write true or false")
        return [as_flag(value) for value in values]

    def _unless_flag(self, row: Row, field: str, meaning: str | None) -> str | None:
        """Exports use these names for yes-or-no columns too."""
        text = self._text(row, field)
        flag = as_flag(text)
        return text if flag is None else meaning if flag else None


def _name_and_address(text: str) -> tuple[str | None, str | None]:
    if "@" not in text:
        return None, None
    name, address = parseaddr(text) if "<" in text and len(text) < 600 else ("", text)
    return name, address


def _without_blanks(row: Row) -> Row:
    """Producers write null or "" for a value that they lack, so a lesser name may then hold it."""
    return replace(row, values={k: v for k, v in row.values.items() if not is_blank(v)})


def _holds_a_sentence(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_a_sentence, value.values()))
    if isinstance(value, list):
        return any(map(_holds_a_sentence, value))
    return isinstance(value, str) and len(value.split(None, WORDS_OF_A_BODY)) >= WORDS_OF_A_BODY
