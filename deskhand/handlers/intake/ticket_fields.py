"""The one reader of a ticket's fields, for files, the tickets topic, the API and webhooks alike."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from email.utils import parseaddr
from typing import Any
from unicodedata import east_asian_width

from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.cell_values import as_flag, as_identifier, as_text, stated_tenant
from deskhand.handlers.intake.columns import Columns, Row, flattened, is_blank, key_of
from deskhand.handlers.intake.dates import DateReader, parse_moment
from deskhand.handlers.intake.envelopes import Unwrapped
from deskhand.handlers.intake.rich_text import with_plain_documents, without_html
from deskhand.handlers.intake.skipped_rows import quoted, reason_for
from deskhand.text.email.html import html_text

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

_ROLE_NAMES = "author_role author_type sender_type sender_role source_author_type"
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
    "author": f"{_ROLE_NAMES} author",
    "private": "private is_private private_note internal_note is_internal internal",
    "public": "public is_public comment_public",
    "automated": "automated",
    "forwarded": "forwarded",
}

MIN_BODY_WORDS = 4

# In a message, unlike a file, `id` outranks `ticket_id`.
_COLUMNS = Columns(ALIASES | {"id": f"id {ALIASES['id']}"}, {}, [("text", "subject")], LIST_NAMES)
_ROLE_KEYS = set(map(key_of, _ROLE_NAMES.split()))
_PLAIN_TEXT_KEYS = set(map(key_of, ["text", "body_text", "plain_body", "description_text"]))
_HTML_KEYS = set(map(key_of, ["html_body", "body_html"]))
_IS_DELETION = "it deletes a row, and only `deskhand forget` removes a ticket"
_STAFF = {"agent", "admin", "staff", "operator", "support", "moderator", "teammate"}
_CUSTOMERS = {"customer", "user", "enduser", "contact", "lead", "visitor", "requester", "client"}
_BOTS = {"bot", "system"}
_LIKE_AN_ID = re.compile(r"[^\s\d]*+\d\S*+")


def read_ticket(message: Unwrapped, default_id: str, tenant: str = DEFAULT_TENANT) -> Ticket:
    """Reads one message as a row of a file is read. `tenant` is for one that names none."""
    if message.is_deletion:
        raise InputError(_IS_DELETION)
    reader = TicketReader(_COLUMNS, DateReader(None, list), tenant, is_json=True)
    fields = message.fields_with_tenant
    row = Row("created_at", {k: v for k, v in fields.items() if not _is_unusable_date(k, v)}, "")
    try:
        message_id = as_identifier(_COLUMNS.get(row, "message_id"), "message_id")
        return reader.read(row, lambda *_: message_id or default_id)
    except ValueError as error:
        raise InputError(reason_for(error)) from None


def plain_row(row: Row) -> Row:
    return replace(row, values=with_plain_documents(row.values))


def body_of(columns: Columns, row: Row) -> str:
    """A field that is named as plain text is kept as written. In any other, HTML is rendered."""
    text, key = as_text(columns.get(row, "text"), "text"), columns.key("text", row.by_key)
    return text if key in _PLAIN_TEXT_KEYS else _rendered(key, text)


def _rendered(key: str | None, text: str) -> str:
    return html_text(text) if key in _HTML_KEYS else without_html(text)


class TicketReader:
    def __init__(self, columns: Columns, dates: DateReader, tenant: str, *, is_json: bool) -> None:
        self._columns, self._dates, self._tenant, self._is_json = columns, dates, tenant, is_json

    def read(self, row: Row, make_id: Callable[[str, str], str]) -> Ticket:
        """`make_id` is given the subject and the text of a ticket that has no id."""
        if as_flag(row.values.get("__deleted")):
            raise ValueError(_IS_DELETION)
        if self._is_json:
            row = _without_blanks(plain_row(row))
        text, subject = body_of(self._columns, row), self._text(row, "subject")
        forwarded = self._unless_flag(row, "forwarded", meaning=None)
        if self._is_json and text:
            forwarded = "\n\n".join(filter(None, [forwarded, *self._other_bodies(row, text)]))
        elif self._is_json and subject and "subject" not in self._columns.named:
            text = "\n\n".join(self._unread_prose(row, subject))
        # The marks of a note or an agent may stand beside a nested text.
        marked = [row, *self._objects_around_text(row)]
        authors = {author for each in marked for author in self._authors(each)}
        attachments = row.values.get("attachments")
        return Ticket.model_validate(
            {
                "id": self._identifier(row, "id") or make_id(subject, text),
                "text": text,
                "subject": subject,
                "tenant": self._tenant_of(row),
                "channel": self._identifier(row, "channel"),
                "created_at": self._created_at(row),
                "customer": self._customer(row),
                "thread_id": self._identifier(row, "thread_id"),
                "message_id": self._identifier(row, "message_id"),
                "author": "agent" if authors & _STAFF else None,
                # Taking a note for a message would answer it, so every mark counts.
                "private": any(map(self._is_private, marked)),
                "automated": self._unless_flag(row, "automated", meaning="auto_reply")
                or ("auto_reply" if authors & _BOTS else None),
                "forwarded": forwarded,
                "relay": relay if isinstance(relay := row.values.get("relay"), dict) else None,
                # In a table this column is a count or a list of names.
                "attachments": [item for item in attachments if isinstance(item, dict)]
                if isinstance(attachments, list)
                else None,
            }
        )

    def _other_bodies(self, row: Row, text: str) -> list[str]:
        """A row may have both a description and a new comment, and neither may be lost."""
        if self._columns.key("text", row.by_key) == "text":
            return []
        given = ((k, v) for k, v in row.by_key.items() if self._columns.key("text", [k]))
        bodies = (_rendered(key, each) for key, each in given if isinstance(each, str))
        return list(
            dict.fromkeys(each for each in bodies if each.split() not in ([], text.split()))
        )

    def _unread_prose(self, row: Row, subject: str) -> list[str]:
        """The words of a row with no text, if they stand under a name that we do not know."""
        known = self._columns.used(row.by_key) | {"attachments"}
        prose = []
        for name, value in row.values.items():
            is_body = self._columns.key("text", [key_of(name)]) is not None
            unread = [v for k, v in flattened({name: value}).items() if k not in known]
            strings = (each for each in _strings_in(storable(unread)) if each != subject)
            prose += [without_html(each) for each in strings if is_body or _is_sentence(each)]
        return prose

    def _objects_around_text(self, row: Row) -> list[Row]:
        key = self._columns.key("text", row.by_key) or ""
        return [
            replace(row, values=value)
            for name, value in row.values.items()
            if isinstance(value, dict) and key.startswith(key_of(name))
        ]

    def _authors(self, row: Row) -> set[str]:
        """A bare `author` may be a name. An unknown role is refused, since it may be an agent's."""
        for key in _ROLE_KEYS & row.by_key.keys():
            role = row.by_key[key]
            if not is_blank(role) and key_of(str(role)) not in _STAFF | _BOTS | _CUSTOMERS:
                raise ValueError(f"the author's role is {quoted(role)}; write customer or agent")
        return {key_of(str(each)) for each in self._every_value(row, "author")}

    def _is_private(self, row: Row) -> bool:
        is_hidden = str(row.by_key.get("visibility")).lower() in ("internal", "private")
        return (
            is_hidden or True in self._flags(row, "private") or False in self._flags(row, "public")
        )

    def _tenant_of(self, row: Row) -> str:
        if "tenant" in self._columns.named:
            return self._identifier(row, "tenant") or self._tenant
        return stated_tenant(row) or self._tenant

    def _created_at(self, row: Row) -> datetime | None:
        try:
            return self._dates.instant(row, self._columns.key("created_at", row.by_key))
        except ValueError as error:
            raise ValueError(f"created_at: {error}") from None

    def _customer(self, row: Row) -> dict[str, Any]:
        """A bare `customer` column may hold an address, an id or a name."""
        if isinstance(given := row.values.get("customer"), dict):
            # Its `verified` covers the identity in that object, and none in the row's other fields.
            is_verified = as_flag(given.get("verified")) is True
            others = {k: v for k, v in row.values.items() if key_of(k) != "verified"}
            row = replace(row, values={"customer": given} if is_verified else others)
        bare = self._identifier(row, "customer") or ""
        name, address = _name_and_address(self._identifier(row, "customer_email") or bare)
        is_id = "@" not in bare and _LIKE_AN_ID.fullmatch(bare)
        plain_name = None if is_id or "@" in bare else bare
        return {
            "id": self._identifier(row, "customer_id") or (bare if is_id else None),
            "email": address,
            "name": self._identifier(row, "customer_name") or name or plain_name,
            "verified": as_flag(self._columns.get(row, "verified")) is True,
        }

    def _text(self, row: Row, field: str) -> str:
        return as_text(self._columns.get(row, field), field)

    def _identifier(self, row: Row, field: str) -> str | None:
        value = self._columns.get(row, field)
        is_other_field = isinstance(value, list) and field not in row.values
        return None if is_other_field else as_identifier(value, field)

    def _every_value(self, row: Row, field: str) -> list[Any]:
        """Under each of the field's names that the row has, and not only the best."""
        keys = [key for key in row.by_key if self._columns.key(field, [key])]
        return [row.by_key[key] for key in keys if not is_blank(row.by_key[key])]

    def _flags(self, row: Row, field: str) -> list[bool | None]:
        values = self._every_value(row, field)
        for value in values:
            # A bare `internal` is also a usual name for a reference of the producer's own.
            if as_flag(value) is None and value is not row.by_key.get("internal"):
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
    """Producers write null or "" for a value that they lack, so another alias may then hold it."""
    return replace(row, values={k: v for k, v in row.values.items() if not is_blank(v)})


def _is_unusable_date(name: str, value: Any) -> bool:
    """A message cannot be told its date order, and a field such as `date` may be anything."""
    if name == "created_at" or not _COLUMNS.key("created_at", [key_of(name)]):
        return False
    try:
        parse_moment(value, None)
    except ValueError:
        return True
    return False


def _strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(each)
    elif isinstance(value, str):
        yield value


def _is_sentence(text: str) -> bool:
    """Some scripts have no spaces, and there a wide character is most of a word."""
    wide = sum(east_asian_width(each) == "W" for each in text[:200])
    return len(text.split(None, MIN_BODY_WORDS)) + wide >= MIN_BODY_WORDS
