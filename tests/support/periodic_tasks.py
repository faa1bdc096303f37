"""Runs the connections' periodic tasks in the test's own thread."""

from deskhand.connectors.sync.mirroring import mirror_next
from deskhand.connectors.sync.receiving import catch_up
from deskhand.connectors.sync.sending import fill_outbox, send_next


def turn(app):
    """Runs each task once, and returns whether any had work."""
    done = False
    for connection in app.connections.by_name.values():
        catch_up(connection)
        fill_outbox(connection)
        done |= mirror_next(connection) or send_next(connection, app.workspace.settings.address)
    return done
