"""Runs the connections' chores in the test's own thread."""

from deskhand.connectors.sync.mirroring import mirror_next
from deskhand.connectors.sync.receiving import catch_up
from deskhand.connectors.sync.sending import fill_outbox, send_next


def turn(app):
    """All that is due. Says whether anything was."""
    done = False
    for line in app.connections.by_name.values():
        catch_up(line)
        fill_outbox(line)
        done |= mirror_next(line) or send_next(line, app.workspace.settings.address)
    return done
