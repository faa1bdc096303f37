"""Keeps the replies that agents wrote, each with its request and the saved reply that it holds.

A pick is read from the text that was sent. So one that an agent discarded teaches nothing, and
one that was made in another helpdesk counts too.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from deskhand.domain import topics
from deskhand.domain.actions import Reply
from deskhand.domain.base import digest
from deskhand.domain.events import AnyEvent
from deskhand.domain.models import Encoder, Vectors
from deskhand.domain.payloads import Interpretation, Verdict
from deskhand.domain.reviews import ReviewOutcome
from deskhand.domain.staff import Staff
from deskhand.domain.tickets import Customer
from deskhand.handlers.sent_passages import SentText
from deskhand.insights.personal_details import personal_in, without_personal_details
from deskhand.saved_replies.recognition import Recogniser
from deskhand.store.database import Database
from deskhand.store.erasure_waits import skip_during_erasure
from deskhand.store.migrate import PgConnection
from deskhand.store.projection import Projection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.saved_replies import SavedReplies
from deskhand.store.repository import Repository
from deskhand.store.stored_events import unpack_event
from deskhand.templates.saved_replies import MAX_LENGTH

MAX_KEPT = 5_000
"""The limit for each tenant, applied separately to replies with and without a saved reply."""
QUESTION_LENGTH = 2_000

_SQL = load_queries(__package__, "agent_replies")
_WRITTEN_IN = (topics.INTENTS, topics.OUTCOMES)
_READ = [each.name for each in (*_WRITTEN_IN, topics.CONTEXTS, topics.REVIEW, topics.VERIFIED)]


class AgentReply(NamedTuple):
    thread_id: str
    sender: str
    """Equal for replies to one customer, as far as that is known."""
    question: str
    text: str
    """Without the personal details that rules can find. It is still one customer's reply."""
    id: str = ""
    is_dismissed: bool = False


class AgentReplies(Repository):
    def __init__(self, database: Database, encoder: Encoder) -> None:
        super().__init__(database)
        self._encoder = encoder

    def catch_up(self) -> None:
        Projection(self._database, "agent replies", _WRITTEN_IN).catch_up(_add_replies)
        for tenant, changed_at in self._query_as_service(_SQL["unmatched"]):
            with skip_during_erasure():
                self._match(tenant, changed_at)
        while rows := self._query_as_service(_SQL["to_encode"], [self._encoder.name]):
            vectors = as_stored(self._encoder.encode([row[3] for row in rows]))
            saved = [(self._encoder.name, v, *r[:3]) for r, v in zip(rows, vectors, strict=True)]
            with self._database.as_service() as connection:
                connection.cursor().executemany(_SQL["save_vector"], saved)

    def expire(self) -> None:
        self._query_as_service(_SQL["expire"], [MAX_KEPT])

    def picks(self, tenant: str) -> tuple[list[str], Vectors]:
        """The saved replies that were sent, and the vector of the request that each answered."""
        rows = self._query(tenant, _SQL["picks"], [tenant, self._encoder.name], binary=True)
        return [name for name, _ in rows], from_stored([vector for _, vector in rows])

    def uses(self, tenant: str) -> dict[str, int]:
        return dict(self._query(tenant, _SQL["uses"], [tenant]))

    def unsaved(self, staff: Staff) -> list[AgentReply]:
        """The latest that held no saved reply, on the tickets that this person may open."""
        teams = staff.only_teams and list(staff.only_teams)
        wanted = {"tenant": staff.tenant, "teams": teams, "limit": MAX_KEPT}
        return [AgentReply(*row) for row in self._query(staff.tenant, _SQL["unsaved"], wanted)]

    def dismiss(self, tenant: str, replies: Sequence[AgentReply]) -> None:
        threads, ids = [each.thread_id for each in replies], [each.id for each in replies]
        self._query(tenant, _SQL["dismiss"], [threads, ids, tenant])

    def count_as_picks(self, tenant: str, replies: Sequence[AgentReply], name: str) -> None:
        threads, ids = [each.thread_id for each in replies], [each.id for each in replies]
        self._query(tenant, _SQL["count_as_picks"], [name, threads, ids, tenant])

    def _match(self, tenant: str, changed_at: datetime) -> None:
        recogniser = Recogniser(SavedReplies(self._database).all(tenant))
        rows = self._query(tenant, _SQL["to_match"], [tenant, changed_at])
        found = {
            "threads": [thread for thread, _, _ in rows],
            "ids": [id for _, id, _ in rows],
            "names": [recogniser.saved_reply_in(text) for _, _, text in rows],
        }
        self._query(
            tenant, _SQL["save_matches"], {"tenant": tenant, "changed_at": changed_at, **found}
        )


def as_stored(vectors: Vectors) -> list[bytes]:
    return [bytes(each) for each in vectors.astype("<f2")]


def from_stored(stored: Sequence[bytes]) -> Vectors:
    flat = np.frombuffer(b"".join(stored), "<f2")
    return flat.reshape(len(stored), -1 if stored else 0).astype(np.float32)


def question_of(reading: Interpretation) -> str:
    return "\n".join(each.description for each in reading.requests)[:QUESTION_LENGTH]


def sender_key(customer: Customer, thread_id: str) -> str:
    named = (customer.email or "").lower() or customer.id or customer.name
    return digest(named or ["thread", thread_id])


def _add_replies(connection: PgConnection, page: list[AnyEvent]) -> None:
    for tenant, thread_id in sorted({each.key for each in page if _written_text(each)}):
        rows = connection.execute(_SQL["events"], [tenant, thread_id, _READ]).fetchall()
        events = [unpack_event(stored) for (stored,) in rows]
        known, new = personal_in(events), {each.id for each in page}
        for event, reading, text in _exchanges(events):
            if event.id in new and len(text) <= MAX_LENGTH:
                sender = sender_key(reading.customer, thread_id)
                wording = without_personal_details(text, known)
                reply = thread_id, sender, question_of(reading), wording, digest(text.split())
                connection.execute(_SQL["add"], [tenant, *reply, reading.message, event.time])


def _exchanges(events: Sequence[AnyEvent]) -> Iterator[tuple[AnyEvent, Interpretation, str]]:
    """Each reply with the request before it. One that repeats our draft is not the agent's own."""
    reading, drafts = None, []
    for event in events:
        match event.data:
            case Interpretation(role="request"):
                reading = event.data
            case Verdict(action=Reply(text=draft, purpose=purpose), approved_by=None):
                drafts += [draft] if purpose != "acknowledge" else []
        text = _written_text(event)
        if reading and text and not any(map(SentText.of(text).holds, drafts)):
            yield event, reading, text


def _written_text(event: AnyEvent) -> str | None:
    """An incident's reply is left out: it went to many, but was written once."""
    match event.data:
        case Interpretation(role="agent_reply", text=text):
            return text
        case ReviewOutcome(accepted=True, review=review) if review.decision in ("reply", "sent"):
            return None if review.incident else review.text
    return None
