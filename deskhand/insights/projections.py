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
from deskhand.domain.events import parse_event
from deskhand.domain.models import Encoder, Vectors
from deskhand.insights.bursts import HISTORY
from deskhand.insights.summary import Summary, summarise
from deskhand.store.database import Database
from deskhand.store.migrate import PgConnection
from deskhand.store.projection import Projection
from deskhand.store.queries import load_queries
from deskhand.store.repositories.queue import ThreadKey

UNANSWERED_KEPT = timedelta(days=91)
ANSWERED_KEPT = HISTORY + timedelta(days=1)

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
    topics.LLM_CALLS,
)
_STORED_AS = "<f2"

_Row = dict[str, Any]


class Summaries:
    def __init__(self, database: Database, encoder: Encoder) -> None:
        self._database, self._encoder = database, encoder

    def catch_up(self, now: datetime) -> None:
        Projection(self._database, "insights", _TOPICS).catch_up_by_thread(partial(_redo, now=now))
        while self._encode_some():
            pass

    def expire(self, now: datetime) -> None:
        """Also has the questions encoded again after a change of encoder."""
        oldest = {"unanswered": now - UNANSWERED_KEPT, "answered": now - ANSWERED_KEPT}
        with self._database.as_service() as connection:
            connection.execute(_SQL["expire_questions"], oldest)
            connection.execute(_SQL["forget_vectors"], [self._encoder.name])

    def _encode_some(self) -> bool:
        """Outside any transaction. In the process that ran the stages, the vectors are cached."""
        with self._database.as_service() as connection:
            rows = connection.execute(_SQL["to_encode"]).fetchall()
        if not rows:
            return False
        vectors = self._encoder.encode([text for *_, text in rows]).astype(_STORED_AS)
        saved = sorted(zip((row[:3] for row in rows), map(bytes, vectors), strict=True))
        with self._database.as_service() as connection:
            connection.cursor().executemany(
                _SQL["save_vector"], [(self._encoder.name, vector, *key) for key, vector in saved]
            )
        return True


def vectors_of(stored: Sequence[bytes]) -> Vectors:
    flat = np.frombuffer(b"".join(stored), _STORED_AS)
    return flat.reshape(len(stored), -1 if stored else 0).astype(np.float32)


def _redo(connection: PgConnection, changed: set[ThreadKey], now: datetime) -> None:
    """Each conversation is summed up from its start, so a repeated event counts once."""
    threads = [list(column) for column in zip(*changed, strict=True)]
    histories = defaultdict(list)
    wanted = [*threads, [each.name for each in _TOPICS]]
    for tenant, thread_id, body, stored_at in connection.execute(_SQL["events"], wanted):
        histories[tenant, thread_id].append((parse_event(body), stored_at))
    summaries = {key: summarise(history) for key, history in histories.items()}
    for table, rows_of in _TABLES.items():
        name, rows = sql.Identifier(table), _json({k: rows_of(v) for k, v in summaries.items()})
        connection.execute(sql.SQL(_SQL["clear"]).format(table=name), threads)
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


def _facts(summary: Summary) -> list[_Row]:
    conversation = summary.conversation
    row: _Row = {
        "opened_at": summary.opened_at,
        "team": conversation.team,
        "intent": conversation.task.requests[0].intent if conversation.task else None,
        "answered": summary.answered,
        "reply_seconds": summary.reply_seconds,
        "is_auto_classified": bool(summary.is_auto_classified),
        "due": conversation.deadline,
        "was_late": summary.was_late,
    }
    for type, name in (("classify", "intents"), ("route", "routes"), ("reply", "answers")):
        found = Counter(each.finding for each in summary.grades.values() if each.type == type)
        row[f"{name}_reviewed"], row[f"{name}_wrong"] = (
            found.total(),
            found.total() - found["right"],
        )
        if type == "reply":
            row["answers_edited"] = found["edited"]
    return [row] if summary.opened_at else []


def _spending(summary: Summary) -> list[_Row]:
    spent = summary.spending.items()
    return [{"hour": hour, "tokens": tokens, "cost": cost} for hour, (tokens, cost) in spent]


def _conflicts(summary: Summary) -> list[_Row]:
    met = summary.conflicts.values()
    return [{**vars(each), "conflict": each.conflict.model_dump()} for each in met]


def _doc_reviews(summary: Summary) -> list[_Row]:
    return [vars(each) for each in summary.doc_reviews.values()]


def _questions(summary: Summary, now: datetime) -> list[_Row]:
    return [
        vars(each)
        for each in summary.questions.values()
        if now - each.asked_at <= (UNANSWERED_KEPT if each.is_unanswered else ANSWERED_KEPT)
    ]


_TABLES = {
    "ticket_facts": _facts,
    "llm_spending": _spending,
    "doc_conflicts": _conflicts,
    "doc_reviews": _doc_reviews,
}
