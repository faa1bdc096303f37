"""Words a question about one request: in other words the second time, and never a third time."""

from collections.abc import Sequence
from dataclasses import dataclass

from deskhand.domain.actions import EscalationReason
from deskhand.domain.evidence import Missing
from deskhand.domain.moves import CONFIRMATION, Confirmation, Question
from deskhand.domain.payloads import Interpretation, Request
from deskhand.handlers.decide.reply_parts import (
    HandOver,
    ReplyPart,
    render_template,
    template_source,
)
from deskhand.templates import sandbox
from deskhand.workspace.playbooks import Slot
from deskhand.workspace.settings import Workspace

_MAX_TIMES_ASKED = 2


@dataclass(frozen=True)
class QuestionWriter:
    workspace: Workspace
    reading: Interpretation
    request: Request

    @property
    def is_resumed(self) -> bool:
        """Whether the message was about something else, and this request has only been waiting."""
        times = [self.request.written_at, *(each.written_at for each in self.request.follow_ups)]
        return bool(self.request.asked) and self.reading.written_at not in times

    def open_question(self, template: str, scope: sandbox.TemplateVariables) -> ReplyPart:
        """A question that names no slot."""
        return self._ask(template, Question(request=self.request.id), scope)

    def for_fields(self, names: Sequence[str]) -> ReplyPart:
        return self._ask("ask.j2", Question(request=self.request.id, asks=names), {"wanted": names})

    def for_row(
        self, asks: str, noun: str, missing: Missing, citations: Sequence[str]
    ) -> ReplyPart:
        scope = {**_choices(missing), "noun": noun, "many": False}
        return self._ask("choose.j2", self._question(asks, missing), scope, citations)

    def for_slot(
        self,
        slot: Slot,
        missing: Missing,
        scope: sandbox.TemplateVariables,
        citations: Sequence[str],
    ) -> ReplyPart:
        question, scope = self._question(missing.need, missing), {**scope, **_choices(missing)}
        times = self.request.asked.count(question)
        cannot_ask = times >= _MAX_TIMES_ASKED or not missing.choices
        if slot.unmatched and missing.cause == "not_found" and cannot_ask:
            body = self._render(slot.unmatched, {**scope, "again": False})
            return ReplyPart("refuse", body, tuple(citations))
        if slot.choose and not missing.choices:
            why = f"Missing {missing.need}: {missing.detail}."
            raise HandOver(EscalationReason.MISSING_EVIDENCE, why)
        # The team's own wording is set aside where it would repeat itself, or ignore a mismatch.
        needed = {"again"} if times else set()
        needed |= {"unmatched"} if missing.unmatched else set()
        if slot.ask and needed <= sandbox.names_in_template(self._source(slot.ask)):
            return self._ask(slot.ask, question, scope, citations)
        noun = slot.description or missing.need.replace("_", " ")
        if slot.type:
            return self._ask("value.j2", question, {"noun": noun, "type": slot.type})
        return self._ask(
            "choose.j2", question, {**scope, "noun": noun, "many": slot.many}, citations
        )

    def for_confirmation(self, confirmation: Confirmation, citations: Sequence[str]) -> ReplyPart:
        question = Question(request=self.request.id, asks=(CONFIRMATION,), confirms=confirmation)
        return self._ask("confirm.j2", question, {"summary": confirmation.summary}, citations)

    def _question(self, asks: str, missing: Missing) -> Question:
        return Question(
            request=self.request.id,
            asks=(asks,),
            options=tuple(each.id for each in missing.choices),
            about=missing.about.id if missing.about else None,
        )

    def _ask(
        self,
        template: str,
        question: Question,
        scope: sandbox.TemplateVariables,
        citations: Sequence[str] = (),
    ) -> ReplyPart:
        times = self.request.asked.count(question)
        if times >= _MAX_TIMES_ASKED and self.is_resumed:
            # The customer has other questions first. The request stays open, with no nagging.
            return ReplyPart("clarify", "", question=question)
        if times >= _MAX_TIMES_ASKED:
            why = "We have asked twice and still lack what we need."
            raise HandOver(EscalationReason.UNCLEAR, why)
        body = self._render(template, {**scope, "again": times > 0, "resumed": self.is_resumed})
        return ReplyPart("clarify", body, tuple(citations), question)

    def _render(self, template: str, scope: sandbox.TemplateVariables) -> str:
        return render_template(self.workspace, template, self.reading.signals.language, scope)

    def _source(self, template: str) -> str:
        return template_source(self.workspace, template, self.reading.signals.language)


def _choices(missing: Missing) -> dict[str, object]:
    return {
        "choices": [each.label for each in missing.choices],
        "more": missing.more,
        "unmatched": missing.unmatched,
        "about": missing.about.label if missing.about else None,
    }
