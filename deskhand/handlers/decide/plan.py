"""What the playbooks say to do about a message. It depends on the context alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from deskhand.context.template_scope import given_name
from deskhand.domain.actions import Call, CitedSentence, EscalationReason, Purpose, Reply
from deskhand.domain.payloads import Context, Interpretation, Topic
from deskhand.domain.records import leaves
from deskhand.domain.util.strings import comparison_key
from deskhand.handlers.decide.doc_questions import DocQuestion, doc_question
from deskhand.handlers.decide.playbook import PlaybookRun
from deskhand.handlers.decide.reply_parts import HandOver, ReplyPart, render_template
from deskhand.handlers.decide.routing import most_serious_concern
from deskhand.text.sentences import split_sentences
from deskhand.workspace.settings import Workspace

_PURPOSE_PRECEDENCE: tuple[Purpose, ...] = ("clarify", "answer", "refuse", "acknowledge")
_CORRECTABLE = (EscalationReason.MISSING_EVIDENCE, EscalationReason.PLAYBOOK)
# Only the start of an earlier reply is kept.
_COMPARED_LENGTH = 200
_QUESTION = re.compile(r"\?|^\W*(?:how|wh(?:at|en|ere|ich))\b", re.IGNORECASE)
CONCERN_DESCRIPTIONS = {
    "wants_person": "The customer asks for a person.",
    "legal": "The customer mentions legal action.",
    "chargeback": "The customer mentions a chargeback or a payment dispute.",
    "security": "The customer reports a security problem.",
    "data_protection": "The customer makes a request about their personal data.",
    "danger": "Someone may be in danger.",
}


@dataclass
class ResponsePlan:
    """Each request ends up either as a part of the reply or as a hand-over."""

    parts: list[ReplyPart] = field(default_factory=list)
    hand_overs: list[HandOver] = field(default_factory=list)
    questions: list[DocQuestion] = field(default_factory=list)
    """The requests that a language model may answer in place of their part or hand-over."""
    sentences: list[CitedSentence] = field(default_factory=list)
    """What it wrote."""
    pending: list[str] = field(default_factory=list)
    """The ids of the requests that wait for the customer."""
    topic: Topic = field(default_factory=dict)

    @property
    def call(self) -> Call | None:
        return next((each.call for each in self.parts if each.call), None)


def playbook_runs(workspace: Workspace, context: Context) -> list[PlaybookRun]:
    positions = range(len(context.interpretation.requests))
    return [PlaybookRun(workspace, context, at) for at in positions]


def plan_response(
    workspace: Workspace, context: Context, runs: Sequence[PlaybookRun]
) -> ResponsePlan:
    reading, plan = context.interpretation, ResponsePlan()
    if reason := _why_only_a_person(workspace, context):
        plan.hand_overs.append(reason)
        runs = [
            each for each in runs if each.request.move == "bot" and reason.reason == "wants_person"
        ]
    for run in runs:
        outcome: ReplyPart | HandOver
        try:
            outcome = _unless_repeated(workspace, reading, run, run.outcome())
            _add(plan, outcome)
        except HandOver as hand_over:
            hand_over.is_provisional = hand_over.reason in _CORRECTABLE and run.rests_on_typed_id
            outcome = hand_over
            plan.hand_overs.append(hand_over)
        plan.topic = _joined(plan.topic, run.topic)
        if question := doc_question(context, reading.requests.index(run.request), outcome):
            plan.questions.append(question)
    return plan


def _joined(topic: Topic, more: Topic) -> Topic:
    """After an answer about two orders, "the second" is one of those."""
    ids = {
        k: [*leaves(topic[k]), v]
        for k, v in more.items()
        if isinstance(v, str) and topic.get(k, v) != v
    }
    return more | topic | {name: list[JsonValue](values) for name, values in ids.items()}


def _why_only_a_person(workspace: Workspace, context: Context) -> HandOver | None:
    reading = context.interpretation
    if concern := most_serious_concern(context):
        return HandOver(concern, CONCERN_DESCRIPTIONS[concern])
    if (language := reading.signals.language) not in workspace.settings.languages:
        why = f"The language ({language}) is not one that is set up."
        return HandOver(EscalationReason.LANGUAGE, why)
    if reading.move == "not_helped":
        return HandOver(
            EscalationReason.NOT_HELPED, "The customer says that our answer did not help."
        )
    if reading.move == "withdraw":
        why = "The customer takes back or changes what they agreed to. Check what has been done."
        return HandOver(EscalationReason.CHANGED_MIND, why)
    return None


def _unless_repeated(
    workspace: Workspace, reading: Interpretation, run: PlaybookRun, part: ReplyPart
) -> ReplyPart:
    """An answer is sent again only to someone who asks, and it then says that it is a repeat."""
    sent = [each.text for each in reading.earlier if each.author == "agent"]
    start = comparison_key(part.body)[:_COMPARED_LENGTH]
    is_sent = (
        any(start in comparison_key(each) for each in sent) and len(part.body) > _COMPARED_LENGTH
    )
    last = reading.last_answer
    if (
        part.question
        or part.call
        or not (is_sent or (last and comparison_key(part.body) in comparison_key(last.text)))
    ):
        return part
    said = (run.request.follow_ups or [run.request])[-1].text
    is_plain_question = _QUESTION.search(said) and len(split_sentences(said)) == 1
    if part.citations and not (
        reading.move in ("repeat", "likewise", "hypothetical") or is_plain_question
    ):
        why = "The only answer that we have is the one already sent."
        raise HandOver(EscalationReason.NOT_HELPED, why)
    lead = render_template(
        workspace, "repeat.j2", reading.signals.language, {"asked": reading.move == "repeat"}
    )
    return replace(part, body=f"{lead}\n\n{part.body}")


def _add(plan: ResponsePlan, outcome: ReplyPart) -> None:
    if outcome in plan.parts:
        return
    if outcome.question:
        plan.pending.append(outcome.question.request)
        # With two questions in one reply, nobody could tell which of them a yes answers.
        if not outcome.body or any(each.question for each in plan.parts):
            return
    if outcome.call and plan.call:
        why = f"The ticket also needs {outcome.call.workflow} to be called."
        raise HandOver(EscalationReason.PLAYBOOK, why)
    plan.parts.append(outcome)


def courtesy(workspace: Workspace, context: Context) -> ResponsePlan:
    """The plan for a message that wants nothing."""
    reading = context.interpretation
    scope = {"thanked": reading.move in ("thanks", "helped")}
    try:
        body = render_template(workspace, "courtesy.j2", reading.signals.language, scope)
    except HandOver:
        return ResponsePlan()
    return ResponsePlan([ReplyPart("acknowledge", body)] if body else [])


def compose_reply(workspace: Workspace, context: Context, plan: ResponsePlan) -> Reply:
    """Raises HandOver if the wording cannot be filled in."""
    language = context.interpretation.signals.language
    parts = sorted(plan.parts, key=lambda each: each.question is not None)
    question = next((each.question for each in parts if each.question), None)
    if plan.hand_overs:
        notice = render_template(workspace, "hand_over.j2", language, {"partly": bool(parts)})
        parts.append(ReplyPart("acknowledge", notice))
    body = "\n\n".join(dict.fromkeys(each.body for each in parts))
    return Reply(
        purpose=min((each.purpose for each in parts), key=_PURPOSE_PRECEDENCE.index),
        text=with_layout(workspace, context, body),
        citations=tuple(dict.fromkeys(id for each in parts for id in each.citations)),
        asks=question.asks if question else (),
        question=question,
        pending=tuple(dict.fromkeys(plan.pending)),
        values=plan.topic,
        sentences=tuple(plan.sentences),
    )


def with_layout(workspace: Workspace, context: Context, body: str) -> str:
    scope = {
        "name": given_name(context.interpretation, context.profile),
        "body": body,
        "signature": workspace.settings.replies.signature,
    }
    return render_template(workspace, "layout.j2", context.interpretation.signals.language, scope)
