"""What an action is checked against. None of it comes from `decide`, but for its other actions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from deskhand.context.search.tenant_index import IndexCache, TenantIndex
from deskhand.domain.actions import Action, Reply
from deskhand.domain.audience import may_see
from deskhand.domain.conversation import Conversation
from deskhand.domain.evidence import Evidence, Profile
from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Context
from deskhand.domain.ports import CustomerData
from deskhand.domain.recorded_reads import OTHERS, ReadRecorder
from deskhand.handlers.decide.plan import ResponsePlan, plan_response, playbook_runs, with_layout
from deskhand.handlers.decide.playbook import HandOver, render_template
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.llm.assistant import Consultation
from deskhand.inference.onnx.entailment import Entailment
from deskhand.text.markup.markdown import sentence_places, sentences
from deskhand.text.spans import Span
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class CheckModels:
    """Needed only for free text, so most tickets never touch them."""

    grounder: Grounder
    entailment: Entailment
    encoder: Encoder
    indexes: IndexCache
    customers: CustomerData


@dataclass(frozen=True)
class CheckContext:
    tenant: str
    workspace: Workspace
    conversation: Conversation
    context: Context | None
    """As `assemble` stored it."""
    siblings: Sequence[Action]
    """Everything that was proposed together."""
    teams: frozenset[str]
    intents: Callable[[], frozenset[str]]
    """Asked for only when needed, since it loads the intent model."""
    doc_versions: Mapping[str, str]
    """The current version of each cited doc that the database lets the recipient see."""
    check_models: CheckModels
    llm: Consultation
    is_reviewed: bool
    """A person is approving it."""
    notes: ReadRecorder
    _free: dict[tuple[str, tuple[str, ...]], list[Span]] = field(default_factory=dict, init=False)

    @cached_property
    def shelf(self) -> TenantIndex:
        return self.check_models.indexes.current(self.tenant).noting(self.notes)

    def belonging_to_others(self, names: Sequence[str]) -> list[str]:
        def ask() -> list[str]:
            customers, own = self.check_models.customers, self.recipient.customer_id
            return sorted(customers.belonging_to_others(self.tenant, own, names))

        return self.notes.answer(OTHERS, tuple(names), ask) if names else []

    @cached_property
    def evidence(self) -> list[Evidence]:
        if self.context is None:
            return []
        found = [each for findings in self.context.findings for each in findings.evidence]
        return [*found, *filter(None, [self.context.profile.record])]

    def cited(self, ids: Iterable[str]) -> list[Evidence]:
        wanted = set(ids)
        return [each for each in self.evidence if each.source_id in wanted]

    def may_see(self, evidence: Evidence) -> bool:
        return may_see(self.recipient.audiences, evidence.audience)

    @property
    def recipient(self) -> Profile:
        return self.context.profile if self.context else Profile()

    @property
    def asked(self) -> list[str]:
        requests = self.context.interpretation.requests if self.context else ()
        return [each.text for each in requests]

    @cached_property
    def course(self) -> ResponsePlan:
        """What the playbooks call for, worked out again from the stored context."""
        if self.context is None or self.context.interpretation.role != "request":
            return ResponsePlan()
        cases = playbook_runs(self.workspace, self.context, self.conversation)
        return plan_response(self.workspace, self.context, cases)

    def is_translation(self, reply: Reply) -> bool:
        language = self.context.interpretation.signals.language if self.context else None
        docs = [each.quoted for each in self.course.said if each.quoted]
        return any(doc.language != language and doc.source_id in reply.citations for doc in docs)

    def own_wording(self, reply: Reply) -> list[str]:
        """What the playbooks would say, as far as the reply cites its sources."""
        cited = set(reply.citations)
        return [each.body for each in self.course.said if cited.issuperset(each.citations)]

    def free_text(self, reply: Reply) -> list[Span]:
        """The sentences that are neither the templates' nor a quotation chosen by `assemble`."""
        text, key = reply.text, (reply.text, reply.citations)
        if key not in self._free:
            ours = _plain_sentences([*self.own_wording(reply), *self._frames])
            self._free[key] = [
                s for s in sentence_places(text) if _plain(text[slice(*s)]) not in ours
            ]
        return self._free[key]

    def is_frame(self, sentence: str) -> bool:
        """Whether it is our greeting, signature, question or notice of a hand-over."""
        return _plain(sentence) in self._frame_sentences

    @cached_property
    def _frame_sentences(self) -> set[str]:
        questions = [each.body for each in self.course.said if each.purpose == "clarify"]
        return _plain_sentences([*self._frames, *questions])

    @cached_property
    def _frames(self) -> list[str]:
        frames: list[str] = []
        if self.context is not None:
            language = self.context.interpretation.signals.language
            with suppress(HandOver):
                frames.append(with_layout(self.workspace, self.context, "."))
                for partly in (True, False):
                    frames.append(
                        render_template(
                            self.workspace, "hand_over.j2", language, {"partly": partly}
                        )
                    )
        return frames


def _plain(sentence: str) -> str:
    return " ".join(sentence.split())


def _plain_sentences(texts: Iterable[str]) -> set[str]:
    return {_plain(each) for text in texts for each in sentences(text)}
