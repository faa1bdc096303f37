"""Keeps each conversation's summary, and the vectors of the questions that were asked lately."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
from psycopg import sql

from deskhand.domain import topics
from deskhand.domain.models import Encoder, Vectors
from deskhand.insights.bursts import HISTORY
from deskhand.insights.summary import Summary
from deskhand.store.database import Database
from deskhand.store.migrate import PgConnection
from deskhand.store.projection import Projection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.queue import ThreadKey
from deskhand.store.stored_events import unpack_event

_UNANSWERED_RETENTION = timedelta(days=91)
_ANSWERED_RETENTION = HISTORY + timedelta(days=1)

_SQL = load_queries(__package__, "projections")
_TOPICS = (
    topics.INTENTS,
    topics.CONTEXTS,
    topics.VERIFIED,
    topics.REVIEW,
    topics.BLOCKED,
    topics.DELIVERED,
    topics.OUTCOMES,
    topics.RESOLVED,
    topics.ENDED,
    topics.LLM_CALLS,
)
_TABLES = (
    "ticket_facts",
    "llm_spending",
    "doc_conflicts",
    "doc_reviews",
    "doc_uses",
    "request_facts",
    "doc_complaints",
)
_EPSILON = 1e-12

_Row = dict[str, Any]


class Summaries:
    def __init__(self, database: Database, encoder: Encoder) -> None:
        self._database, self._encoder = database, encoder

    def catch_up(self, now: datetime) -> None:
        Projection(self._database, "insights", _TOPICS).catch_up_by_thread(
            partial(_rebuild, now=now)
        )
        while self._encode_batch():
            pass

    def expire(self, now: datetime) -> None:
        """Deletes old questions, and clears another encoder's vectors so that they are redone."""
        oldest = {"unanswered": now - _UNANSWERED_RETENTION, "answered": now - _ANSWERED_RETENTION}
        with self._database.as_service() as connection:
            connection.execute(_SQL["expire_questions"], oldest)
            connection.execute(_SQL["forget_vectors"], [self._encoder.name])

    def _encode_batch(self) -> bool:
        """Encodes outside any transaction. The process that ran the stages has them cached."""
        with self._database.as_service() as connection:
            rows = connection.execute(_SQL["to_encode"]).fetchall()
        if not rows:
            return False
        vectors = self._encoder.encode([text for *_, text in rows])
        saved = sorted(zip((row[:3] for row in rows), encode_vectors(vectors), strict=True))
        with self._database.as_service() as connection:
            connection.cursor().executemany(
                _SQL["save_vector"], [(self._encoder.name, vector, *key) for key, vector in saved]
            )
        return True


def encode_vectors(vectors: Vectors) -> list[bytes]:
    """A byte for each dimension. Only the direction is kept, since every vector has length one."""
    largest = np.abs(vectors).max(axis=1, keepdims=True).clip(min=_EPSILON)
    return [bytes(each) for each in np.rint(vectors / largest * 127).astype(np.int8)]


def decode_vectors(stored: Sequence[bytes]) -> Vectors:
    flat = np.frombuffer(b"".join(stored), np.int8)
    vectors = flat.reshape(len(stored), -1 if stored else 0).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=_EPSILON)
    return vectors


def _rebuild(connection: PgConnection, changed: set[ThreadKey], now: datetime) -> None:
    """Each conversation is summed up from its start, so a repeated event counts once."""
    threads = [list(column) for column in zip(*changed, strict=True)]
    summaries: dict[ThreadKey, Summary] = defaultdict(Summary)
    wanted = [*threads, [each.name for each in _TOPICS]]
    for tenant, thread_id, stored, stored_at in connection.execute(_SQL["events"], wanted):
        summaries[tenant, thread_id].add(unpack_event(stored), stored_at)
    tables = {key: _table_rows(each) for key, each in summaries.items()}
    for table in _TABLES:
        name, rows = sql.Identifier(table), _json({k: v[table] for k, v in tables.items()})
        connection.execute(sql.SQL(_SQL["clear"]).format(table=name), [*threads, rows])
        connection.execute(sql.SQL(_SQL["fill"]).format(table=name), [rows])
    questions = _json({key: _questions(each, now) for key, each in summaries.items()})
    connection.execute(_SQL["drop_questions"], [*threads, questions])
    connection.execute(_SQL["save_questions"], [questions])


def _json(rows: Mapping[ThreadKey, Iterable[_Row]]) -> str:
    keyed = [
        {**row, "tenant": tenant, "thread_id": thread_id}
        for (tenant, thread_id), own in rows.items()
        for row in own
    ]
    return json.dumps(keyed, default=str, ensure_ascii=False)


def _table_rows(summary: Summary) -> dict[str, list[_Row]]:
    spending, conflicts = summary.spending.items(), summary.conflicts.values()
    return {
        "ticket_facts": [_ticket_facts(summary)] if summary.opened_at else [],
        "llm_spending": [{"hour": at, "tokens": n, "cost": cost} for at, (n, cost) in spending],
        "doc_conflicts": [vars(e) | {"conflict": e.conflict.model_dump()} for e in conflicts],
        "doc_reviews": [vars(each) for each in summary.doc_reviews.values()],
        "doc_uses": [vars(each) for each in summary.doc_uses.values()],
        "request_facts": [vars(each) for each in summary.requests.values()],
        "doc_complaints": [vars(each) for each in summary.doc_complaints],
    }


def _ticket_facts(summary: Summary) -> _Row:
    """A ticket counts under its first request, which is what the first reply was about."""
    conversation, first = summary.conversation, next(iter(summary.requests.values()), None)
    row: _Row = {
        "opened_at": summary.opened_at,
        "team": first.team if first else conversation.team,
        "intent": first.intent if first else None,
        "answered": summary.answered,
        "reply_seconds": summary.reply_seconds,
        "is_auto_classified": bool(summary.is_auto_classified),
        "due": conversation.deadline,
        "was_late": summary.was_late,
    }
    for type, name in (("classify", "intents"), ("route", "routes"), ("reply", "answers")):
        found = Counter(summary.findings(type))
        row[f"{name}_reviewed"] = found.total()
        row[f"{name}_wrong"] = found.total() - found["right"]
        if type == "reply":
            row["answers_edited"] = found["edited"]
    return row


def _questions(summary: Summary, now: datetime) -> list[_Row]:
    rows = []
    for each in summary.questions.values():
        is_out_of_scope = summary.is_out_of_scope(each)
        is_open = each.is_unanswered or is_out_of_scope
        if now - each.asked_at <= (_UNANSWERED_RETENTION if is_open else _ANSWERED_RETENTION):
            rows.append(vars(each) | {"is_out_of_scope": is_out_of_scope})
    return rows
