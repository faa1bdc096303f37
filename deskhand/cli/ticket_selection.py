"""Selects past tickets for `eval`, `record` and `replay`."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Annotated

import typer

from deskhand.app.database import open_database
from deskhand.app.settings import Environment
from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.domain.util.clock import system_clock
from deskhand.domain.util.durations import parse_duration
from deskhand.handlers.intake.dates import as_instant, parse_moment
from deskhand.replay.archive import Archive, PostgresArchive
from deskhand.replay.case import Case, CaseSelection, SkippedCase
from deskhand.replay.kafka_range import read_offsets, tickets_in
from deskhand.replay.recording import open_recording
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore
from deskhand.workspace.loader import load_workspace

_PANEL = "Which tickets"
_TIME = "A date, a time in UTC unless it has a zone, or an age such as 7d."

Since = Annotated[str | None, typer.Option(help=_TIME, rich_help_panel=_PANEL)]
Until = Annotated[
    str | None, typer.Option(help="Like --since, and exclusive.", rich_help_panel=_PANEL)
]
Intents = Annotated[
    list[str] | None,
    typer.Option("--intent", help="Predicted or corrected. Repeatable.", rich_help_panel=_PANEL),
]
Tickets = Annotated[
    list[str] | None,
    typer.Option(
        "--ticket", help="A ticket's or a thread's id. Repeatable.", rich_help_panel=_PANEL
    ),
]
OnlyCases = Annotated[
    bool, typer.Option("--cases", help="Only the regression cases.", rich_help_panel=_PANEL)
]
FromKafka = Annotated[
    bool,
    typer.Option("--kafka", help="Select by the Kafka tickets topic.", rich_help_panel=_PANEL),
]
OffsetsOption = Annotated[
    list[str] | None,
    typer.Option(metavar="PARTITION:FIRST-LAST", help="Implies --kafka.", rich_help_panel=_PANEL),
]


def selection_of(
    tenant: str,
    since: str | None,
    until: str | None,
    intents: list[str] | None = None,
    tickets: list[str] | None = None,
    only_cases: bool = False,
) -> CaseSelection:
    times = _parse_time("--since", since), _parse_time("--until", until)
    return CaseSelection(tenant, *times, intents or (), tuple(storable(tickets or [])), only_cases)


def _parse_time(option: str, given: str | None) -> datetime | None:
    if given is None:
        return None
    with suppress(ValueError):
        return system_clock() - parse_duration(given)
    try:
        return as_instant(parse_moment(given, None))
    except ValueError:
        raise InputError(
            f"{option} {given}: write it like 2026-01-31, 2026-01-31T14:30+01:00 or 7d."
        ) from None


@dataclass
class TicketSource:
    """Reads past tickets from a recording or the database, which it opens read-only if needed."""

    environment: Environment
    tenant: str
    exit_stack: ExitStack

    @cached_property
    def database(self) -> Database:
        return self.exit_stack.enter_context(open_database(self.environment, read_only=True))

    @cached_property
    def live(self) -> PostgresArchive:
        settings = load_workspace(self.environment.workspace.resolve()).settings
        logs_from = system_clock() - settings.context.log_retention
        return PostgresArchive(self.database, self.tenant, logs_from)

    def select(
        self,
        selection: CaseSelection,
        recording: Path | None = None,
        from_kafka: bool = False,
        offsets: list[str] | None = None,
    ) -> tuple[Archive, Iterator[Case | SkippedCase]]:
        from_kafka = from_kafka or bool(offsets)
        if sum([recording is not None, from_kafka, selection.kept]) > 1:
            raise InputError("Choose one of a recording, --kafka and --cases.")
        if recording:
            archive = self.exit_stack.enter_context(open_recording(recording))
            if self.tenant not in (DEFAULT_TENANT, archive.tenant):
                raise InputError(
                    f"{recording} is of the tenant {archive.tenant}, not {self.tenant}."
                )
            self.tenant = archive.tenant
            return archive, archive.cases(selection)
        if not from_kafka:
            return self.live, self.live.cases(selection)
        if (broker := self.environment.broker) is None:
            raise InputError("--kafka needs DESKHAND_KAFKA, the address of the broker.")
        known, ranges = EventStore(self.database).known_tenants, read_offsets(offsets or ())
        tickets = tickets_in(broker, known, selection.since, selection.until, ranges)
        return self.live, self.live.cases_among(tickets, selection)


def no_match_error() -> InputError:
    return InputError(
        "No ticket matches. Only those that `deskhand run` or `serve` has handled are recorded; "
        "check --tenant, --since and --until too."
    )
