"""interpret: what a message says, who wrote it, and what they want."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from deskhand.context.records import RecordFinder
from deskhand.context.search.spelling import correct_typos
from deskhand.context.search.terms import stem_each, stems
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.conversation.state import Task
from deskhand.domain.events import AnyEvent
from deskhand.domain.models import Encoder, IntentModel, Prediction
from deskhand.domain.payloads import Concern, Fields, Interpretation, Request, Signals, Verdict
from deskhand.domain.ports import ActiveModel, IntentModels, Job
from deskhand.domain.tickets import Customer, Ticket
from deskhand.handlers import Outputs
from deskhand.handlers.interpret.requests import (
    SHORT_MESSAGE,
    UNKNOWN,
    continue_requests,
    merge_requests,
    predict,
    request_of,
    requests_in,
    subject_to_read,
    truncated,
)
from deskhand.handlers.interpret.threads import (
    continues,
    in_burst,
    is_unhandled,
    no_reply_reason,
    open_task,
    role_of,
)
from deskhand.handlers.llm_session import consult
from deskhand.handlers.superseded_drafts import unannounced_call, withdrawn
from deskhand.inference.llm.assistant import Assistant, Consultation
from deskhand.inference.parallel import parallel_map
from deskhand.inference.signals import SignalReader
from deskhand.text.email.message_parts import MessageParts, remainder, split_message
from deskhand.text.email.signatures import is_only_signature
from deskhand.text.fields.extractor import FieldExtractor
from deskhand.workspace.settings import Workspace

_MAX_FIELD_VALUES = 50
# A title may be a subject that was cut short.
_TITLE_PREFIX_LENGTH = 100
# A language model's pick is not calibrated. It is enough for a draft, and never `confident`.
_LLM_CONFIDENCE = 0.5


@dataclass(frozen=True)
class _Message:
    job: Job
    ticket: Ticket
    parts: MessageParts
    whole: str
    """The text, with the subject when that opens the conversation."""
    words: str
    """`whole`, truncated to the length that the models read."""
    material: str
    remainder: str
    """Whatever else it holds that this conversation has not seen. It is read for concerns only."""


class _Utterance(NamedTuple):
    written_at: datetime
    words: str
    prediction: Prediction
    """What the words seem to ask when read by themselves."""
    attached: Fields
    """The fields found in its attachments and forwarded text."""


class _Understanding(NamedTuple):
    requests: tuple[Request, ...]
    fields: Fields
    signals: Signals
    continues: bool


class Interpreter:
    def __init__(
        self,
        workspace: Workspace,
        models: IntentModels,
        encoder: Encoder,
        assistant: Assistant,
        records: RecordFinder,
    ) -> None:
        self._assistant, self._records = assistant, records
        settings = workspace.settings
        self._workspace, self._models = workspace, models
        self._fields = FieldExtractor(settings.fields, settings.products, settings.day_first)
        self._known = Counter(stem for each in workspace.examples for stem in stems(each.text))
        self._signals = SignalReader(encoder, settings.languages[0])

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        models = {tenant: self._models.active(tenant) for tenant in {j.event.tenant for j in jobs}}
        messages = [_message(job, models[job.event.tenant].model) for job in jobs]
        return parallel_map(lambda m: self._interpret(m, models[m.job.event.tenant]), messages)

    def _interpret(self, message: _Message, active: ActiveModel) -> list[Model]:
        message.job.reads.model = active.version
        reading = self._read(message, active)
        llm = consult(self._assistant, message.job, reading.customer)
        if reading.role == "request" and active.model and self._assistant.has("interpret"):
            reading = self._ask_llm(reading, active.model, llm)
        return [reading, *_withdrawn(reading, message.job.conversation), *llm.calls]

    def _ask_llm(
        self, reading: Interpretation, model: IntentModel, llm: Consultation
    ) -> Interpretation:
        main, *others = reading.requests
        described = {name: each.description for name, each in self._workspace.playbooks.items()}
        intents = {name: described.get(name, "") for name in model.intents}
        if main.confident or others or not (intent := llm.interpret(main.text, intents)):
            return reading
        confidence = max(main.confidence if intent == main.intent else 0, _LLM_CONFIDENCE)
        chosen = Request(text=main.text, intent=intent, confidence=confidence, confident=False)
        return reading.model_copy(update={"requests": (chosen,)})

    def _read(self, message: _Message, active: ActiveModel) -> Interpretation:
        event, ticket, conversation = message.job.event, message.ticket, message.job.conversation

        def customer_id(sender: Customer) -> str | None:
            records = self._records.noting(message.job.reads)
            return records.start_profile(event.tenant, sender, event.time)().customer_id

        role = role_of(ticket, message.parts.text, conversation, customer_id)
        prediction = self._predict(active.model, message.words) if role == "request" else UNKNOWN
        reading = Interpretation(
            ticket_id=ticket.id,
            thread_id=event.subject,
            message=event.id,
            role=role,
            subject=ticket.subject,
            text=message.parts.text,
            customer=ticket.customer,
            written_at=_written_at(event),
            repeated=ticket.repeated_after is not None,
            requests=(request_of(message.words, prediction),),
            intent_model=active.version,
        )
        if role in ("agent_note", "agent_reply"):
            return reading
        if role == "request":
            understood = self._understand(message, reading.written_at, prediction, active.model)
            no_reply = no_reply_reason(ticket, message.parts)
            context = {"no_reply": no_reply, "earlier": conversation.turns}
            reading = reading.model_copy(update=understood._asdict() | context)
        else:
            # It is not answered, but a report of a fire must still reach a person.
            reading = reading.model_copy(update={"signals": self._signals.read(message.whole)})
        return _with_quoted_concerns(reading, self._signals.quoted_concerns(message.remainder))

    def _predict(self, model: IntentModel | None, words: str) -> Prediction:
        """An unsure prediction gives way to a confident one for the text without its typos."""
        prediction = predict(model, words)
        if model is None or prediction.confident:
            return prediction
        corrected = correct_typos(words, lambda e: [self._known[stem] for stem in stem_each(e)])
        second = predict(model, corrected) if corrected != words else prediction
        return second if second.confident else prediction

    def _understand(
        self,
        message: _Message,
        written_at: datetime,
        prediction: Prediction,
        model: IntentModel | None,
    ) -> _Understanding:
        conversation = message.job.conversation
        attached = self._fields.extract(message.material, written_at.date())
        utterance = _Utterance(written_at, message.words, prediction, attached)
        signals = self._read_signals(message.whole, conversation)
        if conversation.task and conversation.has_newer_request(written_at):
            return self._understand_late(utterance, signals, conversation.task, model)
        return self._understand_next(utterance, signals, conversation, model)

    def _understand_next(
        self,
        utterance: _Utterance,
        signals: Signals,
        conversation: Conversation,
        model: IntentModel | None,
    ) -> _Understanding:
        written_at, words, prediction, attached = utterance
        task, expected = open_task(conversation), self._expected(conversation.task)
        fields = _capped(attached | self._fields.extract(words, written_at.date(), expected))
        gives_field = not fields.keys().isdisjoint(expected)
        if task and continues(task, written_at, prediction, gives_field):
            requests = continue_requests(task, words, prediction, gives_field, model)
            signals = _merged_signals(task.signals, signals, in_burst(task, written_at))
            return _Understanding(requests, task.fields | fields, signals, continues=True)
        requests = requests_in(words, prediction, model, self._workspace.playbooks)
        if task and is_unhandled(task, conversation):
            requests, fields = (
                merge_requests(requests, task.requests),
                _merged_fields(fields, task.fields),
            )
        return _Understanding(requests, fields, signals, continues=False)

    def _understand_late(
        self, late: _Utterance, signals: Signals, task: Task, model: IntentModel | None
    ) -> _Understanding:
        """Reads the task's messages again with this one among them, in the order written."""
        known = [
            _Utterance(e.written_at, e.text, predict(model, e.text), {}) for e in task.messages
        ]
        so_far = Conversation()
        for utterance in sorted([late, *known], key=lambda each: each.written_at):
            requests, fields, *_ = self._understand_next(utterance, Signals(), so_far, model)
            so_far = Conversation(
                task=Task(
                    message=task.message,
                    written_at=utterance.written_at,
                    requests=requests,
                    fields=fields,
                    signals=Signals(),
                )
            )
        # With several requests open, their joined words may not have been told apart again.
        intents = {each.intent for each in requests}
        lost = [e for e in task.requests if len(task.requests) > 1 and e.intent not in intents]
        signals = _merged_signals(task.signals, signals, is_burst=True)
        return _Understanding(
            merge_requests(requests, lost), task.fields | fields, signals, continues=True
        )

    def _expected(self, task: Task | None) -> tuple[str, ...]:
        if task is None:
            return ()
        wanted = self._workspace.playbook(task.requests[0].intent).wanted_fields
        return tuple(dict.fromkeys([*(task.asked or ()), *task.fields, *wanted]))

    def _read_signals(self, words: str, conversation: Conversation) -> Signals:
        signals = self._signals.read(words)
        # Too few words to tell a language by, so a follow-up keeps the conversation's.
        if conversation.task and len(words) < SHORT_MESSAGE and words.isascii():
            return signals.model_copy(update={"language": conversation.task.signals.language})
        return signals


def _written_at(event: AnyEvent) -> datetime:
    """A sender's clock that runs ahead must not postpone a deadline."""
    return min(event.data.created_at or event.time, event.time)


def _message(job: Job, model: IntentModel | None) -> _Message:
    ticket: Ticket = job.event.data
    task, replies = job.conversation.task, job.conversation.replies
    parts = split_message(ticket, replies)
    # A reply repeats the old subject, which is not what the customer is asking now.
    is_first = task is None or _written_at(job.event) < task.messages[0].written_at
    subject = subject_to_read(parts, model) if is_first else ""
    text, signature = parts.text, ""
    if subject.strip() and is_only_signature(text):
        text, signature = "", text
    attached = [each.text for each in ticket.attachments if each.text]
    material = truncated("\n\n".join(filter(None, [parts.material, signature, *attached])))
    whole = "\n\n".join(filter(str.strip, [subject, text])) or material
    # The request before this one has been read for concerns, and must not raise them again.
    known = [*replies, *(each.text for each in (task.requests if task else ()))]
    unread = remainder(ticket, text, known)
    is_new_subject = (
        task is None or job.conversation.title[:_TITLE_PREFIX_LENGTH] not in ticket.subject
    )
    if is_new_subject and ticket.subject not in subject:
        unread = f"{ticket.subject}\n\n{unread}".strip()
    return _Message(job, ticket, parts, whole, truncated(whole), material, unread)


def _with_quoted_concerns(reading: Interpretation, found: Sequence[Concern]) -> Interpretation:
    signals = reading.signals
    quoted = tuple(each for each in found if each not in signals.concerns)
    raised = {"concerns": signals.concerns + quoted, "urgent": signals.urgent or "danger" in quoted}
    return reading.model_copy(
        update={"signals": signals.model_copy(update=raised), "quoted_concerns": quoted}
    )


def _capped(fields: Fields) -> Fields:
    return {name: values[:_MAX_FIELD_VALUES] for name, values in fields.items()}


def _merged_signals(before: Signals, now: Signals, is_burst: bool) -> Signals:
    """Concerns carry over only within a burst. Older ones were dealt with already."""
    if not is_burst:
        return now
    concerns = tuple(dict.fromkeys([*before.concerns, *now.concerns]))
    return now.model_copy(update={"concerns": concerns, "urgent": before.urgent or now.urgent})


def _merged_fields(one: Fields, other: Fields) -> Fields:
    names = dict.fromkeys([*one, *other])
    return _capped({n: tuple(dict.fromkeys([*one.get(n, ()), *other.get(n, ())])) for n in names})


def _withdrawn(reading: Interpretation, conversation: Conversation) -> list[Verdict]:
    if reading.role == "agent_reply" and not conversation.has_newer_request(reading.written_at):
        return withdrawn(conversation, "a person has replied")
    if reading.role != "request":
        return []
    drafts = withdrawn(conversation, "the customer has written again")
    return [*drafts, *(each for draft in drafts for each in unannounced_call(draft, conversation))]
