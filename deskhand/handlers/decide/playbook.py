"""What to do about one request: answer it, ask something, refuse it, or hand it over."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pydantic import JsonValue, ValidationError

from deskhand.context.template_scope import build_scope, by_need
from deskhand.domain.actions import Call, EscalationReason, Purpose
from deskhand.domain.evidence import Evidence, Missing
from deskhand.domain.moves import CONFIRMATION, Confirmation
from deskhand.domain.payloads import Context, Topic
from deskhand.handlers.decide.questions import QuestionWriter
from deskhand.handlers.decide.reply_parts import (
    HandOver,
    ReplyPart,
    render_template,
    template_source,
)
from deskhand.templates import sandbox
from deskhand.workspace.playbooks import RecordsNeed, Rule, answers_ticket
from deskhand.workspace.settings import Workspace

# Below this the intent is more likely wrong than right, and a draft would only mislead.
_MIN_CONFIDENCE = 0.5
# From this confidence on, "is this about X or Y?" annoys more people than a wrong guess would.
_CLEAR_LEAD = 0.6
_CITATION_ORDER = ("doc", "record", "log", "fact")
_REASONS_FOR_MISSING = {
    "not_permitted": EscalationReason.UNVERIFIED,
    "source_down": EscalationReason.SOURCE_DOWN,
    "conflict": EscalationReason.CONFLICT,
}


class PlaybookRun:
    """One request, with its playbook and its evidence."""

    def __init__(self, workspace: Workspace, context: Context, position: int) -> None:
        self._workspace, self._context = workspace, context
        self._reading = context.interpretation
        self.request = self._reading.requests[position]
        self._fields = self._reading.fields_of(self.request)
        self._findings = context.findings[position]
        self._missing = {each.need: each for each in self._findings.missing}
        self._playbook = workspace.playbook(self.request.playbook)
        self._visible = tuple(filter(context.profile.may_see, self._findings.evidence))
        self._questions = QuestionWriter(workspace, self._reading, self.request)
        self.scope = self._scope(self._findings.evidence)

    def outcome(self) -> ReplyPart:
        """Raises HandOver when a person has to take it."""
        match self.request.move:
            case "greet":
                return self._questions.open_question("greeting.j2", {})
            case "bot":
                return ReplyPart("answer", self._render("bot.j2", {}))
            case "negation":
                return ReplyPart("answer", self._render("unchanged.j2", {"declined": False}))
        if self._shown and self._reading.move == "decline":
            return self._after_no()
        return self._by_rules()

    @property
    def rests_on_typed_id(self) -> bool:
        return any(self._fields.get(name) for name in self._playbook.wanted_fields)

    @property
    def topic(self) -> Topic:
        """The ids of the rows that it is about, and its other slots' values."""
        scope, topic = self._scope(self._visible), dict[str, JsonValue]()
        for name, need in self._playbook.needs.items():
            if isinstance(need, RecordsNeed) and need.one and (row := scope.get(name)):
                column = next(iter(need.match), "id")
                topic |= dict.fromkeys([name, *need.match.values()][:2], row.get(column))
        for name, slot in self._playbook.slots.items():
            if (value := scope.get(name)) and slot.choose:
                rows = value if isinstance(value, list) else [value]
                topic[name] = [row[slot.id] for row in rows]
            elif value:
                topic[name] = value
        return topic

    @property
    def _shown(self) -> Confirmation | None:
        """The summary that this message follows, if it was about this request."""
        question = self._reading.answers
        return question.confirms if question and question.request == self.request.id else None

    def _after_no(self) -> ReplyPart:
        """ "No, the black one" gets a new summary. Any other no ends the request."""
        try:
            question = (part := self._by_rules()).question
            if question and question.confirms not in (None, self._shown):
                return part
        except HandOver:
            pass
        return ReplyPart("answer", self._render("unchanged.j2", {"declined": True}))

    def _by_rules(self) -> ReplyPart:
        if question := self._question_about_intent() or self._question_about_needs():
            return question
        if missing := next(iter(self._required_but_missing()), None):
            raise _hand_over_for(missing)
        consulted: set[str] = set()
        for rule in self._playbook.rules:
            consulted |= sandbox.names_in_expression(rule.when) if rule.when else set()
            if question := self._question_about_slots(consulted):
                return question
            is_past_step = rule.result in self.scope and not rule.answer
            if not is_past_step and self._holds(rule):
                return self._follow(rule, consulted)
        if self._playbook.template:
            return self._fill("answer", self._playbook.template, consulted)
        return self._quote()

    def _question_about_intent(self) -> ReplyPart | None:
        request, playbooks = self.request, self._workspace.playbooks
        if request.confident or request.playbook not in playbooks or not self._playbook.is_specific:
            return None
        if request.confidence >= (_CLEAR_LEAD if request.runner_up else _MIN_CONFIDENCE):
            return None
        other = playbooks.get(request.runner_up or "")
        if other and other.description and self._playbook.description:
            options = [self._playbook.description, other.description]
            return self._questions.open_question("which.j2", {"options": options})
        if request.confidence >= _MIN_CONFIDENCE:
            return None
        if self._playbook.slots:
            return self._questions.open_question("unsure.j2", {})
        why = f"It may be about {request.intent}, but that is unsure ({request.confidence:.0%})."
        raise HandOver(EscalationReason.UNSURE, why)

    def _question_about_needs(self) -> ReplyPart | None:
        lacking, language = self._required_but_missing(), self._reading.signals.language
        causes = {each.cause for each in lacking}
        if "not_permitted" in causes and self._workspace.template("verify.j2", language):
            if self.request.asked and not self._questions.is_resumed:
                return None
            return self._questions.open_question("verify.j2", {})
        if causes - {"ambiguous", "not_found"}:
            return None
        absent = [name for name in self._playbook.requires if not self._fields.get(name)]
        for each in lacking:
            need = self._playbook.needs.get(each.need)
            if each.choices and isinstance(need, RecordsNeed):
                asks = next(iter(need.match.values()), each.need)
                if not set(absent) - {asks}:
                    return self._questions.for_row(asks, each.need.replace("_", " "), each, ())
                absent.append(asks)
        return self._questions.for_fields(tuple(dict.fromkeys(absent))) if absent else None

    def _question_about_slots(self, names: Iterable[str]) -> ReplyPart | None:
        """Asks for the first slot that any of these names is waiting for."""
        awaited = {self._missing[each].waits_for for each in names if each in self._missing}
        name = next((each for each in self._playbook.slots if each in awaited), None)
        if name is None:
            return None
        if self._playbook.results & self.scope.keys():
            raise HandOver(EscalationReason.PLAYBOOK_ERROR, f"A later step lacks the slot {name}.")
        slot, scope = self._playbook.slots[name], self._scope(self._visible)
        used = set(self._playbook.derived[name])
        used.update(*(self._names_in(each) for each in (slot.ask, slot.unmatched) if each))
        return self._questions.for_slot(slot, self._missing[name], scope, self._citations(used))

    def _required_but_missing(self) -> list[Missing]:
        required = {need.need for need in self._findings.plan if need.required}
        missing = [e for e in self._findings.missing if e.need in required and not e.waits_for]
        # Without the customer's plan and region, we cannot even tell which doc applies.
        unknown = self._context.profile.missing
        return [unknown, *missing] if unknown and unknown.cause == "source_down" else missing

    def _holds(self, rule: Rule) -> bool:
        try:
            return rule.when is None or bool(sandbox.evaluate(rule.when, self.scope))
        except sandbox.TemplateError as error:
            why = f"Cannot tell whether {rule.when}: {error}."
            raise HandOver(EscalationReason.MISSING_EVIDENCE, why) from None

    def _follow(self, rule: Rule, consulted: set[str]) -> ReplyPart:
        if rule.ask in self._playbook.slots:
            if question := self._question_about_slots([str(rule.ask)]):
                return question
            raise HandOver(EscalationReason.PLAYBOOK_ERROR, f"A rule asks for {rule.ask} again.")
        if rule.ask:
            return self._questions.for_fields((rule.ask,))
        if rule.call and rule.result not in self.scope:
            return self._call_or_question(rule, rule.call, consulted)
        if template := rule.answer or rule.refuse:
            return self._fill("answer" if rule.answer else "refuse", template, consulted)
        raise HandOver(EscalationReason.PLAYBOOK, str(rule.hand_over))

    def _call_or_question(self, rule: Rule, workflow: str, consulted: set[str]) -> ReplyPart:
        if self._context.profile.customer_id is None:
            why = f"Only a verified customer can have {workflow} called."
            raise HandOver(EscalationReason.UNVERIFIED, why)
        used = consulted.union(*map(sandbox.names_in_expression, rule.arguments.values()))
        used |= self._names_in(rule.confirm) if rule.confirm else set()
        needed = used | (self._names_in(rule.answer) if rule.answer else set())
        if question := self._question_about_slots(needed):
            return question
        call = self._call(rule, workflow, used)
        if rule.confirm:
            summary = self._render(rule.confirm, self._scope(self._visible))
            due = Confirmation(workflow=workflow, arguments=call.arguments, summary=summary)
            if not self._is_agreed(due):
                return self._questions.for_confirmation(due, call.citations)
        if rule.answer and not rule.result:
            return replace(self._fill("answer", rule.answer, consulted), call=call)
        return ReplyPart("answer", "", call=call)

    def _is_agreed(self, due: Confirmation) -> bool:
        if due == self._shown and self._reading.move == "correct":
            why = "The customer wants something in our summary changed, and it is not clear what."
            raise HandOver(EscalationReason.UNCLEAR, why)
        is_yes = self._reading.move == "agree" and CONFIRMATION not in self._missing
        return is_yes and due == self._shown

    def _call(self, rule: Rule, workflow: str, used: set[str]) -> Call:
        is_repeatable = self._workspace.settings.workflows[workflow].repeatable
        try:
            return Call(
                workflow=workflow,
                arguments={k: sandbox.evaluate(v, self.scope) for k, v in rule.arguments.items()},
                citations=self._citations(used),
                request=self.request.id if is_repeatable and self.request.id else None,
                result=rule.result,
                needs_consent=bool(rule.confirm),
            )
        except (sandbox.TemplateError, ValidationError) as error:
            cause = str(error).partition("\n")[0]
            why = f"{workflow} lacks an argument: {cause}."
            raise HandOver(EscalationReason.PLAYBOOK_ERROR, why) from None

    def _fill(self, purpose: Purpose, template: str, consulted: set[str]) -> ReplyPart:
        names = self._names_in(template)
        if question := self._question_about_slots(names):
            return question
        body = self._render(template, self._scope(self._visible))
        return ReplyPart(purpose, body, self._citations(consulted | names))

    def _quote(self) -> ReplyPart:
        name = next(name for name, need in self._playbook.plan.items() if answers_ticket(need))
        if missing := self._missing.get(name):
            if missing.options:
                return self._questions.open_question("which.j2", {"options": missing.options})
            if missing.cause == "not_found":
                why = "No doc that this sender may see answers it."
                raise HandOver(EscalationReason.NO_ANSWER, why)
            raise _hand_over_for(missing)
        body = self._render("passage.j2", {"doc": self._scope(self._visible).get(name)})
        doc = next(each for each in self._visible if each.need == name)
        return ReplyPart("answer", body, self._citations([name]), quoted=doc)

    def _render(self, template: str, scope: sandbox.TemplateVariables) -> str:
        return render_template(self._workspace, template, self._reading.signals.language, scope)

    def _names_in(self, template: str) -> frozenset[str]:
        source = template_source(self._workspace, template, self._reading.signals.language)
        return sandbox.names_in_template(source)

    def _scope(self, evidence: tuple[Evidence, ...]) -> dict[str, Any]:
        findings, context = self._findings.model_copy(update={"evidence": evidence}), self._context
        return build_scope(
            self._playbook, findings, self.request, self._reading, context.profile, context.as_of
        )

    def _citations(self, names: Iterable[str]) -> tuple[str, ...]:
        sources = [*self._visible, *filter(None, [self._context.profile.record])]
        served = by_need(sources)
        used = [each for name in names for each in served.get(name, [])]
        ids = {id for each in used for id in (each.source_id, *each.inputs)}
        cited = sorted(
            (each for each in sources if each.source_id in ids),
            key=lambda each: _CITATION_ORDER.index(each.kind),
        )
        return tuple(dict.fromkeys(each.source_id for each in cited))


def _hand_over_for(missing: Missing) -> HandOver:
    reason = _REASONS_FOR_MISSING.get(missing.cause, EscalationReason.MISSING_EVIDENCE)
    return HandOver(reason, f"Missing {missing.need}: {missing.detail}.")
