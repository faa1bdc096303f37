"""Approves drafts while the workers run, as an agent in a short_waits would."""

import json
import random
import threading
from contextlib import closing, suppress

import psycopg

from deskhand.domain.errors import UnavailableError
from deskhand.domain.reviews import Review
from deskhand.domain.util.clock import system_clock
from deskhand.handlers.intake.events import review_event
from deskhand.store.database import Database
from deskhand.store.event_store import EventStore
from deskhand.store.stored_events import unpack_conversation

_WAITING = """
    select thread_id, deskhand.stored_state(conversations) from deskhand.queue
    join deskhand.conversations using (tenant, thread_id)
    where thread_id like '%reviewed-%' and needs_person
"""


class Reviewer:
    """Its reviews are stored, or written to the topic, for the workers to settle."""

    def __init__(self, url, topic, seed):
        self.given = []
        self._url, self._topic, self._random = url, topic, random.Random(seed)
        self._reviewed, self._closing = set(), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def close(self):
        self._closing.set()
        self._thread.join()

    def _work(self):
        unsent = []
        while not self._closing.wait(0.5):
            with suppress(psycopg.OperationalError, UnavailableError):
                unsent += self._decide()
                if unsent:
                    self._send(unsent)
                    unsent = []

    def _decide(self):
        with psycopg.connect(self._url) as connection:
            waiting = {
                (thread, id)
                for thread, state in connection.execute(_WAITING)
                for id, draft in unpack_conversation(state).drafts.items()
                if draft.action.type == "reply"
            }
        drafts = sorted(waiting - self._reviewed)
        self._reviewed.update(drafts)
        reviews = []
        for thread, action_id in drafts:
            approval = {"decision": "approve", "action_id": action_id}
            # A second click, or closing the ticket before the reply has gone.
            more = self._random.choice([[], [approval], [{"decision": "resolve"}]])
            for each in (approval, *more):
                reviewer = f"reviewer-{len(self.given)}"
                reviews.append({"ticket_id": thread, "reviewer": reviewer, **each})
                self.given.append(reviews[-1])
        return reviews

    def _send(self, reviews):
        if self._topic:
            self._topic.write_reviews([(e["ticket_id"], json.dumps(e).encode()) for e in reviews])
            return
        events = [review_event(Review(**e), e["reviewer"], system_clock()) for e in reviews]
        with closing(Database(self._url)) as database:
            EventStore(database).append(events)
