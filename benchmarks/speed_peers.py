"""Deskhand's whole path against its peers' retrieval, in processor time and by the clock."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import peers
import psutil
from rig import LONG, SHORT, Rig

from deskhand.app.bootstrap import App
from deskhand.app.worker import PRELOAD_AFTER_SECONDS
from deskhand.domain.payloads import Context
from deskhand.inference.onnx.encoder import OnnxEncoder
from deskhand.ingestion.readers.labelled import Labelled

_TURNS, _SAMPLED = 7, 4
_DOCS = """
    select id, coalesce(info ->> 'title', ''), passages from documents
    where removed_at is null order by id
"""


class Cost(NamedTuple):
    """Milliseconds a question."""

    wall: float
    own: float
    """The processor time of the worker or the peer."""
    postgres: float

    @property
    def processor(self) -> float:
        return self.own + self.postgres

    def __str__(self) -> str:
        return (
            f"{self.processor:.1f} ms of processor time ({self.postgres:.1f} in Postgres),"
            f" {self.wall:.1f} ms by the clock"
        )


def against_peers(rig: Rig) -> None:
    """Deskhand and the fastest peer take turns, since a shared machine's speed drifts."""
    asked = rig.labelled(LONG)
    with rig.copy() as app:
        docs = _stored_docs(app)
        vectors = peers.embedded(docs, rig.folder)
        store = peers.haystack_store(docs, vectors, str(app.environment.database_url))
        haystack = peers.haystack_hybrid(store, reranks=False)
        own_turns, peers_turns = [], []
        for _ in range(_TURNS):
            own_turns.append(whole_path(rig, asked, "TechQA"))
            peers_turns.append(retrieval(app, haystack, asked))
            print(f"  The peer: {peers_turns[-1][0]}", flush=True)
        ours, firsts = _median(own_turns)
        print(f"Deskhand's median: {ours}; hit@1 {hit_at_1(asked, firsts)}")

        def compare(title: str, cost: Cost, theirs: list[str], step: int) -> None:
            sample = asked[::step]
            print(
                f"{title}: {cost}.\n  Deskhand is {cost.wall / ours.wall:.2f}x as fast by the"
                f" clock, and {cost.processor / ours.processor:.2f}x in processor time.\n"
                f"  hit@1 {hit_at_1(sample, theirs)}; Deskhand {hit_at_1(sample, firsts[::step])}",
                flush=True,
            )

        compare("Haystack on Postgres", *_median(peers_turns), 1)
        # Reranking takes a second a question, so that peer gets one question in every few.
        reranking = peers.haystack_hybrid(store, reranks=True)
        compare("With its reranker", *retrieval(app, reranking, asked[::_SAMPLED]), _SAMPLED)
    whole_path(rig, rig.labelled(SHORT), "BANKING77")


def _median(turns: Sequence[tuple[Cost, list[str]]]) -> tuple[Cost, list[str]]:
    return sorted(turns, key=lambda turn: turn[0].wall)[len(turns) // 2]


def _stored_docs(app: App) -> dict[str, str]:
    """The peers get each doc as Deskhand has read it."""
    with app.database.as_service() as connection:
        rows = connection.execute(_DOCS).fetchall()
    return {id: "\n".join([title, *(e["text"] for e in parts)]) for id, title, parts in rows}


def whole_path(rig: Rig, asked: Sequence[Labelled], title: str) -> tuple[Cost, list[str]]:
    """What a ticket costs, and each one's first doc."""
    tickets = [ticket for ticket, _ in asked]
    with rig.copy() as app, rig.worker(app) as worker:
        # Loading a model is no part of a ticket's cost, and the peer's loading is not timed either.
        time.sleep(PRELOAD_AFTER_SECONDS)
        cost = cost_of(lambda: worker.seconds_for(tickets), len(tickets), worker.process.pid, app)
        events = app.stores.history.read(["contexts"], from_start=True, follow=False)
        contexts: dict[str, Context] = {each.subject: each.data for each in events}
    alone = encoder_milliseconds([ticket.text for ticket in tickets])
    print(
        f"{title}: {cost}.\n  Encoding a ticket once takes {alone:.1f} ms of processor time."
        f" The worker started in {worker.start_seconds:.1f} s.",
        flush=True,
    )
    return cost, ["".join(contexts[each.id].findings[0].retrieved[:1]) for each in tickets]


def retrieval(app: App, peer: peers.Peer, asked: Sequence[Labelled]) -> tuple[Cost, list[str]]:
    """What a question costs, and each one's first doc."""
    peer("loads the models")
    firsts: list[str] = []
    answers = (peer(ticket.text) for ticket, _ in asked)
    return cost_of(lambda: firsts.extend(answers), len(asked), os.getpid(), app), firsts


def cost_of(work: Callable[[], object], questions: int, pid: int, app: App) -> Cost:
    """The rig's Postgres is on this machine and serves nothing else, so all its time is counted."""
    with app.database.as_service() as connection:
        [(backend,)] = connection.execute("select pg_backend_pid()").fetchall()
        postgres = psutil.Process(backend).parent()

    def seconds() -> tuple[float, float, float]:
        own = psutil.Process(pid).cpu_times()
        return time.perf_counter(), own.user + own.system, _seconds_with_children(postgres)

    before = seconds()
    work()
    spent = (end - start for start, end in zip(before, seconds(), strict=True))
    return Cost(*(1_000 * each / questions for each in spent))


def _seconds_with_children(parent: psutil.Process) -> float:
    """The parent is read last, since a child that has ended is counted there."""
    total = 0.0
    for process in (*parent.children(), parent):
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total


def encoder_milliseconds(texts: Sequence[str]) -> float:
    """Processor time a text, by the better of one text at a time and sorted batches."""
    encoder, seconds = OnnxEncoder(), []
    encoder.encode(["loads the model"])
    for encode in (encoder.encode, encoder.encode_many):
        start = time.process_time()
        encode(texts)
        seconds.append(time.process_time() - start)
    return 1_000 * min(seconds) / len(texts)


def hit_at_1(asked: Sequence[Labelled], firsts: Sequence[str]) -> str:
    pairs = zip(asked, firsts, strict=True)
    hits = [first in labels.docs for (_, labels), first in pairs if labels.docs]
    return f"{sum(hits) / len(hits):.3f} (n={len(hits)})"
