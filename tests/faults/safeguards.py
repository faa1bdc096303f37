"""Takes a safeguard out of a worker, to show that the checker would notice."""

from unittest.mock import patch

from deskhand.connectors.sync import sending
from deskhand.handlers.verify import stage as verify
from deskhand.store.controls import PostgresControls
from deskhand.streams import pipeline
from deskhand.streams.kafka import faust_patches
from deskhand.streams.kafka.runner import StageAgent


def _replace(owner, name, replacement):
    """Unlike an assignment, this fails if the function has been renamed."""
    patch.object(owner, name, replacement).start()


def _doubt():
    """A reply that may have gone is simply sent again."""
    _replace(sending._Attempt, "_check_safe_to_repeat", lambda *_: None)


def _checks():
    _replace(verify, "check_with_announcement", lambda *_: [])


def _waves():
    """A conversation's events in one batch are taken last first."""
    in_waves = pipeline.by_conversation_turn
    _replace(pipeline, "by_conversation_turn", lambda events: in_waves(events)[::-1])


def _setting_aside():
    """A ticket that makes its stage fail is dropped."""
    _replace(pipeline.Pipeline, "_dead_letter", lambda *_: [])


def _restore_hold():
    """A restored database is taken to know all that has been sent."""
    _replace(PostgresControls, "last_restore", lambda _: None)


def _late_acknowledgement():
    """Events are acknowledged as they are read, which is what Faust does by itself."""

    async def _enqueue(agent, stream):
        async for event in stream.events():
            await agent._queue.put(event)

    _replace(StageAgent, "_enqueue", _enqueue)


def _read_committed():
    _replace(faust_patches, "_skip_aborted_records", lambda _: None)


REMOVALS = {
    "doubt": _doubt,
    "checks": _checks,
    "waves": _waves,
    "setting-aside": _setting_aside,
    "restore-hold": _restore_hold,
    "late-acknowledgement": _late_acknowledgement,
    "read-committed": _read_committed,
}
