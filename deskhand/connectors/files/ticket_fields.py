"""Tickets out of helpdesk exports and mailboxes."""

import re
from collections import Counter
from collections.abc import Iterator
from email.utils import parseaddr
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from deskhand.connectors.files.columns import Columns, Row, key_of
from deskhand.connectors.files.dates import DateReader
from deskhand.connectors.files.mailboxes import Mail, holds_mail, read_mail, read_mail_folder
from deskhand.connectors.files.options import ReadOptions
from deskhand.connectors.files.problems import Skipped, quoted
from deskhand.connectors.files.rows import Rows, convert_row
from deskhand.connectors.files.source import is_folder, open_source
from deskhand.connectors.files.values import as_flag, as_identifier, as_text, stated_tenant
from deskhand.domain.base import digest
from deskhand.domain.tickets import Ticket

TEXT_NAMES = (
    "text body_text plain_body description_text body description ticket_description "
    "issue_description ticket_text ticket_body email_body message_body message_text "
    "customer_message message content comment_body comment question query utterance request "
    "inquiry complaint details source_body fields_description beschreibung nachricht"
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
        "opened_at received_at submitted_at timestamp date"
    ),
    "customer_id": "customer_id requester_id contact_id client_id user_id",
    "customer_email": (
        "customer_email requester_email contact_email from_email sender_email user_email "
        "email email_address"
    ),
    "customer_name": "customer_name requester_name contact_name",
    "customer": "customer requester from sender reporter",
    "verified": "customer_verified verified",
    "thread_id": "thread_id conversation_id",
    "message_id": "message_id comment_id",
    "author": "author_role author_type sender_type author",
    "private": "private is_private private_note internal_note",
    "public": "public comment_public",
    "automated": "automated",
    "forwarded": "forwarded",
}

_SAMPLE_ROWS = 20
_WORDS_OF_A_BODY = 4
_STAFF = ("agent", "admin", "staff", "operator")
_LIKE_AN_ID = re.compile(r"[^\s\d]*+\d\S*+")


def read_tickets(path: Path, options: ReadOptions) -> Iterator[Ticket | Skipped]:
    if is_folder(path):
        for mail in read_mail_folder(path):
            yield mail.ticket(options.tenant) if isinstance(mail, Mail) else mail
        return
    with open_source(path, options.encoding) as source:
        if holds_mail(source):
            yield from (mail.ticket(options.tenant) for mail in read_mail(source))
            return
        rows = Rows(source, Columns(ALIASES, options.columns, [("text", "subject")], LIST_NAMES))
        check_body_is_found(rows)
        reader = TicketReader(rows, options)
        # Bad rows count too, so that repairing one leaves the ids after it as they were.
        for number, row in enumerate(rows, start=1):
            yield convert_row(row, partial(reader.read, number))


def check_body_is_found(rows: Rows) -> None:
    """Subjects alone make tickets, unless a column of unknown name looks like the body."""
    words: Counter[str] = Counter()
    sample = list(islice(rows.readable(), _SAMPLE_ROWS))
    for row in sample:
        if rows.columns.key("text", row.by_key) or "subject" in rows.columns.named:
            return
        words.update({k: len(v.split()) for k, v in row.by_key.items() if isinstance(v, str)})
    for key, count in words.most_common(1):
        if key not in rows.columns.used(words) and count >= _WORDS_OF_A_BODY * len(sample):
            name = next((name for name in sample[0].values if key_of(name) == key), key)
            raise rows.source.fault(
                f"{quoted(name)} may be the text; say so with --column text=HEADER, "
                "or read subjects alone with --column subject=HEADER"
            )


class TicketReader:
    def __init__(self, rows: Rows, options: ReadOptions) -> None:
        self._columns = rows.columns
        self._dates = DateReader(options.day_first, rows.readable)
        self._file_name = rows.source.unpacked_name.stem
        self._tenant = options.tenant

    def read(self, number: int, row: Row) -> Ticket:
        text, subject = self._text(row, "text"), self._text(row, "subject")
        attachments = row.values.get("attachments")
        return Ticket.model_validate(
            {
                "id": self._word(row, "id")
                or f"T-{digest(self._file_name, number, subject, text)[:12]}",
                "text": text,
                "subject": subject,
                "tenant": self._word(row, "tenant") or stated_tenant(row) or self._tenant,
                "channel": self._word(row, "channel"),
                "created_at": self._dates.instant(row, self._columns.key("created_at", row.by_key)),
                "customer": self._customer(row),
                "thread_id": self._word(row, "thread_id"),
                "message_id": self._word(row, "message_id"),
                "author": "agent" if self._text(row, "author").strip().lower() in _STAFF else None,
                "private": self._flag(row, "private") or self._flag(row, "public") is False,
                "automated": self._unless_flag(row, "automated", meaning="auto_reply"),
                "forwarded": self._unless_flag(row, "forwarded", meaning=None),
                # In a table this column is a count or a list of names.
                "attachments": [item for item in attachments if isinstance(item, dict)]
                if isinstance(attachments, list)
                else None,
            }
        )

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

    def _flag(self, row: Row, field: str) -> bool | None:
        word = self._text(row, field)
        if word and as_flag(word) is None:
            raise ValueError(f"`{field}` is {quoted(word)}; write true or false")
        return as_flag(word)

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
