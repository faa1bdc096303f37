"""Resolved tickets, searched by meaning with pgvector."""

import json
from collections.abc import Sequence

from psycopg import sql

from deskhand.domain.evidence import SimilarTicket
from deskhand.domain.models import Vectors
from deskhand.domain.ports import ResolvedTicket
from deskhand.store.database import AccessScope, Database
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "resolved_tickets")
_NEIGHBOURS = 5


class PostgresPastTickets:
    def __init__(self, database: Database, encoder_name: str) -> None:
        self._database = database
        self._encoder_name = encoder_name

    def similar(self, tenant: str, vectors: Vectors) -> list[list[SimilarTicket]]:
        found: list[list[SimilarTicket]] = [[] for _ in vectors]
        scope = AccessScope("tenant", tenant)
        [exists] = self._database.run_pipelined(scope, (_SQL["any"], [tenant, self._encoder_name]))
        if exists != [(True,)]:
            return found
        wanted = {
            "tenant": tenant,
            "encoder": self._encoder_name,
            "vectors": [_literal(vector) for vector in vectors],
            "limit": _NEIGHBOURS,
        }
        query = sql.SQL(_SQL["similar"]).format(size=vectors.shape[1]).as_string()
        _, rows = self._database.run_pipelined(
            scope, (_SQL["enable_iterative_scan"], ()), (query, wanted)
        )
        for place, thread_id, intent, team, similarity in rows:
            found[place - 1].append(
                SimilarTicket(
                    thread_id=thread_id, intent=intent, team=team, similarity=round(similarity, 3)
                )
            )
        return found

    def add(self, tenant: str, tickets: Sequence[ResolvedTicket]) -> None:
        rows = [
            {
                **vars(each),
                "tenant": tenant,
                "encoder": self._encoder_name,
                "vector": _literal(each.vector),
            }
            for each in tickets
        ]
        with self._database.as_tenant(tenant) as connection:
            connection.cursor().executemany(_SQL["add"], rows)


def _literal(vector: Vectors) -> str:
    return json.dumps(vector.astype(float).round(5).tolist())
