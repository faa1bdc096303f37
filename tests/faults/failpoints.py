"""Wraps a worker's functions, so that it can be killed or frozen at an exact point.

A point is armed by a file of its name that holds a signal. The first worker to reach it renames
the file, writes in it who it is and what it has in hand, and sends itself that signal.
"""

import json
import os
import signal
import threading
import time
from functools import wraps
from pathlib import Path

from faust.transport.consumer import Consumer

from deskhand.connectors.workflows import HttpWorkflows
from deskhand.handlers.assemble import Assembler
from deskhand.handlers.decide.stage import Decider
from deskhand.store.backlog import Inbox
from deskhand.store.event_store import EventStore, key_of
from deskhand.store.outbox import Outbox
from deskhand.streams.kafka.runner import COMMIT_SECONDS
from deskhand.streams.processor import Processor
from deskhand.streams.publisher import EventPublisher
from tests.faults.connector import OutsideConnector

# A process dies once. A second thread that took a point meanwhile would use it up without a death.
_one_at_a_time = threading.Lock()


def reach(point, in_hand=""):
    with _one_at_a_time:
        _strike_if_armed(point, in_hand)


def _file_of(point):
    return Path(os.environ["FAULTS_FOLDER"], point)


def _strike_if_armed(point, in_hand):
    armed = _file_of(point)
    try:
        taken = armed.rename(armed.with_name(f"{point}.taken"))
    except FileNotFoundError:
        return
    number = int(taken.read_text())
    taken.write_text(json.dumps({"pid": os.getpid(), "in_hand": in_hand}))
    taken.rename(armed.with_name(f"{point}.reached"))
    # Sent to the process, it might let this thread run on for a moment.
    signal.pthread_kill(threading.get_ident(), number)


def _reach_with(events, step):
    by_stage = {"timer" if each.topic.timer else each.topic.reader: each.id for each in events}
    for review in (each for each in events if each.topic.name == "reviews"):
        by_stage["review"] = review.id
    for stage, id in by_stage.items():
        reach(f"{stage} {step}", id)


def around(owner, name):
    """Replaces a method by a function that is given the original, and then the arguments."""

    def replace(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, wraps(original)(lambda *a, **k: wrapper(original, *a, **k)))

    return replace


def install():
    _in_the_stages()
    _in_the_connection()
    _in_calls()
    _in_bad_tickets()
    _on_kafka()


def _in_the_stages():
    @around(Processor, "process")
    def _(process, processor, stage, events):
        _reach_with(events, "read")
        return process(processor, stage, events)

    @around(EventStore, "commit")
    def _(commit, event_store, snapshot, inputs, *rest, **options):
        _reach_with(inputs, "worked")
        result = commit(event_store, snapshot, inputs, *rest, **options)
        _reach_with(inputs, "written")
        return result


def _on_kafka():
    @around(Inbox, "add")
    def _(add, inbox, events, partitions):
        """A record that only Kafka has is lost if its offset is committed during this wait."""
        keys = set(map(key_of, events))
        if _file_of("inbox read").exists() and keys - inbox._event_store.find(keys).keys():
            time.sleep(COMMIT_SECONDS + 2)
            reach("inbox read")
        add(inbox, events, partitions)

    @around(EventStore, "mark_sent")
    def _(mark_sent, event_store, events):
        stage = events[0].source.removeprefix("deskhand/")
        reach(f"{stage} published", events[0].causationid)
        mark_sent(event_store, events)
        reach(f"{stage} noted")

    @around(Consumer, "_commit_offsets")
    async def _(commit, consumer, *offsets, **options):
        if did_commit := await commit(consumer, *offsets, **options):
            reach(f"{consumer.app.conf.id.removeprefix('deskhand.')} acknowledged")
        return did_commit


def _in_the_connection():
    @around(EventPublisher, "publish")
    def _(publish, publisher, events):
        if events:
            reach("intake written")
        return publish(publisher, events)

    @around(Outbox, "begin")
    def _(begin, outbox, dispatch, until):
        reach("outbox read", dispatch.mark)
        return begin(outbox, dispatch, until)

    @around(OutsideConnector, "apply")
    def _(apply, connector, post, thread):
        way = "thread" if thread else "mail"
        reach(f"{way} claimed", post.mark)
        apply(connector, post, thread)
        reach(f"{way} sent", post.mark)


def _in_calls():
    @around(HttpWorkflows, "invoke")
    def _(invoke, workflows, invocation):
        reach("call claimed", invocation.action_id)
        result = invoke(workflows, invocation)
        reach("call made", invocation.action_id)
        return result


def _in_bad_tickets():
    @around(Decider, "__call__")
    def _(decide, decider, jobs, now):
        if any("raising" in job.event.subject for job in jobs):
            raise RuntimeError
        return decide(decider, jobs, now)

    @around(Assembler, "__call__")
    def _(assemble, assembler, jobs, now):
        if any("deadly" in job.event.subject for job in jobs):
            with _one_at_a_time:
                signal.raise_signal(signal.SIGKILL)
        return assemble(assembler, jobs, now)
