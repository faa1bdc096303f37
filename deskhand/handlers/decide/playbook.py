"""What to do about one request: answer it, ask something, refuse it, or hand it over."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from deskhand.context.template_scope import build_scope, by_need
from deskhand.domain.actions import Call, EscalationReason, Purpose
from deskhand.domain.evidence import Evidence, Missing
from deskhand.domain.payloads import Context
from deskhand.templates import sandbox
from deskhand.workspace.playbooks import RecordsNeed, Rule, answers_ticket
from deskhand.workspace.settings import Workspace

_MAX_QUESTIONS = 2
# Below this the intent is more likely wrong than right, and a draft would only mislead.
_MIN_CONFIDENCE = 0.5
_CITATION_ORDER = ("doc", "record", "log", "fact")
_REASONS_FOR_MISSING = {
    "not_permitted": EscalationReason.UNVERIFIED,
    "source_down": EscalationReason.SOURCE_DOWN,
    "conflict": EscalationReason.CONFLICT,
}


@dataclass(frozen=True)
class ReplyPart:
    purpose: Purpose
    body: str
    citations: tuple[str, ...] = ()
    asks: tuple[str, ...] = ()
    call: Call | None = None
    """The call that must succeed before this part is sent."""
    quoted: Evidence | None = None
    """The doc, when this is a quotation."""


class HandOver(Exception):  # noqa: N818
    """Raised wherever it turns out that a person has to take the request."""

    def __init__(self, reason: str, why: str) -> None:
        super().__init__(why)
        self.reason, self.why = reason, why


def render_template(
    workspace: Workspace, template: str, language: str, scope: sandbox.TemplateVariables
) -> str:
    source = _source(workspace, template, language)
    try:
        return sandbox.render(source, scope)
    except sandbox.TemplateError as error:
        why = f"{template} cannot be filled in: {error}."
        raise HandOver(EscalationReason.PLAYBOOK_ERROR, why) from None


def _source(workspace: Workspace, template: str, language: str) -> str:
    source = workspace.template(template, language)
    if source is None:
        why = f"There is no template {template} for the language {language}."
        raise HandOver(EscalationReason.LANGUAGE, why)
    return source


class PlaybookRun:
    """One request, with its playbook and its evidence."""

    def __init__(
        self, workspace: Workspace, context: Context, position: int, questions: int
    ) -> None:
        self._workspace, self._context, self._questions = workspace, context, questions
        self._reading = context.interpretation
        self._request = self._reading.requests[position]
        self._findings = context.findings[position]
        self._playbook = workspace.playbook(self._request.intent)
        self._visible = tuple(filter(context.profile.may_see, self._findings.evidence))
        self.scope = self._scope(self._findings.evidence)

    def outcome(self) -> ReplyPart:
        """Raises HandOver when a person has to take it."""
        if question := self._question_about_intent() or self._question_about_fields():
            return question
        if missing := next(iter(self._required_but_missing()), None):
            raise _hand_over_for(missing)
        consulted: set[str] = set()
        for rule in self._playbook.rules:
            consulted |= sandbox.names_in_expression(rule.when) if rule.when else set()
            if self._holds(rule):
                return self._follow(rule, consulted)
        if self._playbook.template:
            return self._fill("answer", self._playbook.template, consulted)
        return self._quote()

    def _question_about_intent(self) -> ReplyPart | None:
        request, playbooks = self._request, self._workspace.playbooks
        if request.confident or request.intent not in playbooks or not self._is_specific():
            return None
        runner_up = playbooks.get(request.runner_up or "")
        if runner_up and runner_up.description and self._playbook.description:
            options = [self._playbook.description, runner_up.description]
            return self._ask("which.j2", (), {"options": options})
        if request.confidence < _MIN_CONFIDENCE:
            why = f"It may be about {request.intent}, but that is unsure"
            raise HandOver(EscalationReason.UNSURE, f"{why} ({request.confidence:.0%}).")
        return None

    def _is_specific(self) -> bool:
        """A playbook that only quotes the docs does no harm when it is the wrong one."""
        return bool(self._playbook.rules or self._playbook.template or self._playbook.requires)

    def _question_about_fields(self) -> ReplyPart | None:
        lacking = self._required_but_missing()
        if any(each.cause not in ("ambiguous", "not_found") for each in lacking):
            return None
        wanted = list(self._playbook.requires)
        for each in lacking:
            need = self._playbook.needs.get(each.need)
            if each.cause == "ambiguous" and isinstance(need, RecordsNeed):
                wanted += need.match.values()
        absent = tuple(name for name in dict.fromkeys(wanted) if not self._reading.fields.get(name))
        return self._ask("ask.j2", absent, {"wanted": absent}) if absent else None

    def _required_but_missing(self) -> list[Missing]:
        required = {need.need for need in self._findings.plan if need.required}
        missing = [each for each in self._findings.missing if each.need in required]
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
        if rule.ask:
            return self._ask("ask.j2", (rule.ask,), {"wanted": [rule.ask]})
        if rule.call and rule.answer:
            call = self._call(rule.call, rule.arguments, consulted)
            return replace(self._fill("answer", rule.answer, consulted), call=call)
        if template := rule.answer or rule.refuse:
            return self._fill("answer" if rule.answer else "refuse", template, consulted)
        raise HandOver(EscalationReason.PLAYBOOK, str(rule.hand_over))

    def _call(self, workflow: str, expressions: dict[str, str], consulted: set[str]) -> Call:
        if self._context.profile.customer_id is None:
            why = f"Only a verified customer can have {workflow} called."
            raise HandOver(EscalationReason.UNVERIFIED, why)
        used = consulted.union(*map(sandbox.names_in_expression, expressions.values()))
        try:
            values = {
                name: sandbox.evaluate(each, self.scope) for name, each in expressions.items()
            }
            return Call(workflow=workflow, arguments=values, citations=self._citations(used))
        except (sandbox.TemplateError, ValidationError) as error:
            cause = str(error).partition("\n")[0]
            why = f"{workflow} lacks an argument: {cause}."
            raise HandOver(EscalationReason.PLAYBOOK_ERROR, why) from None

    def _ask(
        self, template: str, fields: tuple[str, ...], scope: sandbox.TemplateVariables
    ) -> ReplyPart:
        if self._questions >= _MAX_QUESTIONS:
            why = "We have asked twice and still lack what we need."
            raise HandOver(EscalationReason.UNCLEAR, why)
        body = self._render(template, {**scope, "again": self._questions > 0})
        return ReplyPart("clarify", body, asks=fields)

    def _fill(self, purpose: Purpose, template: str, consulted: set[str]) -> ReplyPart:
        body = self._render(template, self._scope(self._visible))
        source = _source(self._workspace, template, self._reading.signals.language)
        return ReplyPart(
            purpose, body, self._citations(consulted | sandbox.names_in_template(source))
        )

    def _quote(self) -> ReplyPart:
        name = next(name for name, need in self._playbook.plan.items() if answers_ticket(need))
        if missing := next((each for each in self._findings.missing if each.need == name), None):
            if missing.options:
                return self._ask("which.j2", (), {"options": missing.options})
            if missing.cause == "not_found":
                why = "No doc that this sender may see answers it."
                raise HandOver(EscalationReason.NO_ANSWER, why)
            raise _hand_over_for(missing)
        body = self._render("passage.j2", {"doc": self._scope(self._visible).get(name)})
        doc = next(each for each in self._visible if each.need == name)
        return ReplyPart("answer", body, self._citations([name]), quoted=doc)

    def _render(self, template: str, scope: sandbox.TemplateVariables) -> str:
        return render_template(self._workspace, template, self._reading.signals.language, scope)

    def _scope(self, evidence: tuple[Evidence, ...]) -> dict[str, Any]:
        findings = self._findings.model_copy(update={"evidence": evidence})
        return build_scope(
            self._playbook, findings, self._reading, self._context.profile, self._context.as_of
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
