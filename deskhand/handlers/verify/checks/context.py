"""Everything that any check may need. Only `siblings` comes from `decide`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from deskhand.context.records import RecordFinder
from deskhand.context.search.tenant_index import IndexCache
from deskhand.domain.actions import Action, Reply
from deskhand.domain.conversation import Conversation
from deskhand.domain.evidence import Evidence, Profile
from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Context, Interpretation
from deskhand.domain.recorded_reads import ReadRecorder
from deskhand.handlers.verify.checks.wording import ExpectedWording
from deskhand.inference.grounding.check import Grounder
from deskhand.inference.llm.assistant import LlmSession
from deskhand.inference.onnx.entailment import Entailment
from deskhand.workspace.settings import Workspace


@dataclass(frozen=True)
class CheckModels:
    """Needed only for free text, so most tickets never touch them."""

    grounder: Grounder
    entailment: Entailment
    encoder: Encoder
    indexes: IndexCache
    records: RecordFinder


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
    doc_versions: Mapping[str, str]
    """The current version of each cited doc that the database lets the recipient see."""
    check_models: CheckModels
    llm: LlmSession
    is_reviewed: bool
    """A person is approving it."""
    reads: ReadRecorder
    edited_from: str | None = None
    """The text of the draft, which passed the checks, if a person has changed it."""
    own_records: Sequence[Evidence] = ()
    """Rows of the customer's that the playbook did not fetch, and that such an edit may tell of."""

    @cached_property
    def evidence(self) -> list[Evidence]:
        """A suggested passage counts only once the language model's reply cites it."""
        if self.context is None:
            return []
        found = [each for findings in self.context.findings for each in findings.evidence]
        replies = [each for each in self.siblings if isinstance(each, Reply)]
        cited = [
            each
            for findings in self.context.findings
            for each in findings.suggestions
            if any(reply.cites(each) for reply in replies) and each not in found
        ]
        return [*found, *cited, *filter(None, [self.context.profile.record])]

    @cached_property
    def shown_evidence(self) -> list[Evidence]:
        """What a reviewer sees beside the draft and may tell the recipient, cited or not."""
        findings = self.context.findings if self.context else ()
        suggested = [each for found in findings for each in found.suggestions]
        shown = (*self.evidence, *suggested, *self.own_records)
        return [each for each in shown if self.recipient.may_see(each)]

    def cited(self, ids: Collection[str]) -> list[Evidence]:
        return [each for each in self.evidence if each.source_id in ids]

    @property
    def recipient(self) -> Profile:
        return self.context.profile if self.context else Profile()

    @property
    def interpretation(self) -> Interpretation | None:
        return self.context.interpretation if self.context else None

    @property
    def is_closing(self) -> bool:
        return self.interpretation is not None and self.interpretation.role == "closing"

    @property
    def workflows_called(self) -> list[str]:
        """The workflows that have succeeded for the message that is being answered."""
        message = self.interpretation.message if self.interpretation else None
        return [workflow for about, workflow in self.conversation.calls if about == message]

    @cached_property
    def wording(self) -> ExpectedWording:
        return ExpectedWording(self.workspace, self.context)
