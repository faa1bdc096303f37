"""Runs the connections' chores in the test's own thread."""

from deskhand.connectors.sync.mirroring import mirror_one
from deskhand.connectors.sync.receiving import catch_up
from deskhand.connectors.sync.sending import dispatch_one, plan


def turn(app):
    """All that is due. Says whether anything was."""
    done = False
    for line in app.connections.lines.values():
        catch_up(line)
        plan(line)
        done |= mirror_one(line) or dispatch_one(line, app.workspace.settings.address)
    return done
