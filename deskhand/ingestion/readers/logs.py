"""Log lines that concern a customer, from a file or from one message of the logs topic."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.domain.feeds import LogEntry
from deskhand.domain.records import MAX_LOG_MESSAGE_LENGTH
from deskhand.handlers.intake.cell_values import (
    as_identifier,
    check_tenant,
    is_absent,
    stated_tenant,
    tidy,
)
from deskhand.handlers.intake.columns import Columns, Row, flattened, key_of
from deskhand.handlers.intake.dates import DateReader
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.formats.detection import detect_format, starts_as_json
from deskhand.ingestion.readers.formats.json_values import parse_json
from deskhand.ingestion.readers.formats.log_lines import (
    find_level,
    numbered_level,
    parse_pairs,
    telemetry_entries,
    text_fields,
)
from deskhand.ingestion.readers.input_file import InputFile, open_source
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader, convert_row, json_rows

ALIASES = {
    "customer_id": "customer_id customer cust_id user_id enduser_id usr_id account_id",
    "time": "time timestamp ts datetime asctime date created_at t",
    "message": "message msg body log text event",
    "level": "level severity levelname log_level lvl severity_text",
    "code": "error_code err_code code error_type",
    "request_id": "request_id req_id x_request_id http_request_id correlation_id trace_id",
    "service": "service service_name app app_name application component logger",
}

_TELEMETRY = key_of("resourceLogs")
_GROUPS = ("attributes", "context", "extra", "fields", "labels", "mdc", "properties", "data")
_LEVELS = {"warn": "warning", "err": "error", "severe": "error", "trace": "debug"}
_LEVELS |= dict.fromkeys(("fatal", "crit", "panic", "alert", "emerg", "emergency"), "critical")
_LEVELS |= dict.fromkeys(("notice", "information", "informational"), "info")
_ERROR_CODE = re.compile(r"(?<![\w-])(?:E|ERR)[-_]?\d{3,6}(?![\w-])")
_JSON_LINES = re.compile(r"\s*+\{[^\n]*\}[ \t]*+\n")
_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_NULL_WORDS = ("-", "none", "nil", "<nil>", "undefined", "unknown", "anonymous")
_SEARCHED_LENGTH = 100_000


def read_logs(path: Path, options: ReadOptions) -> Iterator[LogEntry | Skipped]:
    columns = _columns(options)
    with open_source(path, options.encoding) as source:

        def readable() -> Iterator[Row]:
            return (row for row in _entries(source, columns) if isinstance(row, Row))

        reader = _LineReader(columns, DateReader(options.day_first, readable), options.tenant)
        is_empty = all_dropped = True
        for entry in _entries(source, columns):
            line = convert_row(entry, reader.read)
            is_empty = False
            all_dropped = all_dropped and isinstance(line, Skipped) and line.harmless
            yield line
        if is_empty:
            raise source.error("is empty; export it again")
        if all_dropped:
            advice = "name the field with --column customer_id=NAME"
            yield Skipped(source.name, f"no line names a customer; {advice}")


def parse_log_message(
    raw: bytes, received_at: datetime, tenant: str | None = None
) -> list[LogEntry]:
    """Lines that name no customer are left out. One with no time gets `received_at`.

    `tenant` is the one that the message's envelope or headers name. Without it, each line may.
    """
    columns = _columns(ReadOptions())
    text = raw.decode("utf-8-sig", "replace")
    entries = list(_message_entries(text, columns, received_at))
    if not any(isinstance(entry, Skipped) or entry.values for entry in entries):
        raise InputError("the log message is not JSON, logfmt or syslog; send one of those")
    reader = _LineReader(columns, DateReader(None, list), tenant, received_at)
    lines = [convert_row(entry, reader.read) for entry in entries]
    for line in lines:
        if isinstance(line, Skipped) and not line.harmless:
            raise InputError(f"{line.place}: {line.reason}")
    return [line for line in lines if isinstance(line, LogEntry)]


def _columns(options: ReadOptions) -> Columns:
    required = [("time", "message", "customer_id")]
    return Columns(ALIASES, options.columns, required, ("logs",), row_names=(_TELEMETRY,))


def _entries(source: InputFile, columns: Columns) -> Iterator[Row | Skipped]:
    kind = detect_format(source)
    rows = RowReader(source, columns)
    # Line by line where possible, since programs print plain text between their JSON lines.
    if kind == "json" and not _JSON_LINES.match(source.head):
        return _expanded(rows.objects())
    if kind in ("xlsx", "pdf", "docx", "html") or source.suffix in (".csv", ".tsv"):
        return iter(rows)
    written = datetime.fromtimestamp(source.stored.stat().st_mtime, UTC)
    entries = _expanded(_text_entries(source.name, source.lines(), columns, written))
    return chain(entries, source.encoding_notes())


def _message_entries(text: str, columns: Columns, now: datetime) -> Iterator[Row | Skipped]:
    name = "the log message"
    if starts_as_json(text):
        return _expanded(_json_entries(name, text, 1, columns))
    lines = enumerate(io.StringIO(text, newline=None), start=1)
    return _expanded(_text_entries(name, lines, columns, now))


def _json_entries(name: str, text: str, line: int, columns: Columns) -> Iterator[Row | Skipped]:
    for item in parse_json(text, line):
        yield from json_rows(name, item, columns)


def _text_entries(
    name: str, lines: Iterable[tuple[int, str]], columns: Columns, now: datetime
) -> Iterator[Row | Skipped]:
    for number, line in lines:
        place, text = f"{name}, line {number}", tidy(_COLOUR.sub("", line))
        if starts_as_json(text):
            yield from _json_entries(name, text, number, columns)
        elif text:
            yield Row(place, text_fields(text[:_SEARCHED_LENGTH], now), line.removesuffix("\n"))


def _expanded(entries: Iterable[Row | Skipped]) -> Iterator[Row | Skipped]:
    """An OpenTelemetry export holds many records."""
    for entry in entries:
        if isinstance(entry, Skipped) or _TELEMETRY not in entry.by_key:
            yield entry
            continue
        try:
            for number, fields in enumerate(telemetry_entries(entry.values), start=1):
                yield Row(f"{entry.place}, record {number}", fields, "")
        except ValueError as error:
            yield entry.skipped(str(error))


@dataclass(frozen=True)
class _LineReader:
    columns: Columns
    dates: DateReader
    tenant: str | None
    default_time: datetime | None = None

    def read(self, row: Row) -> LogEntry | Skipped:
        written = _first(self.columns.get(row, "message"))
        message = _COLOUR.sub("", tidy(storable("" if written is None else str(written))))
        sources = [_with_groups_opened(row), _fields_in_message(message[:_SEARCHED_LENGTH])]
        if message.startswith('{"'):
            message = str(self.columns.get(sources[1], "message") or message)
        customer = self._customer(sources)
        if customer is None:
            return row.skipped("names no customer", harmless=True)
        # The message names the tenant only if it also names the customer: it may quote a user.
        naming = [row, sources[0]] if self._customer(sources[:1]) else [row, *sources]
        tenant = self.tenant or next(filter(None, map(stated_tenant, naming)), DEFAULT_TENANT)
        for source in naming:
            check_tenant(source, tenant)
        code = self._field(sources, "code") or next(iter(_ERROR_CODE.findall(message)), None)
        level = (
            self._field(sources, "level") or row.values.get("syslog_level") or find_level(message)
        )
        return LogEntry(
            tenant=tenant,
            customer_id=customer,
            time=self._time(sources),
            message=_truncate(message),
            level=_level(str(level or "info")),
            code=code,
            request_id=self._field(sources, "request_id"),
            service=self._field(sources, "service"),
        )

    def _customer(self, sources: list[Row]) -> str | None:
        """A field of the entry outranks its message, which may quote what a user typed."""
        for source in sources:
            value = self.columns.get(source, "customer_id")
            values = value if isinstance(value, list) else [value]
            named = {as_identifier(each, "customer_id") for each in values}
            customers = {name for name in named if name and name.lower() not in _NULL_WORDS}
            if len(customers) > 1:
                raise ValueError("names more than one customer; log a line for each")
            if customers:
                return customers.pop()
        return None

    def _field(self, sources: list[Row], name: str) -> str | None:
        values = (_first(self.columns.get(source, name)) for source in sources)
        words = (str(value).strip() for value in values if not is_absent(value))
        return next((word[:300] for word in words if word.lower() not in _NULL_WORDS), None)

    def _time(self, sources: list[Row]) -> datetime:
        for source in sources:
            if time := self.dates.instant(source, self.columns.key("time", source.by_key)):
                return time
        if self.default_time is None:
            raise ValueError("has no time; name its field with --column time=NAME")
        return self.default_time


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def _fields_in_message(message: str) -> Row:
    """The fields that a message holds, as JSON or as key=value."""
    if message.startswith('{"'):
        value = next(parse_json(message))
        return _with_groups_opened(Row("", {} if value.error else value.parsed, ""))
    return Row("", parse_pairs(message), "")


def _with_groups_opened(row: Row) -> Row:
    """Loggers put their extra fields under a name such as `context`."""
    groups = [
        group
        for name, group in row.values.items()
        if isinstance(group, dict) and key_of(name) in _GROUPS
    ]
    if not groups:
        return row
    opened = {key: value for group in groups for key, value in flattened(group).items()}
    return replace(row, values=opened | row.by_key)


def _level(word: str) -> str:
    if word.isascii() and word.isdecimal():
        return numbered_level(int(word))
    name = word.lower().rstrip("234")
    return _LEVELS.get(name, name)


def _truncate(message: str) -> str:
    """Cut between words, since half a secret is no longer recognised as one."""
    if len(message) <= MAX_LOG_MESSAGE_LENGTH:
        return message
    kept = message[: MAX_LOG_MESSAGE_LENGTH - 1]
    boundary = max(kept.rfind(mark) for mark in " \n\t,&")
    return f"{kept[:boundary] if boundary > 0 else kept}…"
