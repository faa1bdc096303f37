"""Reads records, such as orders and charges, from a file or a message of the records topic."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from deskhand.domain.base import digest
from deskhand.domain.errors import InputError
from deskhand.domain.records import CUSTOMERS_KIND, DeletedRecord, Record
from deskhand.handlers.intake.cell_values import as_flag, as_identifier, check_tenant
from deskhand.handlers.intake.columns import Columns, Row, flattened, key_of, snake_case
from deskhand.handlers.intake.dates import DateReader
from deskhand.handlers.intake.skipped_rows import Skipped, quoted, reason_for
from deskhand.ingestion.readers.cell_types import CellTyper, is_time_column
from deskhand.ingestion.readers.formats.tables import find_delimiter
from deskhand.ingestion.readers.input_file import STANDARD_INPUT, InputFile, open_source
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.readers.rows import RowReader

OWNER_NAMES = (
    "customer_id customer_number customer_no cust_id client_id user_id account_id customer"
)
UPDATED_NAMES = "updated_at updated last_updated modified_at last_modified"

_KIND = re.compile(r"[a-z][a-z0-9_]{0,62}")
_COPY_NUMBER = re.compile(r" \(\d+\)$")
_LIKELY_EPOCH_DAYS = range(5_000, 40_000)
_MESSAGE_FIELDS = {"kind", "id", "customer_id", "tenant", "updated_at", "deleted"}


def read_records(
    path: Path, options: ReadOptions, kind: str | None = None
) -> Iterator[Record | DeletedRecord | Skipped]:
    def states_kind(row: Row) -> bool:
        return _is_message(row.values) and not kind

    with open_source(path, options.encoding) as source:
        file_kind = _kind(source, kind)
        rows = RowReader(source, _columns(file_kind, options))
        # Where commas separate the cells, or in JSON, 1.250 is one and a quarter.
        point_is_usual = rows.format == "json" or (
            rows.format == "text" and find_delimiter(source, rows.columns) == ","
        )
        reader = _RecordReader(rows.readable, options, point_is_usual)
        # If any row has an owner, one without, such as a guest's order, must not become shared.
        if file_kind in options.shared_kinds and any(
            _has_owner(rows.columns, row) for row in rows.readable() if not states_kind(row)
        ):
            raise source.error(_why_not_shared(file_kind))

        def read(row: Row) -> Record | DeletedRecord | Skipped:
            check_tenant(row, options.tenant)
            stated = states_kind(row)
            return reader.read(row, _checked_kind(row.values["kind"]) if stated else file_kind)

        yield from rows.converted(read)
        for header in sorted(reader.cells.inferred_dates):
            reason = f"the numbers under {quoted(header)} were read as a spreadsheet's dates"
            yield Skipped(source.name, reason, harmless=True)


def parse_record(
    fields: dict[str, Any], table: str | None, day_first: bool | None, shared_kinds: Collection[str]
) -> Record | DeletedRecord:
    """A message of the records topic, read as a JSON file of that one row would be.

    `table` is where a change was captured from, and there a `kind` is just another column.
    """
    try:
        kind = _checked_kind(table if table and not _is_message(fields) else fields.get("kind"))
        if _is_message(fields) and not isinstance(fields.get("values"), dict | None):
            raise ValueError("`values` must be a JSON object of the record's columns")
        row = Row("the message", _with_epoch_days_read(fields) if table else fields, "")
        options = ReadOptions(day_first=day_first, shared_kinds=shared_kinds)
        reader = _RecordReader(lambda: [row], options, True)
        record = reader.convert(row, kind)
        if isinstance(record, Record) and not table:
            _check_has_columns(row, kind)
        return record
    except ValueError as error:
        raise InputError(reason_for(error)) from None


def id_names(kind: str) -> str:
    """The names that a record of this kind may have its id under, best first."""
    if kind == CUSTOMERS_KIND:
        return f"customer_id id {OWNER_NAMES}"
    singulars = (re.sub("ies$", "y", kind), kind.removesuffix("s"), kind.removesuffix("es"))
    return "id " + " ".join(f"{one}_{end}" for end in ("id", "number", "no") for one in singulars)


def _is_message(fields: Mapping[str, Any]) -> bool:
    """Whether a row is in the records topic's own form, which states its kind."""
    if "kind" not in fields:
        return False
    return "values" in fields or ("deleted" in fields and fields.keys() <= _MESSAGE_FIELDS)


def _given_values(row: Row) -> dict[str, Any] | None:
    """What a row in the topic's form has under `values`."""
    given = row.values.get("values")
    return given if _is_message(row.values) and isinstance(given, dict) else None


def _check_has_columns(row: Row, kind: str) -> None:
    """A message that only names a record would replace the stored columns with none."""
    naming = f"kind values deleted {id_names(kind)} {OWNER_NAMES} {UPDATED_NAMES}"
    others = row.by_key.keys() - set(map(key_of, naming.split()))
    if _given_values(row) is None and all("tenant" in key for key in others):
        raise ValueError(
            'the record has no columns; put them under `values`, or send "values": {} '
            "to store it with none"
        )


def _checked_kind(stated: Any) -> str:
    kind = snake_case(stated[:200]) if isinstance(stated, str) else ""
    if not _KIND.fullmatch(kind):
        raise ValueError("`kind` must say what the record is, in English letters, such as orders")
    return CUSTOMERS_KIND if kind == "customer" else kind


def _kind(source: InputFile, given: str | None) -> str:
    stem = "" if source.path == STANDARD_INPUT else source.unpacked_name.stem
    try:
        return _checked_kind(given or _COPY_NUMBER.sub("", stem))
    except ValueError:
        raise source.error(
            "say what its rows are, in English letters, as in --kind orders"
        ) from None


def _columns(kind: str, options: ReadOptions) -> Columns:
    """--column also renames, so `total=Betrag` gives playbooks a `total`."""
    aliases = {snake_case(name): "" for name in options.columns} | {
        "id": id_names(kind),
        "customer_id": OWNER_NAMES,
        "updated_at": UPDATED_NAMES,
        "deleted": "deleted",
    }
    needs_owner = kind != CUSTOMERS_KIND and kind not in options.shared_kinds
    required = [("id",), ("customer_id", "deleted")] if needs_owner else [("id",)]
    hints = {"customer_id": _how_to_share(kind)}
    return Columns(aliases, options.columns, required, [kind], hints=hints)


def _has_owner(columns: Columns, row: Row) -> bool:
    """Whether it, or the object that it is listed in, has a column for an owner, even blank."""
    keys = _with_values_lifted(row).by_key.keys() | flattened(row.surroundings).keys()
    return columns.key("customer_id", keys) is not None


def _how_to_share(kind: str) -> str:
    return f"if every customer may see all {kind}, add them to shared_records in deskhand.toml"


def _why_not_shared(kind: str) -> str:
    return (
        f"has a column for a customer, but shared_records in deskhand.toml would show {kind} to "
        f"every customer; take {kind} out of that setting, or remove the column"
    )


class _RecordReader:
    def __init__(
        self, rows: Callable[[], Iterable[Row]], options: ReadOptions, point_is_usual: bool
    ) -> None:
        self._options = options
        self._columns_of = cache(lambda kind: _columns(kind, options))
        self._dates = DateReader(options.day_first, lambda: map(_with_values_lifted, rows()))
        self._seen: dict[tuple[str, str], tuple[int, str | None, datetime | None]] = {}
        self.cells = CellTyper(map(_cells_to_type, rows()), self._dates, options, point_is_usual)

    def read(self, row: Row, kind: str) -> Record | DeletedRecord | Skipped:
        """A second row with an id is another version only if their dates tell them apart."""
        record = self.convert(row, kind)
        if isinstance(record, DeletedRecord):
            self._seen.pop((kind, record.id), None)
            return record
        this = hash(digest(record.values)), record.customer_id, record.updated_at
        earlier = self._seen.setdefault((kind, record.id), this)
        if earlier is this:
            return record
        if earlier == this:
            return row.skipped("repeats an earlier row", harmless=True)
        (_, owner, then), now = earlier, record.updated_at
        if owner != record.customer_id or not (then and now) or then == now:
            raise ValueError(
                f"has the id {quoted(record.id)} of an earlier, different row; "
                "remove one, or name a column that tells them apart with --column id=HEADER"
            )
        if now < then:
            return row.skipped("is an older version of an earlier row", harmless=True)
        self._seen[kind, record.id] = this
        return record

    def convert(self, row: Row, kind: str) -> Record | DeletedRecord:
        columns = self._columns_of(kind)
        deleted, message, row = as_flag(columns.get(row, "deleted")), row, _with_values_lifted(row)
        record_id = _identifier(columns, row, "id")
        updated_at = self._updated_at(message, columns)
        if deleted:
            return DeletedRecord(kind=kind, id=record_id, updated_at=updated_at)
        if _is_message(message.values):
            _check_has_columns(message, kind)
        owner_key = columns.key("customer_id", row.by_key)
        if (given := _given_values(message)) is None:
            values = self.cells.values(row, owner_key) | {"id": record_id}
        else:
            beside = self.cells.values(_without_values(message), owner_key)
            values = {name: beside[name] for name in beside if name not in _MESSAGE_FIELDS}
            values |= {self.cells.renamed(name) or name: given[name] for name in given}
        return Record(
            kind=kind,
            id=record_id,
            customer_id=record_id if kind == CUSTOMERS_KIND else self._owner(row, kind),
            values=values,
            updated_at=updated_at,
        )

    def _owner(self, row: Row, kind: str) -> str | None:
        columns = self._columns_of(kind)
        has_owner = _has_owner(columns, row)
        if kind in self._options.shared_kinds:
            if has_owner:
                raise ValueError(_why_not_shared(kind))
            return None
        if not has_owner:
            raise ValueError(f"has no `customer_id`; {_how_to_share(kind)}")
        return _identifier(columns, row, "customer_id")

    def _updated_at(self, row: Row, columns: Columns) -> datetime | None:
        """Under `values`, a column such as `updated` need not hold a date."""
        opened = _with_values_lifted(row)
        strict = _cells_to_type(row)
        if key := columns.key("updated_at", strict.by_key):
            return self._dates.instant(strict, key)
        with suppress(ValueError, InputError):
            return self._dates.instant(opened, columns.key("updated_at", opened.by_key))
        return None


def _identifier(columns: Columns, row: Row, name: str) -> str:
    if found := as_identifier(columns.get(row, name), name):
        return found
    raise ValueError(f"has no `{name}`; fill it in, or name it with --column {name}=HEADER")


def _with_epoch_days_read(fields: dict[str, Any]) -> dict[str, Any]:
    """Debezium writes a date as days since 1970, which would pass for a spreadsheet's date."""
    return fields | {
        name: (date(1970, 1, 1) + timedelta(days=value)).isoformat()
        for name, value in fields.items()
        if type(value) is int and is_time_column(snake_case(name)) and value in _LIKELY_EPOCH_DAYS
    }


def _cells_to_type(row: Row) -> Row:
    """What a message has under `values` is kept as given, so it is left out."""
    return _with_values_lifted(row) if _given_values(row) is None else _without_values(row)


def _with_values_lifted(row: Row) -> Row:
    """A message of the records topic keeps its columns under `values`."""
    inner = row.values.get("values")
    if not isinstance(inner, dict):
        return row
    return replace(row, values={**inner, **_without_values(row).values})


def _without_values(row: Row) -> Row:
    outer = {
        name: value
        for name, value in row.values.items()
        if name not in ("values", "kind", "tenant", "deleted") and value is not None
    }
    return replace(row, values=outer)
