"""Postgres's processor time for a ticket as the load rises, and for retention as the log grows.

python benchmarks/speed_postgres.py
"""

import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import timedelta
from pathlib import Path

from sample_shop import Shop, open_shop, processor_seconds

from deskhand.domain.tickets import Ticket
from deskhand.domain.util.batching import batched
from deskhand.domain.util.clock import system_clock
from deskhand.handlers.intake.events import ticket_event
from deskhand.privacy.erasure import Erasures
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore

_INSTANT_MODELS = [str(Path(__file__).resolve().with_name("instant_models.py"))]
_WARM_UP = 60
_RATES, _STEP_SECONDS, _SENDS_A_SECOND = (10, 20, 40, 80, 160, 320, 640, 1280, 2560), 12, 5
_WAITING = """
    select exists (select from pending_events where not starts_with(topic, 'timers.'))
"""
# A rate is passed when the workers need this much longer than the tickets took to come.
_BEHIND = 2

_EXPIRED, _KEPT = 1_200, (2_400, 96_000)
_COPIES = (
    """insert into events (tenant, id, topic, thread_id, body, packed, base, due_at)
    select tenant, id || '/' || n, topic, thread_id || '/' || n, body, packed, base,
        due_at - %(age)s
    from generate_series(%(first)s::integer, %(last)s) as n, events
    where strpos(thread_id, '/') = 0 order by n, seq""",
    """insert into conversations
    select tenant, thread_id || '/' || n, version, state, packed
    from generate_series(%(first)s::integer, %(last)s) as n, conversations
    where strpos(thread_id, '/') = 0""",
    """insert into queue (tenant, thread_id, title, customer, status, needs_person, priority,
        written_at, labels, words)
    select tenant, thread_id || '/' || n, title, customer, 'resolved', false, priority,
        written_at - %(age)s, labels, words
    from generate_series(%(first)s::integer, %(last)s) as n, queue
    where strpos(thread_id, '/') = 0""",
)


def ceiling() -> None:
    """A worker for each core. With no broker to share the work, each has its own database."""
    with open_shop() as original, ExitStack() as stack:
        shops = [original.copy(f"shop_{n}") for n in range(len(os.sched_getaffinity(0)))]
        stores = [EventStore(stack.enter_context(closing(Database(each.url)))) for each in shops]
        workers = [stack.enter_context(each.worker(_INSTANT_MODELS)) for each in shops]
        for shop, worker in zip(shops, workers, strict=True):
            shop.publish(_WARM_UP)
            shop.wait_until_idle(worker)

        def used() -> tuple[float, float]:
            return original.postgres_seconds(), sum(processor_seconds(w.pid) for w in workers)

        for rate in _RATES:
            count, before, start = rate * _STEP_SECONDS, used(), time.perf_counter()
            _send(original, stores, count)
            while any(each.query(_WAITING) == [(True,)] for each in shops):
                time.sleep(0.5)
            seconds = time.perf_counter() - start
            for shop, worker in zip(shops, workers, strict=True):
                shop.wait_until_idle(worker)
            postgres, own = (1000 * (b - a) / count for a, b in zip(before, used(), strict=True))
            print(
                f"Sent {rate}/s, handled {count / seconds:.0f}/s. A ticket takes {own:.1f} ms of a"
                f" worker and {postgres:.1f} ms of Postgres, or {1000 / postgres:.0f}/s a core.",
                flush=True,
            )
            if seconds > _BEHIND * _STEP_SECONDS:
                break


def _send(shop: Shop, stores: Sequence[EventStore], count: int) -> None:
    """Evenly over one step, to each store in turn."""
    tickets = [Ticket.model_validate(each) for each in shop.tickets(count)]
    size, start = count // (_STEP_SECONDS * _SENDS_A_SECOND), time.perf_counter()
    for turn, batch in enumerate(batched(tickets, size)):
        time.sleep(max(start + turn / _SENDS_A_SECOND - time.perf_counter(), 0))
        stores[turn % len(stores)].append([ticket_event(each, system_clock()) for each in batch])


def retention() -> None:
    """The same number of conversations expire from a small log and from a large one."""
    with open_shop() as shop:
        with shop.worker() as worker:
            shop.publish(_WARM_UP)
            shop.wait_until_idle(worker)
        # Autovacuum's time would count as retention's.
        shop.stop_autovacuum()
        copied, costs = 0, []
        for kept in _KEPT:
            for tickets, age in ((_EXPIRED, timedelta(days=2)), (kept, timedelta())):
                span = {"first": copied + 1, "last": (copied := copied + tickets // _WARM_UP)}
                for statement in _COPIES:
                    shop.query(statement, span | {"age": age})
            shop.query("vacuum analyze")
            shop.query("checkpoint")
            costs.append(_expire(shop))
    print(f"In the larger log, expiring costs {costs[1] / costs[0]:.2f}x as much.", flush=True)


def _expire(shop: Shop) -> float:
    """Returns Postgres's milliseconds for each conversation that expired."""
    [(events, threads)] = shop.query("select count(*), count(distinct thread_id) from events")
    with closing(Database(shop.url)) as database:
        readings = [shop.postgres_seconds()]
        for _ in range(2):
            Erasures(database).expire(system_clock() - timedelta(days=1))
            readings.append(shop.postgres_seconds())
    [(left,)] = shop.query("select count(distinct thread_id) from events")
    each = 1000 * (readings[1] - readings[0]) / (threads - left)
    print(
        f"{events:,} events: {threads - left:,} conversations expired at {each:.2f} ms each."
        f" A pass with none to expire took {1000 * (readings[2] - readings[1]):.0f} ms."
    )
    return float(each)


if __name__ == "__main__":
    ceiling()
    retention()
