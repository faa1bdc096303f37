"""Time per ticket as the data grows, indexing speed, and a worker's memory over a long life."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import psycopg
from rig import LONG, SHORT, Rig, Worker

from deskhand.app.bootstrap import App
from deskhand.cli.commands.init import create_workspace
from deskhand.cli.doc_indexing import add_docs
from deskhand.domain.base import DEFAULT_TENANT
from deskhand.domain.ports import ResolvedTicket
from deskhand.domain.tickets import Customer, Ticket
from deskhand.domain.util.batching import batched
from deskhand.ingestion.readers.options import ReadOptions

_CUSTOMERS, _PAST_TICKETS, _TIMED, _TURNS = 10_000, 2_000, 488, 4
_LIFE, _READINGS = 100_000, 10
_INTENTS_PER_SEARCHED_ONE = 10

# Only distractors are copied, so that each question keeps one right doc.
_MORE_DOCS = """
    insert into documents (tenant, id, version, origin, audience, info, text, passages, views,
        vectors, indexed_with, added_in, index_entry, entry_format)
    select tenant, id || '/' || n, version, origin, audience,
        jsonb_set(info::jsonb, '{id}', to_jsonb(id || '/' || n))::json, text, passages, views,
        vectors, indexed_with, added_in, index_entry, entry_format
    from documents, generate_series(1, %(times)s * (select count(*) from documents)
        / (select count(*) from documents where strpos(origin, 'cloud-docs') > 0)) as n
    where strpos(origin, 'cloud-docs') > 0
"""
_CUSTOMER_RECORDS = """
    insert into records (tenant, kind, id, customer_id, email, version, body, updated_at)
    select 'default', 'customers', 'C-' || n, 'C-' || n, n || '@example.com', '1',
        json_build_object('kind', 'customers', 'id', 'C-' || n, 'customer_id', 'C-' || n,
            'values', json_build_object('email', n || '@example.com')), now()
    from generate_series(1, %(customers)s) as n
"""
_PAST_EVENTS = """
    insert into events (tenant, id, topic, thread_id, body, packed, base, quotations, due_at)
    select tenant, id || '/' || n, topic, thread_id || '/' || n, body, packed, base, quotations,
        due_at
    from events, generate_series(1, %(past)s / (select count(*) from conversations)) as n
"""
_PAST_CONVERSATIONS = """
    insert into conversations
    select tenant, thread_id || '/' || n, version, state, packed
    from conversations, generate_series(1, %(past)s / (select count(*) from conversations)) as n
"""
# The copies repeat their originals' ids, which whatever follows the log must not meet.
_SKIP_THE_COPIES = """
    update followers set (xact, seq) = (select xact, seq from events order by seq desc limit 1)
"""


def tenfold(rig: Rig) -> None:
    """The two workers take turns at the same tickets, since a shared machine's speed drifts."""
    with ExitStack() as stack:
        workers = {times: stack.enter_context(_grown(rig, times)) for times in (1, 10)}
        seconds = dict.fromkeys(workers, 0.0)
        for turn in batched(_from_customers(rig.tickets(LONG, _TIMED)), _TIMED // _TURNS):
            for times, worker in workers.items():
                seconds[times] += worker.seconds_for(turn)
        for times, worker in workers.items():
            [(docs,)] = worker.query("select count(*) from documents")
            print(
                f"{docs:,} docs, {_CUSTOMERS * times:,} customers and {_PAST_TICKETS * times:,}"
                f" past tickets: {1000 * seconds[times] / _TIMED:.0f} ms a ticket,"
                f" {worker.megabytes('VmHWM'):.0f} MB, started in {worker.start_seconds:.0f} s"
            )
    print(f"Ten times the data takes {seconds[10] / seconds[1]:.2f}x as long.", flush=True)


@contextmanager
def _grown(rig: Rig, times: int) -> Iterator[Worker]:
    with rig.copy() as app:
        # Its warm-up tickets are the history that gets copied.
        with rig.worker(app):
            pass
        _grow(app, times)
        # Postgres would otherwise tidy up after the bulk load while tickets are timed.
        with psycopg.connect(str(app.environment.database_url), autocommit=True) as connection:
            connection.execute("vacuum analyze")
        with rig.worker(app) as worker:
            yield worker


def _grow(app: App, times: int) -> None:
    sizes = {"times": times - 1, "customers": _CUSTOMERS * times, "past": _PAST_TICKETS * times}
    documents = app.resources.indexes.current(DEFAULT_TENANT).index.documents
    vectors = cycle(np.concatenate([each.vectors for each in documents]))
    past = [
        ResolvedTicket(f"P-{n}", f"C-{n}", "out_of_scope", "support", vector)
        for n, vector in zip(range(sizes["past"]), vectors, strict=False)
    ]
    app.stores.past_tickets.add(DEFAULT_TENANT, past)
    with app.database.as_service() as connection:
        for statement in (_MORE_DOCS, _CUSTOMER_RECORDS, _PAST_EVENTS, _PAST_CONVERSATIONS):
            connection.execute(statement, sizes)
        connection.execute(_SKIP_THE_COPIES)


def _from_customers(tickets: Sequence[Ticket]) -> list[Ticket]:
    return [
        each.model_copy(update={"customer": Customer(id=f"C-{n}", verified=True)})
        for n, each in enumerate(tickets, 1)
    ]


def indexing(rig: Rig) -> None:
    with rig.copy() as app:
        app.encoder.encode(["loads the model"])
        start = time.perf_counter()
        add_docs(app, [rig.data / "techqa/docs.jsonl"], ReadOptions(tenant="new"), "public")
        whole = time.perf_counter() - start
        documents = app.resources.indexes.current("new").index.documents
        start = time.perf_counter()
        app.encoder.encode_many([view.text for each in documents for view in each.views])
        share = (time.perf_counter() - start) / whole
    print(f"Indexing TechQA: {len(documents) / whole:.0f} docs/s, {share:.0%} of the encoder's.")


def memory_over_time(rig: Rig) -> None:
    """One ticket in fifty is long. Of the short ones, one in ten is searched for in the docs."""
    step, readings = _LIFE // _READINGS, []
    with _with_templates(rig) as own, own.copy() as app, own.worker(app) as worker:
        for reading in range(1, _READINGS + 1):
            tickets = [*rig.tickets(LONG, step // 50), *rig.tickets(SHORT, step - step // 50)]
            rate = step / worker.seconds_for(tickets)
            readings.append(worker.megabytes())
            print(f"After {reading * step:,}: {readings[-1]:.0f} MB, {rate:.0f}/s", flush=True)
        peak = worker.megabytes("VmHWM")
    print(f"Memory grew {readings[-1] / readings[0]:.2f}x, and peaked at {peak:.0f} MB.")


@contextmanager
def _with_templates(rig: Rig) -> Iterator[Rig]:
    intents = sorted({str(labels.intent) for _, labels in rig.labelled(SHORT)})
    del intents[::_INTENTS_PER_SEARCHED_ONE]
    with tempfile.TemporaryDirectory() as name:
        create_workspace(folder := Path(name), sample=False)
        (folder / "templates" / "noted.j2").write_text("Thank you for writing to us.")
        for intent in filter(str.isidentifier, intents):
            (folder / "playbooks" / f"{intent}.toml").write_text('template = "noted.j2"')
        yield replace(rig, folder=folder)
