"""The faults, and their order. Each begins on entering its context, and is over on leaving it."""

import json
import os
import random
import signal
import time
from contextlib import contextmanager
from itertools import product

from deskhand.store.stored_events import unpack_conversation
from tests.support.proxy import PostgresProxy

# Less than the five minutes after which a stage takes lost events from Postgres anyway.
_PATIENCE = 240
_STAGES = ("interpret", "assemble", "decide", "verify", "deliver")
_STORING = ("read", "worked", "written")
_PUBLISHING = ("published", "noted", "acknowledged")
_SENDING = ("outbox read", "thread claimed", "thread sent", "mail claimed", "mail sent")
_STILL_IN_HAND = """
    select exists (
        select from deskhand.events
        where (id = %(id)s and seq in (select seq from deskhand.pending_events))
            or (cause = %(id)s and seq in (select seq from deskhand.unsent_events))
    ) or exists (select from deskhand.dispatches where mark = %(id)s and state = 'waiting'), (
        select deskhand.stored_state(conversations)
        from deskhand.calls join deskhand.conversations using (tenant, thread_id)
        where action_id = %(id)s limit 1)
"""


@contextmanager
def kill(cluster, point):
    _arm(cluster, point, signal.SIGKILL)
    yield
    _reached(cluster, point)


@contextmanager
def freeze(cluster, point, *meanwhile):
    """The worker wakes only when another has finished what it had in hand."""
    _arm(cluster, point, signal.SIGSTOP)
    yield
    frozen = _reached(cluster, point)
    for fault in meanwhile:
        with fault(cluster):
            pass
    id, failure = frozen["in_hand"], f"nobody took over from the worker frozen at {point!r}"
    _feed_until(cluster, lambda: _is_finished(cluster, id), failure)
    os.kill(frozen["pid"], signal.SIGCONT)


def _is_finished(cluster, id):
    match cluster.ask(_STILL_IN_HAND, id=id):
        case (False, state):
            return state is None or id not in unpack_conversation(state).cleared
    return False


@contextmanager
def crash_database(cluster):
    cluster.postgres.crash()
    yield
    cluster.postgres.start()


@contextmanager
def silence_database(cluster):
    """Every open connection stays open and carries nothing more, as behind a failed firewall."""
    proxy = cluster.exit_stack.enter_context(PostgresProxy(cluster.url, cluster.proxy_port))
    with end_sessions(cluster):
        _follow_a_ticket(cluster, "the workers did not connect again")
    proxy.go_silent()
    yield
    proxy.stop_listening()
    _follow_a_ticket(cluster, "the workers did not get over the silence")


def _follow_a_ticket(cluster, failure):
    cluster.write(messages := cluster.traffic.one("order"))
    query = "select from deskhand.queue where thread_id like %(id)s and team is not null"
    id = f"%{messages[0].thread}"
    _feed_until(cluster, lambda: cluster.ask(query, id=id) is not None, failure)


@contextmanager
def end_sessions(cluster):
    """A frozen worker then looks dead to Postgres, though it will wake."""
    cluster.ask(
        "select count(pg_terminate_backend(pid)) from pg_stat_activity "
        "where application_name like 'deskhand-%%'"
    )
    yield


@contextmanager
def crash_broker(cluster, seconds):
    cluster.topic.close()
    cluster.kafka.crash()
    back_at = time.monotonic() + seconds
    yield
    time.sleep(max(back_at - time.monotonic(), 0))
    cluster.kafka.start()
    cluster.write([])


@contextmanager
def hang_source(cluster):
    cluster.outside.source_was_missed.clear()
    cluster.outside.source_answers.clear()
    cluster.write(cluster.traffic.one("refund"))
    yield
    _feed_until(cluster, cluster.outside.source_was_missed.is_set, "nobody asked the source")
    cluster.outside.source_answers.set()


@contextmanager
def raising_ticket(cluster):
    cluster.write(cluster.traffic.one("raising"))
    yield


@contextmanager
def deadly_ticket(cluster):
    cluster.write(messages := cluster.traffic.one("deadly"))
    yield
    query = "select from deskhand.events where topic = 'dead-letters' and thread_id like %(id)s"
    id, failure = f"%{messages[0].thread}", "the deadly ticket was not set aside"
    _feed_until(cluster, lambda: cluster.ask(query, id=id) is not None, failure)


def _arm(cluster, point, number):
    (cluster.failpoints / f"{point}.reached").unlink(missing_ok=True)
    (draft := cluster.failpoints / "draft").write_text(str(number.value))
    draft.rename(cluster.failpoints / point)


def _reached(cluster, point):
    """A fault that never struck would prove nothing."""
    note = cluster.failpoints / f"{point}.reached"
    _feed_until(cluster, note.exists, f"no worker reached {point!r}")
    return json.loads(note.read_text())


def _feed_until(cluster, condition, failure):
    """It gives up sooner if replies have stopped as well."""
    start = replied_at = fed_at = time.monotonic()
    replies = len(cluster.outside.inbox)
    while not condition():
        time.sleep(0.1)
        now = time.monotonic()
        if len(cluster.outside.inbox) > replies:
            replies, replied_at = len(cluster.outside.inbox), now
        assert now < min(replied_at + _PATIENCE, start + 4 * _PATIENCE), failure
        if now - fed_at > 2:
            cluster.feed(1)
            fed_at = now


def long_schedule(runner, seed):
    """Rounds of one fault each: every point of every stage, and the rest twice."""
    is_kafka = runner == "kafka"
    steps = _STORING + _PUBLISHING if is_kafka else _STORING
    points = [f"{stage} {step}" for stage, step in product(_STAGES, steps)]
    points += [*(f"timer {step}" for step in _STORING), "intake written", *_SENDING]
    points += [*(f"review {step}" for step in _STORING), "call claimed", "call made"]
    frozen = ["interpret worked", "verify worked", "timer worked", "outbox read", "mail claimed"]
    frozen += ["review worked", "call claimed"]
    faults = [
        *((kill, each) for each in points),
        *((freeze, each) for each in frozen),
        (freeze, "thread claimed", crash_database),
        (freeze, "thread claimed", end_sessions),
        (deadly_ticket,),
        *[(crash_database,), (silence_database,), (hang_source,)] * 2,
    ]
    if is_kafka:
        faults.append((kill, "inbox read"))
        # The longer outage outlasts the producers' time limits.
        faults += [(freeze, "decide written"), (crash_broker, 0), (crash_broker, 40)]
    random.Random(seed).shuffle(faults)
    return [[each] for each in faults]


def short_schedule(runner, seed):
    """Each step in one stage only, and several faults to a round, so that the waits overlap."""
    chance, is_kafka = random.Random(seed), runner == "kafka"
    steps = _STORING + _PUBLISHING if is_kafka else _STORING
    points = [f"{chance.choice(_STAGES)} {step}" for step in steps]
    points += ["thread claimed", "thread sent", "mail sent", "review worked", "call made"]
    points += ["inbox read"] if is_kafka else []
    chance.shuffle(points)
    rounds = [[(kill, each) for each in points[n : n + 3]] for n in range(0, len(points), 3)]
    rounds += [[(freeze, f"{chance.choice(_STAGES)} worked"), (hang_source,), (raising_ticket,)]]
    rounds += [[(crash_broker, 0), (crash_database,)] if is_kafka else [(crash_database,)]]
    rounds += [[(silence_database,)]]
    chance.shuffle(rounds)
    return rounds
