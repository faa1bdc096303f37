"""The Kafka runner's speed against the embedded one's, and its delay at half load."""

import json
import random
import statistics
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from kafka import TopicPartition
from rig import LONG, SHORT, Rig, Worker

from deploy.kafka.local_broker import local_broker
from deskhand.domain.tickets import Ticket
from deskhand.domain.topics import BLOCKED, REVIEW, VERIFIED
from deskhand.streams.kafka.broker import Broker

_LOADS = {"TechQA": (LONG, 750), "BANKING77": (SHORT, 1_500)}
_STEADY_SECONDS = 30


def against_embedded(rig: Rig) -> None:
    """The broker shares the machine, so its work counts against Kafka."""
    with rig.copy() as app, rig.worker(app) as worker:
        embedded = {title: _rate(rig, worker, *load) for title, load in _LOADS.items()}
    with (
        tempfile.TemporaryDirectory() as folder,
        local_broker(Path(folder)) as address,
        rig.copy(address) as app,
        rig.worker(app) as worker,
    ):
        assert app.broker
        for title, (name, count) in _LOADS.items():
            rate = _rate(rig, worker, name, count)
            tickets = rig.tickets(name, round(_STEADY_SECONDS * rate / 2))
            cuts = statistics.quantiles(_delays(worker, app.broker, tickets, rate / 2), n=20)
            print(
                f"{title} on Kafka: {rate:.1f}/s, {rate / embedded[title]:.0%} of embedded."
                f" At half load, p50 {cuts[9]:.2f} s and p95 {cuts[18]:.2f} s.",
                flush=True,
            )
        print(f"That worker peaked at {worker.megabytes('VmHWM'):.0f} MB.")


def _rate(rig: Rig, worker: Worker, name: str, count: int) -> float:
    return count / worker.seconds_for(rig.tickets(name, count))


def _delays(worker: Worker, broker: Broker, tickets: Sequence[Ticket], rate: float) -> list[float]:
    """From when each ticket was due to be sent until its last verdict has been read from Kafka."""
    due: dict[str, float] = {}
    read: dict[str, float] = {}
    sender = threading.Thread(target=_send_at_random, args=(worker, tickets, rate, due))
    with broker.reader() as reader:
        names = [broker.name_of(topic) for topic in (VERIFIED, REVIEW, BLOCKED)]
        reader.assign([TopicPartition(each, n) for each in names for n in range(broker.partitions)])
        for partition, end in reader.end_offsets(list(reader.assignment())).items():
            reader.seek(partition, end)
        sender.start()
        while (polled := reader.poll(timeout_ms=1_000)) or not read.keys() >= {
            t.id for t in tickets
        }:
            for record in (each for batch in polled.values() for each in batch):
                read[json.loads(record.value)["subject"]] = time.perf_counter()
    sender.join()
    return [read[id] - due[id] for id in due]


def _send_at_random(
    worker: Worker, tickets: Sequence[Ticket], rate: float, due: dict[str, float]
) -> None:
    """Poisson arrivals. A slow send does not put off the next, which would hide a delay."""
    rng, moment, ready = random.Random(0), time.perf_counter(), list[Ticket]()
    for ticket in tickets:
        due[ticket.id] = moment = moment + rng.expovariate(rate)
        if moment > time.perf_counter():
            worker.send(worker.events_for(ready))
            ready = []
            time.sleep(max(moment - time.perf_counter(), 0))
        ready.append(ticket)
    worker.send(worker.events_for(ready))
