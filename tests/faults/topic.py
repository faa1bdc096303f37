"""Writes to the tickets topic as another team's program would, in transactions or without."""

import queue
import random

from kafka import KafkaProducer


class TicketsTopic:
    def __init__(self, kafka, seed):
        self._kafka, self._random = kafka, random.Random(seed)
        self._waiting, self._producers = [], None
        self._reviews = queue.SimpleQueue()

    def write_reviews(self, keyed):
        """From any thread. They go with the next `write`."""
        for each in keyed:
            self._reviews.put(each)

    def write(self, messages):
        """While the broker is down they wait, in order."""
        self._waiting += messages
        if not self._kafka.is_up:
            return
        aborted = [each for each in self._waiting if each.kind == "aborted"]
        others = [each for each in self._waiting if each.kind != "aborted"]
        self._waiting = []
        plain, transactional = self._connected()
        while not self._reviews.empty():
            key, raw = self._reviews.get()
            plain.send("deskhand.reviews", raw, key.encode()).get(120)
        if self._random.random() < 0.5:
            _send(plain, others)
        else:
            _transact(transactional, others, transactional.commit_transaction)
        _transact(transactional, aborted, transactional.abort_transaction)

    def close(self):
        for producer in self._producers or ():
            producer.close()
        self._producers = None

    def _connected(self):
        if self._producers is None:
            self._producers = [
                KafkaProducer(bootstrap_servers=self._kafka.address, transactional_id=id)
                for id in (None, "faults")
            ]
            self._producers[1].init_transactions()
        return self._producers


def _transact(producer, messages, end):
    if messages:
        producer.begin_transaction()
        _send(producer, messages)
        end()


def _send(producer, messages):
    sent = [producer.send("deskhand.tickets", e.raw, e.thread.encode()) for e in messages]
    for future in sent:
        future.get(120)
