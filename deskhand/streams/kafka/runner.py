"""The Kafka runner: a Faust agent for each stage, each in a consumer group of its own.

Faust acknowledges an event even when its handler fails, and forgets a failed send. So the agent
only fills a queue, and the order of work is ours. Records go from that queue to the inbox in
Postgres, and only then are acknowledged. For each batch from the inbox, the scheduler then:

1. stores the inputs' ids, the state change and the outputs in one transaction;
2. publishes the outputs and waits for the broker to confirm each;
3. notes in Postgres that they were sent;
4. removes the inputs from the inbox.

A crash before 1 repeats the work. A crash after it finds the inputs handled, and publishes what
was not noted as sent, under the same ids.
"""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

import faust
from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_fixed

from deskhand.domain.errors import DeskhandError
from deskhand.domain.events import AnyEvent
from deskhand.domain.topics import TOPICS, read_by
from deskhand.store.backlog import Partition
from deskhand.store.rate_limits import RateLimiter
from deskhand.streams.kafka.backlog import KafkaBacklog
from deskhand.streams.kafka.broker import WIRE_HEADERS, Broker, wire_key, wire_value
from deskhand.streams.kafka.consumer import StageConsumer
from deskhand.streams.kafka.faust_credentials import faust_credentials
from deskhand.streams.kafka.faust_patches import apply_patches
from deskhand.streams.kafka.intake import Intake
from deskhand.streams.kafka.messages import KafkaMessage
from deskhand.streams.pipeline import reason_for
from deskhand.streams.processor import BATCH_SIZE
from deskhand.streams.retry import StoppedError, retry_while_unavailable
from deskhand.streams.scheduler import Scheduler

# A record that comes again is only found in the inbox or the log, so commits can be rare.
COMMIT_SECONDS = 5
_POLL_SECONDS = 1
_ERASURE_POLL_SECONDS = 0.1
# They stay in memory. Past this many, every tenant waits for the erasure.
_MAX_UNACKNOWLEDGED = 10_000
_RELAY_SECONDS = 10
_STOP_SECONDS = 10
_SESSION_SECONDS = 10
_RELAY_AFTER = timedelta(seconds=45)

_Result = TypeVar("_Result")

ConsumerFactory = Callable[[str], StageConsumer]
"""Gives a stage its consumer, which changes with the workspace."""

log = logging.getLogger(__name__)


class StageAgent:
    """Must be made inside the running loop, to which Faust binds its app."""

    def __init__(
        self, stage: str, broker: Broker, consumer: ConsumerFactory, stop: threading.Event
    ) -> None:
        self._stage, self._broker, self._consumer, self._stop = stage, broker, consumer, stop
        self._event_store = consumer(stage).processor.event_store
        self._topics = {broker.name_of(each): each for each in read_by(stage) if not each.timer}
        self._queue: asyncio.Queue[Any] = asyncio.Queue(BATCH_SIZE * 2)
        self._loop = asyncio.get_running_loop()
        self._is_storing = self._is_closed = False
        self.app = _build_app(broker, stage)
        source = self.app.topic(*self._topics, key_serializer="raw", value_serializer="raw")
        self.app.agent(source, name=stage)(self._enqueue)
        apply_patches(self.app.consumer)

    async def start(self) -> None:
        try:
            await self.app.start()
        except KafkaError as error:
            raise self._broker.unreachable(error) from error

    async def _enqueue(self, stream: Any) -> None:
        async for event in stream.noack().events():
            await self._queue.put(event)

    async def work(self, on_stored: Callable[[], None]) -> None:
        """Records are stored out of order, but each is acknowledged only after all before it."""
        intake = Intake(self._stage, lambda: self._consumer(self._stage))
        taken: deque[tuple[KafkaMessage, Any]] = deque()

        def take(event: Any) -> None:
            intake.add(message := self._message(event.message))
            taken.append((message, event))

        while True:
            if not taken:
                take(await self._queue.get())
            elif not intake.ready:
                await asyncio.sleep(_ERASURE_POLL_SECONDS)
            for _ in range(min(self._queue.qsize(), intake.room, _MAX_UNACKNOWLEDGED - len(taken))):
                take(self._queue.get_nowait())
            self._is_storing = True
            await self._publish(await self._in_thread(intake.store_some))
            self._is_storing = False
            on_stored()
            waiting = {each.place for each in intake.waiting}
            while taken and taken[0][0].place not in waiting:
                taken.popleft()[1].ack()

    async def show_alive(self) -> None:
        """For `ingest`, which the scheduler does not run. The health probe sees this call."""
        while True:
            if not self._is_storing:
                self._consumer(self._stage)
            await asyncio.sleep(_RELAY_SECONDS)

    async def relay(self) -> None:
        """Publishes outputs that were stored by a worker which then died."""
        while True:
            await self._publish(await self._in_thread(self._event_store.unsent, _RELAY_AFTER, 500))
            await asyncio.sleep(_RELAY_SECONDS)

    def owned(self) -> list[Partition]:
        assigned = self.app.consumer.assignment()
        return [(self._topics[name].name, n) for name, n in assigned if name in self._topics]

    def partition_count(self, topic: str) -> int | None:
        count: int | None = self.app.consumer.topic_partitions(self._broker.name_of(TOPICS[topic]))
        return count

    def send(self, events: Sequence[AnyEvent]) -> None:
        """For the scheduler's threads. Returns once the broker has confirmed each event."""
        sending = asyncio.run_coroutine_threadsafe(self._send_all(events), self._loop)
        while not self._is_closed:
            if wait([sending], _POLL_SECONDS).done:
                return sending.result()
        sending.cancel()
        raise StoppedError

    async def close(self) -> None:
        self._is_closed = True
        await self.app.stop()

    async def _publish(self, events: Sequence[AnyEvent]) -> None:
        if events:
            await self._send_all(events)
            await self._in_thread(self._event_store.mark_sent, events)

    async def _send_all(self, events: Sequence[AnyEvent]) -> None:
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type((KafkaError, ProducerSendError)),
            wait=wait_fixed(1),
            before_sleep=self._warn_of_retry,
        ):
            with attempt:
                await asyncio.gather(*[await self._send(event) for event in events])

    def _warn_of_retry(self, state: RetryCallState) -> None:
        if error := state.outcome and state.outcome.exception():
            log.warning("%s Trying again.", self._broker.unreachable(error))

    async def _send(self, event: AnyEvent) -> Any:
        name, producer = self._broker.name_of(event.topic), self.app.producer
        key, value = wire_key(event), wire_value(event)
        return await producer.send(name, key, value, None, None, list(WIRE_HEADERS))

    async def _in_thread(self, work: Callable[..., _Result], *arguments: Any) -> _Result:
        return await asyncio.to_thread(
            retry_while_unavailable, lambda: work(*arguments), self._stop
        )

    def _message(self, record: Any) -> KafkaMessage:
        topic = self._topics[record.topic]
        place = record.partition, record.offset, record.timestamp
        return KafkaMessage(topic, *place, record.value, record.key, record.headers or ())


def _build_app(broker: Broker, stage: str) -> Any:
    return faust.App(
        f"{broker.prefix}{stage}",
        broker=[f"kafka://{server}" for server in broker.servers],
        broker_credentials=faust_credentials(broker.security),
        store="memory://",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        consumer_auto_offset_reset="earliest",
        broker_session_timeout=_SESSION_SECONDS,
        broker_heartbeat_interval=_SESSION_SECONDS / 3,
        broker_commit_interval=COMMIT_SECONDS,
        producer_request_timeout=30,
        # A broker that is starting lists no partitions, and the default believes it for 5 minutes.
        consumer_metadata_max_age_ms=15_000,
        # A rebalance waits for every event that was taken, so take few.
        stream_buffer_maxsize=BATCH_SIZE * 2,
        broker_max_poll_records=BATCH_SIZE * 2,
        stream_recovery_delay=0,
    )


async def run_agents(
    stages: Sequence[str],
    broker: Broker,
    rates: RateLimiter,
    consumer: ConsumerFactory,
    stop: threading.Event,
    started: Callable[[], None],
) -> None:
    """Runs until `stop`. On any failure it ends, and another worker takes over what is left."""
    by_stage = {stage: StageAgent(stage, broker, consumer, stop) for stage in stages}
    agents, ingest = list(by_stage.values()), by_stage.pop("ingest", None)
    backlog = KafkaBacklog(consumer(stages[0]).inbox, by_stage)
    scheduler = Scheduler([*by_stage], backlog, rates, lambda each: consumer(each).processor, stop)
    tasks: list[asyncio.Future[None]] = [
        asyncio.create_task(agent.work(scheduler.wake)) for agent in agents
    ]
    scheduling: list[asyncio.Future[None]] = []
    thread = ThreadPoolExecutor(1, thread_name_prefix="scheduler")
    try:
        await asyncio.gather(*(agent.start() for agent in agents))
        tasks.append(asyncio.create_task(agents[0].relay()))
        if ingest:
            tasks.append(asyncio.create_task(ingest.show_alive()))
        if by_stage:
            scheduling.append(asyncio.wrap_future(thread.submit(scheduler.run, _POLL_SECONDS)))
        started()
        await _until_stopped(agents, [*tasks, *scheduling], stop)
    finally:
        stop.set()
        scheduler.wake()
        if scheduling:
            # The batches in hand still need the producers.
            await asyncio.wait(scheduling, timeout=_STOP_SECONDS)
        with suppress(TimeoutError):
            stopping = asyncio.gather(*(each.close() for each in agents), return_exceptions=True)
            await asyncio.wait_for(stopping, _STOP_SECONDS)
        for task in tasks:
            task.cancel()
        with suppress(StoppedError):
            await asyncio.gather(*scheduling)


async def _until_stopped(
    agents: Sequence[StageAgent], tasks: Sequence[asyncio.Future[None]], stop: threading.Event
) -> None:
    while not stop.is_set():
        done, _ = await asyncio.wait(
            tasks, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
        with suppress(StoppedError):
            for task in done:
                task.result()
        for app in (agent.app for agent in agents if agent.app.crashed):
            error = app.crash_reason
            why = reason_for(error) if getattr(error, "__traceback__", None) else repr(error)
            raise DeskhandError(
                f"The Kafka consumer {app.conf.id} stopped ({why}). "
                "Nothing was lost; start the worker again."
            )
