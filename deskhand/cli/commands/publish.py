"""deskhand publish"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from deskhand.app.bootstrap import open_app
from deskhand.app.settings import read_environment
from deskhand.cli import options
from deskhand.cli.output import Problems, counted, show
from deskhand.cli.ticket_files import ticket_events
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import TICKETS
from deskhand.domain.util.batching import batched
from deskhand.domain.util.clock import system_clock
from deskhand.handlers.intake.events import dead_letter, unreadable_event
from deskhand.handlers.intake.skipped_rows import Skipped


def publish(
    file: options.FileArgument,
    tenant: options.TenantName = DEFAULT_TENANT,
    column: options.ColumnsOption = None,
    encoding: options.Encoding = None,
    day_first: options.DayFirst = None,
) -> None:
    """Put a file's tickets on the tickets topic. Publishing one again does nothing."""
    problems, read_options = Problems(), options.read_options(tenant, column, encoding, day_first)
    count = 0
    with _sender() as send:
        for batch in batched(ticket_events(file, read_options, system_clock), 500):
            tickets = list(problems.report_skipped(batch))
            bad = [each for each in batch if isinstance(each, Skipped) and not each.harmless]
            send([*tickets, *(_dead_letter(each, tenant) for each in bad)])
            count += len(tickets)
    letters = f", and {counted(problems.faults, 'dead letter')}" if problems.faults else ""
    show(f"Published {counted(count, 'ticket')}{letters}.")
    problems.finish()


@contextmanager
def _sender() -> Iterator[Callable[[Sequence[AnyEvent]], object]]:
    environment = read_environment()
    if broker := environment.broker:
        broker.ensure_topics()
        with broker.producer() as producer:
            yield producer.send
    else:
        with open_app(environment) as app:
            yield app.publisher.add


def _dead_letter(skipped: Skipped, tenant: str) -> AnyEvent:
    letter = dead_letter(TICKETS, "publish", skipped.reason, skipped.place, skipped.original)
    return unreadable_event(letter, system_clock(), tenant)
