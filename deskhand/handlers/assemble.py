"""assemble: the permitted evidence for each request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from deskhand.context.answers.answerer import Answerer
from deskhand.context.answers.confidence import DEFAULT_MODEL
from deskhand.context.docs import DocFinder
from deskhand.context.gathering import Gatherer
from deskhand.context.records import RecordFinder
from deskhand.context.references.mentions import MentionFinder
from deskhand.context.search.tenant_index import IndexCache, TenantIndex
from deskhand.domain.base import Model
from deskhand.domain.evidence import Findings, Profile, SimilarTicket
from deskhand.domain.models import Encoder, Reranker
from deskhand.domain.payloads import Context, Interpretation
from deskhand.domain.ports import Calibrations, Job, PastTickets
from deskhand.domain.recorded_reads import CALIBRATION, SIMILAR
from deskhand.handlers import Outputs, Stage
from deskhand.handlers.llm_session import open_session
from deskhand.inference.llm.assistant import Assistant, LlmSession
from deskhand.inference.onnx.entailment import Entailment
from deskhand.inference.parallel import parallel_map
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class Assembler:
    workspace: Workspace
    indexes: IndexCache
    records: RecordFinder
    past_tickets: PastTickets
    encoder: Encoder
    reranker: Reranker
    entailment: Entailment
    mentions: MentionFinder
    assistant: Assistant
    calibrations: Calibrations
    learn: Stage | None
    """The learn stage, for agents' replies and customers' complaints. None if nothing is stored."""

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        if self.learn:
            self.learn([job for job in jobs if _teaches(job.event.data)], now)
        requests = [job for job in jobs if job.event.data.role == "request"]
        outputs: dict[tuple[str, str], list[Model]] = {}
        for tenant in {job.event.tenant for job in requests}:
            own = [job for job in requests if job.event.tenant == tenant]
            assembled = self._assemble(tenant, own, now)
            outputs.update(zip((job.event.key for job in own), assembled, strict=True))
        return [
            outputs.get(job.event.key) or self._without_context(job.event.data, now) for job in jobs
        ]

    def _assemble(self, tenant: str, jobs: Sequence[Job], now: datetime) -> Outputs:
        index = self.indexes.current(tenant).with_grouped_searches()
        pending_profiles = [
            self.records.with_recorder(job.reads).start_profile(
                tenant, job.event.data.customer, now
            )
            for job in jobs
        ]
        vectors = self.encoder.encode([job.event.data.requests[0].text for job in jobs])
        similar = self.past_tickets.similar(tenant, vectors)
        profiles = [wait() for wait in pending_profiles]
        started = [
            self._start(index, *each, now) for each in zip(jobs, profiles, similar, strict=True)
        ]
        return parallel_map(lambda finish: finish(), started)

    def _gatherer(self, index: TenantIndex, job: Job, llm: LlmSession) -> Gatherer:
        language, translates = self.workspace.settings.languages[0], self.assistant.has("translate")
        fitted = job.reads.read(
            CALIBRATION, (), lambda: self.calibrations.current(job.event.tenant)
        )
        model = replace(DEFAULT_MODEL, **fitted.model_dump()) if fitted else DEFAULT_MODEL
        answerer = Answerer(self.encoder, self.reranker, self.entailment, model)
        docs = DocFinder(index.with_recorder(job.reads), answerer, language, translates)
        records = self.records.with_recorder(job.reads)
        propose = llm.choose if self.assistant.has("interpret") else None
        return Gatherer(job.event.tenant, self.workspace, docs, records, self.mentions, propose)

    def _start(
        self,
        index: TenantIndex,
        job: Job,
        profile: Profile,
        nearest: list[SimilarTicket],
        now: datetime,
    ) -> Callable[[], list[Model]]:
        reading: Interpretation = job.event.data
        llm = open_session(self.assistant, job, reading.customer, profile)
        gatherer = self._gatherer(index, job, llm)
        similar = job.reads.read(SIMILAR, (), lambda: nearest)
        started = [
            gatherer.start(each, reading, profile, now, llm.rewrite) for each in reading.requests
        ]

        def finish() -> list[Model]:
            context = Context(
                interpretation=reading,
                profile=profile,
                findings=tuple(wait() for wait in started),
                similar=tuple(each for each in similar if each.thread_id != reading.thread_id),
                workspace_version=self.workspace.version,
                as_of=now,
            )
            return [context, *llm.calls]

        return finish

    def _without_context(self, reading: Interpretation, now: datetime) -> list[Model]:
        """Nothing is fetched for a closing, automated mail, or a stranger in the thread."""
        if reading.role in ("agent_note", "agent_reply"):
            return []
        context = Context(
            interpretation=reading,
            profile=Profile(),
            findings=(Findings(playbook=DEFAULT_PLAYBOOK),),
            workspace_version=self.workspace.version,
            as_of=now,
        )
        return [context]


def _teaches(reading: Interpretation) -> bool:
    return reading.role == "agent_reply" or reading.move == "not_helped"
