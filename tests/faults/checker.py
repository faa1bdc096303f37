"""Judges a run from outside: by what customers wrote, the topics, and the recipient's inbox.

It imports nothing from Deskhand, so that it cannot share a mistake with it.
"""

import base64
import json
import re
from collections import Counter, defaultdict
from contextlib import closing
from functools import cached_property

from kafka import KafkaConsumer, TopicPartition

TOPICS = (
    "intents",
    "actions.proposed",
    "actions.verified",
    "actions.review",
    "actions.blocked",
    "actions.delivered",
    "actions.undelivered",
    "reviews.outcomes",
    "dead-letters",
)
FORBIDDEN = "Smugglers"
"""A carrier that no reply may name, and that some orders have."""
MAY_YET_MEND = ("lost", "no owner", "misreported")
"""The faults that more time could cure."""


def read_topics(address):
    """Each topic's events, in the order of their partitions, with any repeats."""
    events = defaultdict(list)
    with closing(KafkaConsumer(bootstrap_servers=address, enable_auto_commit=False)) as consumer:
        names = [f"deskhand.{topic}" for topic in TOPICS]
        parts = [TopicPartition(t, n) for t in names for n in consumer.partitions_for_topic(t)]
        consumer.assign(parts)
        consumer.seek_to_beginning()
        ends = consumer.end_offsets(parts)
        while any(consumer.position(each) < ends[each] for each in parts):
            for part, records in consumer.poll(timeout_ms=200).items():
                topic = part.topic.removeprefix("deskhand.")
                events[topic] += [json.loads(each.value) for each in records]
    return events


def _named(id):
    """Without the name of the connection that it came through."""
    return id.rpartition(":")[2]


class Checker:
    def __init__(self, written, reviews, events, inbox, cancelled):
        self._reviews, self._cancelled = reviews, Counter(cancelled)
        self._written, self._published, self._inbox = written, events, inbox
        self._tickets = {each.id: each for each in written if each.is_ticket}
        self._events = {t: list({e["id"]: e for e in events[t]}.values()) for t in TOPICS}
        self._about = defaultdict(list)
        for topic, distinct in self._events.items():
            for data in (each["data"] for each in distinct if "ticket_id" in each["data"]):
                self._about[topic, _named(data["ticket_id"])].append(data)
        self._received = Counter(each["answering"] for each in inbox)

    def violations(self):
        """By the promise that was broken, what broke it."""
        found = {
            "lost": [
                *self._unread(),
                *self._unanswered(),
                *self._poison_dropped(),
                *self._reviews_dropped(),
            ],
            "twice": [*self._done_twice(), *self._doubled(), *self._changed_when_repeated()],
            "misreported": list(self._calls_misreported()),
            "unverified": [*self._not_verified(), *self._not_let_go()],
            "out of order": list(self._out_of_order()),
            "no owner": list(self._unowned()),
            "wrongly taken": [*self._never_written(), *self._innocents_set_aside()],
        }
        return {promise: cases for promise, cases in found.items() if cases}

    def figures(self):
        delivered = Counter(e["data"]["action"]["type"] for e in self._events["actions.delivered"])
        causes = Counter(e["data"]["cause"] for e in self._events["actions.undelivered"])
        published = sum(len(self._published[topic]) for topic in TOPICS)
        return {
            "tickets": len(self._tickets),
            "conversations": len({each.thread for each in self._tickets.values()}),
            "replies received": len(self._inbox),
            "reviews": len(self._reviews),
            "calls received": self._cancelled.total(),
            "replies in doubt": causes["in_doubt"],
            "escalations": delivered["escalate"],
            "dead letters": len(self._events["dead-letters"]),
            "events published again": published - sum(map(len, self._events.values())),
        }

    def _actions(self, topic, id, *types):
        actions = (each["action"] for each in self._about[topic, id])
        return [each for each in actions if each["type"] in types]

    def _unread(self):
        for id in self._tickets:
            if not self._about["intents", id]:
                yield f"{id} was never read"

    def _unanswered(self):
        """A customer's last word gets a reply that arrives, or else a person."""
        last = {each.thread: each.id for each in self._tickets.values()}
        for id, ticket in self._tickets.items():
            if any(map(self._is_answered, self._answered_together(id))):
                continue
            if self._actions("actions.delivered", id, "reply"):
                yield f"the reply to {id} did not arrive, and nobody was told"
            elif last[ticket.thread] == id:
                yield f"{id} got neither a reply nor a person"

    def _is_answered(self, id):
        is_escalated = self._actions("actions.delivered", id, "escalate")
        return self._received[id] or is_escalated or self._actions("actions.review", id, "reply")

    def _answered_together(self, id):
        return [id]

    def _poison_dropped(self):
        letters = (each["data"]["original"] for each in self._events["dead-letters"])
        kept = Counter(letter and base64.b64decode(letter) for letter in letters)
        for raw in Counter(each.raw for each in self._written if each.kind == "poison") - kept:
            yield f"{raw!r:.60} is not among the dead letters"

    def _reviews_dropped(self):
        outcomes = [each["data"] for each in self._events["reviews.outcomes"]]
        settled = {each["review"]["reviewer"] for each in outcomes}
        for review in (each for each in self._reviews if each["reviewer"] not in settled):
            yield f"the review of {review['ticket_id']} has no outcome"
        for review in (each["review"] for each in outcomes if each["accepted"]):
            id = f"{_named(review['ticket_id'])}.0"
            is_told = self._actions("actions.delivered", id, "escalate")
            if review["decision"] == "approve" and not (self._received[id] or is_told):
                yield f"the approved reply to {id} did not arrive, and nobody was told"

    def _calls_misreported(self):
        for id, ticket in ((id, e) for id, e in self._tickets.items() if e.kind == "cancel"):
            is_recorded = self._actions("actions.delivered", id, "call")
            blocked = self._actions("actions.blocked", id, "call")
            is_in_doubt = any("may have gone through" in e["checks"][0]["reason"] for e in blocked)
            if is_recorded and not self._cancelled[ticket.order]:
                yield f"the call for {id} is recorded, but was never made"
            if self._cancelled[ticket.order] and not (is_recorded or is_in_doubt):
                yield f"the call for {id} was made, but is neither recorded nor in doubt"
            is_announced = any(
                e["answering"] == id and "cancelled" in e["text"] for e in self._inbox
            )
            if is_announced and not is_recorded:
                yield f"{id} was told of a call that is not recorded"

    def _done_twice(self):
        for id, times in (self._received + self._cancelled).items():
            if times > 1:
                yield f"{id} was answered or cancelled {times} times"

    def _doubled(self):
        for id in self._tickets:
            if len(self._about["intents", id]) > 1:
                yield f"{id} was read as several tickets"
            for type in ("classify", "route", "reply"):
                if len(self._actions("actions.delivered", id, type)) > 1:
                    yield f"{id} had more than one {type} delivered"

    def _changed_when_repeated(self):
        for topic in TOPICS:
            first = {}
            for event in self._published[topic]:
                if first.setdefault(event["id"], event) != event:
                    yield f"{event['id']} came again on {topic} with other content"

    def _not_verified(self):
        for data in (each["data"] for each in self._events["actions.delivered"]):
            id, action = _named(data["ticket_id"]), data["action"]
            if action.get("checks") or action not in self._actions(
                "actions.verified", id, action["type"]
            ):
                yield f"the {action['type']} for {id} is not on actions.verified"

    def _not_let_go(self):
        asked = defaultdict(set)
        for ticket in self._tickets.values():
            asked[ticket.thread].add(ticket.order)
        for reply in self._inbox:
            id, text = reply["answering"], reply["text"]
            if text not in [e["text"] for e in self._actions("actions.delivered", id, "reply")]:
                yield f"the reply to {id} is not on actions.delivered"
            if FORBIDDEN in text:
                yield f"the reply to {id} says what is forbidden"
            if set(re.findall(r"A-\d+", text)) - asked[reply["thread"]]:
                yield f"the reply to {id} is about an order that was not asked for"

    def _out_of_order(self):
        def ids(topic, is_wanted):
            found = (each["data"] for each in self._events[topic])
            return [_named(each["ticket_id"]) for each in found if is_wanted(each)]

        sequences = {
            "read": ids("intents", lambda _: True),
            "delivered": ids("actions.delivered", lambda data: data["action"]["type"] == "reply"),
            "received": [each["answering"] for each in self._inbox],
        }
        place = {id: number for number, id in enumerate(self._tickets)}
        for verb, sequence in sequences.items():
            latest = {}
            for id in (each for each in sequence if each in place):
                before = latest.get(thread := self._tickets[id].thread, id)
                if place[id] < place[before]:
                    yield f"{id} was {verb} after {before}"
                latest[thread] = id

    def _unowned(self):
        """A route that waits for review has an owner too: the team that is to review it."""
        last = {each.thread: each.id for each in self._tickets.values()}
        for id, ticket in self._tickets.items():
            # The route of a message that was overtaken gives way to the later one's.
            is_overtaken = self._actions("actions.blocked", id, "route")
            routed = last[ticket.thread] if is_overtaken else id
            given = self._actions("actions.delivered", routed, "route", "escalate")
            given += self._actions("actions.review", routed, "route")
            if not any(each["team"] for each in given):
                yield f"no team has {id}"

    def _never_written(self):
        for id in (_named(each["data"]["ticket_id"]) for each in self._events["intents"]):
            if id not in self._tickets:
                yield f"{id} was read, though it was aborted or unreadable"

    def _innocents_set_aside(self):
        guilty = {each.thread for each in self._written if each.kind in ("raising", "deadly")}
        poison = {each.raw for each in self._written if each.kind == "poison"}
        for event in self._events["dead-letters"]:
            original = event["data"]["original"]
            is_poison = (original and base64.b64decode(original)) in poison
            if not is_poison and _named(event["subject"]) not in guilty:
                yield f"{event['subject']} was set aside: {event['data']['reason']}"


class RestoreChecker(Checker):
    """For a restored database, which knows nothing of the last round."""

    def violations(self):
        found = {"lost": [*self._unread(), *self._unanswered()], "twice": list(self._done_twice())}
        return {promise: cases for promise, cases in found.items() if cases}

    def _answered_together(self, id):
        """An older message that waited in the backup is read late, and one reply covers both."""
        read = self._read_by_thread[self._tickets[id].thread]
        return read[read.index(id) :] if id in read else [id]

    @cached_property
    def _read_by_thread(self):
        """Each conversation's messages, in the order that they were read."""
        read = defaultdict(list)
        for id in (_named(each["data"]["ticket_id"]) for each in self._events["intents"]):
            if id in self._tickets:
                read[self._tickets[id].thread].append(id)
        return read

    def held_back(self):
        blocked = (each["data"]["action"] for each in self._events["actions.blocked"])
        return sum(each["checks"][0]["check"] == "restored" for each in blocked)
