"""Tickets out of helpdesk exports and mailboxes."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from deskhand.connectors.email.messages import read_message
from deskhand.domain.base import digest
from deskhand.domain.errors import InputError
from deskhand.domain.tickets import Ticket
from deskhand.handlers.intake.columns import Columns, Row, key_of
from deskhand.handlers.intake.dates import DateReader
from deskhand.handlers.intake.skipped_rows import Skipped, quoted
from deskhand.handlers.intake.ticket_fields import (
    ALIASES,
    LIST_NAMES,
    MIN_BODY_WORDS,
    TicketReader,
    plain_row,
)
from deskhand.ingestion.readers.formats.mailboxes import (
    MAX_MESSAGE_SIZE,
    Mail,
    holds_mail,
    read_mail,
    read_mail_folder,
)
from deskhand.ingestion.readers.input_file import is_folder, open_source
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader, convert_row

_SAMPLE_ROWS = 20


_Item = TypeVar("_Item")


def read_tickets(path: Path, options: ReadOptions) -> Iterator[Ticket | Skipped]:
    columns = Columns(ALIASES, options.columns, [("text", "subject")], LIST_NAMES)
    return read_mail_or_rows(
        path, options, columns, lambda _, ticket: ticket, partial(row_converter, options=options)
    )


def read_mail_or_rows(
    path: Path,
    options: ReadOptions,
    columns: Columns,
    from_mail: Callable[[Mail, Ticket], _Item],
    converter_for: Callable[[RowReader], Callable[[int, Row], _Item]],
) -> Iterator[_Item | Skipped]:
    """Converts each mail of a folder or a mailbox, or each row of a table, given its position."""
    convert_mail = partial(_convert_mail, from_mail, options.tenant)
    if is_folder(path):
        yield from map(convert_mail, read_mail_folder(path))
        return
    with open_source(path, options.encoding) as source:
        if holds_mail(source):
            yield from map(convert_mail, read_mail(source))
            return
        rows = RowReader(source, columns)
        _check_body_is_found(rows)
        convert = converter_for(rows)
        # Bad rows count too, so that repairing one leaves the ids after it as they were.
        for number, row in enumerate(rows, start=1):
            yield convert_row(row, partial(convert, number))


def _convert_mail(
    convert: Callable[[Mail, Ticket], _Item], tenant: str, mail: Mail | Skipped
) -> _Item | Skipped:
    if isinstance(mail, Skipped):
        return mail
    if len(mail.raw) > MAX_MESSAGE_SIZE:
        return Skipped(mail.place, f"is larger than {MAX_MESSAGE_SIZE // 10**6} MB")
    try:
        return convert(mail, read_message(mail.raw, tenant))
    except (InputError, ValueError) as error:
        return Skipped(mail.place, str(error), mail.raw)


def _check_body_is_found(rows: RowReader) -> None:
    """Subjects alone make tickets, unless a column of unknown name looks like the body."""
    words: Counter[str] = Counter()
    sample = list(islice(rows.readable(), _SAMPLE_ROWS))
    for row in sample:
        if rows.columns.key("text", plain_row(row).by_key) or "subject" in rows.columns.named:
            return
        words.update({k: len(v.split()) for k, v in row.by_key.items() if isinstance(v, str)})
    for key, count in words.most_common(1):
        if key not in rows.columns.used(words) and count >= MIN_BODY_WORDS * len(sample):
            name = next((name for name in sample[0].values if key_of(name) == key), key)
            raise rows.source.error(
                f"{quoted(name)} may be the text; say so with --column text=HEADER, "
                "or read subjects alone with --column subject=HEADER"
            )


def row_converter(rows: RowReader, options: ReadOptions) -> Callable[[int, Row], Ticket]:
    """A row with no id gets one from the file's name, its position and its text."""
    dates, name = DateReader(options.day_first, rows.readable), rows.source.unpacked_name.stem
    reader = TicketReader(rows.columns, dates, options.tenant, is_json=rows.format == "json")

    def read(number: int, row: Row) -> Ticket:
        return reader.read(
            row, lambda subject, text: f"T-{digest(name, number, subject, text)[:12]}"
        )

    return read
