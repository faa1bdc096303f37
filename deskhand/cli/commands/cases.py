"""deskhand cases"""

import typer

from deskhand.app.bootstrap import open_app
from deskhand.cli import options
from deskhand.cli.output import show, show_table
from deskhand.domain.base import DEFAULT_TENANT, storable
from deskhand.domain.errors import InputError
from deskhand.replay.reconstruction import is_reviewed
from deskhand.replay.regression_cases import RegressionCases
from deskhand.store.auth.audit import COMMAND_LINE

commands = typer.Typer(no_args_is_help=True, help="Keep reviewed tickets as regression cases.")


@commands.command()
def add(ticket: options.TicketId, tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """Keep a reviewed ticket, for `deskhand replay --cases` to test changes against."""
    with open_app() as app:
        if not (events := app.stores.history.thread_of(tenant, storable(ticket))):
            raise InputError(f"The tenant {tenant} has no live ticket {ticket}.")
        if not is_reviewed(events):
            raise InputError(
                f"Nobody has reviewed {ticket}, so there is nothing to test a change against. "
                "Approve, reject or correct one of its actions first."
            )
        RegressionCases(app.database, tenant).add(events[0].subject, COMMAND_LINE)
    show(f"{events[0].subject} is a regression case.")


@commands.command()
def remove(ticket: options.TicketId, tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """Remove a regression case. The ticket itself stays."""
    ticket = storable(ticket)
    with open_app() as app:
        events = app.stores.history.thread_of(tenant, ticket)
        thread = events[0].subject if events else ticket
        if not RegressionCases(app.database, tenant).remove(thread, COMMAND_LINE):
            raise InputError(f"{ticket} is not a regression case. See `deskhand cases list`.")
    show(f"{thread} is no longer a regression case.")


@commands.command("list")
def list_cases(tenant: options.TenantName = DEFAULT_TENANT) -> None:
    """List the regression cases."""
    with open_app() as app:
        kept = RegressionCases(app.database, tenant).all()
    rows = ((e.thread_id, e.title, e.added_by, f"{e.added_at:%Y-%m-%d}") for e in kept)
    show_table(["Ticket", "Title", "Added by", "On"], rows)
