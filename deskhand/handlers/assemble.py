"""assemble: the permitted evidence for each request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.context.docs import DocFinder
from deskhand.context.gathering import Gatherer
from deskhand.context.records import RecordFinder
from deskhand.context.shelf import Shelves
from deskhand.domain.evidence import Findings, Profile, SimilarTicket
from deskhand.domain.models import Encoder, Reranker
from deskhand.domain.payloads import Context, Interpretation
from deskhand.domain.playbooks import DEFAULT_PLAYBOOK
from deskhand.domain.ports import Job, PastTickets
from deskhand.domain.workspace import Workspace
from deskhand.handlers import Outputs


@dataclass(frozen=True)
class Assembler:
    workspace: Workspace
    shelves: Shelves
    records: RecordFinder
    past_tickets: PastTickets
    encoder: Encoder
    reranker: Reranker

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        requests = [job for job in jobs if job.event.data.role == "request"]
        contexts: dict[tuple[str, str], Context] = {}
        for tenant in {job.event.tenant for job in requests}:
            readings = [job.event.data for job in requests if job.event.tenant == tenant]
            for context in self._assemble(tenant, readings, now):
                contexts[tenant, context.interpretation.message] = context
        return [
            [
                contexts.get((job.event.tenant, job.event.data.message))
                or self._empty(job.event.data)
            ]
            if job.event.data.role not in ("agent_note", "agent_reply")
            else []
            for job in jobs
        ]

    def _assemble(
        self, tenant: str, readings: Sequence[Interpretation], now: datetime
    ) -> list[Context]:
        language = self.workspace.settings.languages[0]
        docs = DocFinder(self.shelves.current(tenant), self.encoder, self.reranker, language)
        gatherer = Gatherer(tenant, self.workspace, docs, self.records)
        asked = [self.records.start_profile(tenant, each.customer, now) for each in readings]
        vectors = self.encoder.encode([each.requests[0].text for each in readings])
        similar = self.past_tickets.similar(tenant, vectors)
        profiles = [wait() for wait in asked]
        started = [
            [gatherer.start(request, reading, profile, now) for request in reading.requests]
            for reading, profile in zip(readings, profiles, strict=True)
        ]
        return [
            self._finish(*each) for each in zip(readings, profiles, started, similar, strict=True)
        ]

    def _finish(
        self,
        reading: Interpretation,
        profile: Profile,
        started: Sequence[Callable[[], Findings]],
        similar: Sequence[SimilarTicket],
    ) -> Context:
        return Context(
            interpretation=reading,
            profile=profile,
            findings=tuple(finish() for finish in started),
            similar=tuple(each for each in similar if each.thread_id != reading.thread_id),
            workspace_version=self.workspace.version,
        )

    def _empty(self, reading: Interpretation) -> Context:
        """Nothing is fetched for a machine, or for a stranger in someone else's thread."""
        return self._finish(reading, Profile(), [lambda: Findings(playbook=DEFAULT_PLAYBOOK)], [])
