"""interpret: what a message says, who wrote it, and what they want."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from deskhand.domain.conversation import Conversation, Task
from deskhand.domain.models import OUT_OF_SCOPE, Encoder, IntentModel, Prediction
from deskhand.domain.payloads import Interpretation, Request
from deskhand.domain.ports import ActiveModel, IntentModels, Job
from deskhand.domain.reading import Fields, Signals
from deskhand.domain.tickets import Ticket
from deskhand.domain.workspace import Workspace
from deskhand.handlers import Outputs
from deskhand.handlers.threads import continues, in_burst, open_task, role_of
from deskhand.inference.intent.requests import further_requests
from deskhand.inference.text.fields import FieldExtractor
from deskhand.inference.text.quoting import new_words
from deskhand.inference.text.signals import SignalReader

_MAX_REQUEST_LENGTH = 20_000
_MOST_REQUESTS = 4
_MOST_VALUES = 50
# Too few words to tell a language by, so a follow-up keeps the conversation's.
_SHORT_MESSAGE = 40
_UNKNOWN = Prediction(OUT_OF_SCOPE, 0.0, False)


@dataclass(frozen=True)
class _Message:
    job: Job
    ticket: Ticket
    text: str
    whole: str
    """The text, with the subject when that opens the conversation."""
    words: str
    """As much of that as the models read."""
    material: str


class Interpreter:
    def __init__(self, workspace: Workspace, models: IntentModels, encoder: Encoder) -> None:
        settings = workspace.settings
        self._workspace, self._models, self._encoder = workspace, models, encoder
        self._fields = FieldExtractor(settings.fields, settings.products, settings.day_first)
        self._signals = SignalReader(encoder, settings.languages[0])

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        messages = [_message(job) for job in jobs]
        # One call spreads the batch over the cores. Every later use finds the vector cached.
        self._encoder.encode([message.words for message in messages])
        models = {tenant: self._models.active(tenant) for tenant in {j.event.tenant for j in jobs}}
        return [[self._read(each, models[each.job.event.tenant])] for each in messages]

    def _read(self, message: _Message, active: ActiveModel) -> Interpretation:
        event, ticket, conversation = message.job.event, message.ticket, message.job.conversation
        role = role_of(ticket, message.text, conversation)
        alone = _predict(active.model, message.words) if role == "request" else _UNKNOWN
        reading = Interpretation(
            ticket_id=ticket.id,
            thread_id=event.subject,
            message=event.id,
            role=role,
            text=message.text,
            customer=ticket.customer,
            # A sender's clock that runs ahead must not postpone a deadline.
            written_at=min(ticket.created_at or event.time, event.time),
            requests=(_request(message.words, alone),),
            intent_model=active.version,
        )
        if role == "stranger":
            return reading.model_copy(update={"signals": self._signals.read(message.words)})
        if role != "request":
            return reading
        return self._understand(reading, message, alone, active.model)

    def _understand(
        self,
        reading: Interpretation,
        message: _Message,
        alone: Prediction,
        model: IntentModel | None,
    ) -> Interpretation:
        conversation, today = message.job.conversation, reading.written_at.date()
        task = open_task(conversation)
        expected = self._expected(conversation.task)
        fields = self._fields.extract(message.material, today)
        fields = _capped(fields | self._fields.extract(message.words, today, expected))
        signals = self._read_signals(message.whole, conversation)
        gives_field = not fields.keys().isdisjoint(expected)
        if task and continues(task, reading.written_at, alone, gives_field):
            changes = {
                "requests": _resumed(task, message.words, alone, gives_field, model),
                "fields": task.fields | fields,
                "signals": _merged(task.signals, signals, in_burst(task, reading.written_at)),
                "continues": True,
            }
            return reading.model_copy(update=changes)
        further = further_requests(model, message.words, alone) if model else []
        requests = (*reading.requests, *(_request(*each) for each in further))[:_MOST_REQUESTS]
        return reading.model_copy(
            update={"requests": requests, "fields": fields, "signals": signals}
        )

    def _expected(self, task: Task | None) -> tuple[str, ...]:
        if task is None:
            return ()
        wanted = self._workspace.playbook(task.requests[0].intent).wanted_fields
        return tuple(dict.fromkeys([*(task.asked or ()), *task.fields, *wanted]))

    def _read_signals(self, words: str, conversation: Conversation) -> Signals:
        signals = self._signals.read(words)
        if conversation.task and len(words) < _SHORT_MESSAGE and words.isascii():
            return signals.model_copy(update={"language": conversation.task.signals.language})
        return signals


def _message(job: Job) -> _Message:
    ticket: Ticket = job.event.data
    # Whatever the channel: helpdesks export e-mail with its history, and rarely say that it is.
    written = new_words(ticket.text, job.conversation.replies)
    text = ticket.text if written.text.split() == ticket.text.split() else written.text
    forwarded = ticket.forwarded or written.forwarded
    # A reply repeats the old subject, which is not what the customer is asking now.
    subject = ticket.subject if job.conversation.task is None else ""
    attached = [each.text for each in ticket.attachments if each.text]
    material = _clipped("\n\n".join(filter(None, [forwarded, *attached])))
    whole = "\n\n".join(filter(str.strip, [subject, text])) or material
    return _Message(job, ticket, text, whole, _clipped(whole), material)


def _clipped(text: str) -> str:
    """The question in a very long message is at its start or its end; the middle is a paste."""
    half = _MAX_REQUEST_LENGTH // 2
    return text if len(text) <= _MAX_REQUEST_LENGTH else f"{text[:half]}\n{text[-half:]}"


def _capped(fields: Fields) -> Fields:
    return {name: values[:_MOST_VALUES] for name, values in fields.items()}


def _predict(model: IntentModel | None, text: str) -> Prediction:
    return model.predict([text])[0] if model and text.strip() else _UNKNOWN


def _request(text: str, prediction: Prediction) -> Request:
    return Request(
        text=text,
        intent=prediction.intent,
        confidence=round(prediction.confidence, 4),
        confident=prediction.confident,
        runner_up=prediction.runner_up,
        team=prediction.team,
    )


def _resumed(
    task: Task, words: str, alone: Prediction, gives_field: bool, model: IntentModel | None
) -> tuple[Request, ...]:
    main, *others = task.requests
    text = _clipped(f"{main.text}\n{words}")
    asks_something = alone.confident and alone.intent != OUT_OF_SCOPE
    if asks_something and (task.asked == () or main.intent == OUT_OF_SCOPE):
        return _request(text, alone), *others
    # "Order A-17" by itself looks like a question about an order. Here it only supplies a number.
    only_supplies = gives_field and len(words) < _SHORT_MESSAGE
    if (
        asks_something
        and not only_supplies
        and alone.intent not in {r.intent for r in task.requests}
    ):
        return (*task.requests, _request(words, alone))[:_MOST_REQUESTS]
    if main.intent != OUT_OF_SCOPE and (main.confident or only_supplies):
        return main.model_copy(update={"text": text}), *others
    return _request(text, _predict(model, text)), *others


def _merged(before: Signals, now: Signals, is_burst: bool) -> Signals:
    """What was raised days ago has been dealt with, and must not fire again."""
    if not is_burst:
        return now
    concerns = tuple(dict.fromkeys([*before.concerns, *now.concerns]))
    return now.model_copy(update={"concerns": concerns, "urgent": before.urgent or now.urgent})
