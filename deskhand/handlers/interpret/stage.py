"""interpret: what a message says, who wrote it, and what they want."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from deskhand.context.records import RecordFinder
from deskhand.context.search.terms import stems
from deskhand.domain.actions import SUPERSEDED
from deskhand.domain.base import Model
from deskhand.domain.conversation import Conversation
from deskhand.domain.events import AnyEvent
from deskhand.domain.models import Encoder, IntentModel, LlmCall
from deskhand.domain.moves import WITHDRAWALS, Move
from deskhand.domain.payloads import Concern, Fields, Interpretation, Signals, Verdict
from deskhand.domain.ports import ActiveModel, IntentModels, Job, MoveCorrections
from deskhand.domain.tickets import Customer, Ticket
from deskhand.handlers import Outputs
from deskhand.handlers.interpret.corrected_moves import CorrectedMoves, CorrectionIndex
from deskhand.handlers.interpret.dialogue import DialogueReader
from deskhand.handlers.interpret.llm_moves import LlmMoveReader
from deskhand.handlers.interpret.openings import CustomerMessage, RequestReader
from deskhand.handlers.interpret.requests import (
    SHORT_MESSAGE,
    UNKNOWN,
    request_of,
    subject_to_read,
    truncated,
)
from deskhand.handlers.interpret.threads import no_reply_reason, role_of
from deskhand.handlers.interpret.turn import BURST
from deskhand.handlers.llm_session import open_session
from deskhand.handlers.superseded_drafts import unannounced_call, withdrawn
from deskhand.inference.dialogue.goods import GoodsDetector
from deskhand.inference.dialogue.moves import MoveReader, Situation
from deskhand.inference.llm.assistant import Assistant, LlmSession
from deskhand.inference.parallel import parallel_map
from deskhand.inference.signals import SignalReader
from deskhand.text.email.message_parts import MessageParts, remainder, split_message
from deskhand.text.email.signatures import is_only_signature
from deskhand.text.fields.extractor import FieldExtractor
from deskhand.workspace.settings import Workspace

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
    has_material: bool
    remainder: str
    """Whatever else it holds that this conversation has not seen. It is read for concerns only."""
    corrections: CorrectionIndex
    llm_calls: list[LlmCall] = field(default_factory=list)
    """Those that were made to read its move."""


class Interpreter:
    def __init__(
        self,
        workspace: Workspace,
        models: IntentModels,
        encoder: Encoder,
        moves: MoveReader,
        goods: GoodsDetector,
        assistant: Assistant,
        records: RecordFinder,
        corrections: MoveCorrections,
    ) -> None:
        self._encoder, self._corrections = encoder, corrections
        self._assistant, self._records = assistant, records
        settings = workspace.settings
        self._workspace, self._models = workspace, models
        self._fields = FieldExtractor(settings.fields, settings.products, settings.day_first)
        self._known = Counter(stem for each in workspace.examples for stem in stems(each.text))
        self._signals = SignalReader(encoder, settings.languages[0])
        self._moves, self._is_goods = moves, goods.is_goods

    def __call__(self, jobs: Sequence[Job], now: datetime) -> Outputs:
        models = {tenant: self._models.active(tenant) for tenant in {j.event.tenant for j in jobs}}
        corrected = {e: CorrectionIndex(self._corrections.latest(e), self._encoder) for e in models}
        messages = [
            _message(j, models[j.event.tenant].model, corrected[j.event.tenant]) for j in jobs
        ]
        return parallel_map(lambda m: self._interpret(m, models[m.job.event.tenant]), messages)

    def _interpret(self, message: _Message, active: ActiveModel) -> list[Model]:
        message.job.reads.model = active.version
        reading = self._read(message, active)
        llm = open_session(self._assistant, message.job, reading.customer)
        if reading.role == "request" and active.model and self._assistant.has("interpret"):
            reading = self._ask_llm(reading, active.model, llm)
        return [
            reading,
            *_withdrawn(reading, message.job.conversation),
            *message.llm_calls,
            *llm.calls,
        ]

    def _ask_llm(
        self, reading: Interpretation, model: IntentModel, llm: LlmSession
    ) -> Interpretation:
        main, *others = reading.requests
        described = {name: each.description for name, each in self._workspace.playbooks.items()}
        intents = {name: described.get(name, "") for name in model.intents}
        is_settled = main.confident or others or main.playbook != main.intent or main.asked
        if is_settled or not (intent := llm.interpret(main.description, intents)):
            return reading
        confidence = max(main.confidence if intent == main.intent else 0, _LLM_CONFIDENCE)
        chosen = main.model_copy(
            update={"intent": intent, "confidence": confidence, "runner_up": None, "team": None}
        )
        return reading.model_copy(update={"requests": (chosen,)})

    def _read(self, message: _Message, active: ActiveModel) -> Interpretation:
        event, ticket, conversation = message.job.event, message.ticket, message.job.conversation

        def customer_id(sender: Customer) -> str | None:
            records = self._records.with_recorder(message.job.reads)
            return records.start_profile(event.tenant, sender, event.time)().customer_id

        role = role_of(ticket, message.parts.text, conversation, customer_id)
        reading = Interpretation(
            ticket_id=ticket.id,
            thread_id=event.subject,
            message=event.id,
            role=role,
            channel=ticket.channel,
            subject=ticket.subject,
            text=message.parts.text,
            customer=ticket.customer,
            written_at=_written_at(event),
            repeated=ticket.repeated_after is not None,
            requests=(request_of(message.words, UNKNOWN),),
            intent_model=active.version,
        )
        if role in ("agent_note", "agent_reply"):
            return reading
        # Even if it is not answered, a report of a fire must still reach a person.
        signals = self._read_signals(message.whole, conversation)
        reading = reading.model_copy(update={"signals": signals})
        reading = _with_quoted_concerns(reading, self._signals.quoted_concerns(message.remainder))
        return self._in_dialogue(reading, message, active.model) if role == "request" else reading

    def _in_dialogue(
        self, reading: Interpretation, message: _Message, model: IntentModel | None
    ) -> Interpretation:
        conversation, signals = message.job.conversation, reading.signals
        dialogue, requester = conversation.dialogue, conversation.requester
        no_reply = no_reply_reason(message.ticket, message.parts)
        said = CustomerMessage(
            id=reading.message,
            words=message.words,
            written_at=reading.written_at,
            attached=self._fields.extract(message.material, reading.written_at.date()),
            language=signals.language,
            needs_reading=bool(signals.concerns or message.has_material or no_reply),
            is_newly_verified=bool(
                requester and not requester.verified and reading.customer.verified
            ),
        )
        moves = CorrectedMoves(self._moves, message.corrections, said.words, message.job.reads)
        requests = RequestReader(
            self._workspace,
            model,
            self._fields,
            self._known,
            self._is_goods,
            moves,
            self._llm_moves(message, said),
        )
        understood = DialogueReader(requests).understand(said, conversation)
        # Concerns carry over only within a burst. Older ones were dealt with already.
        if dialogue and understood.continues and said.written_at - dialogue.written_at <= BURST:
            signals = _merged_signals(dialogue.signals, signals)
        return reading.model_copy(
            update={
                "role": "closing" if understood.is_closing else "request",
                "move": understood.move,
                "requests": understood.requests,
                "continues": understood.continues,
                "answers": understood.answers,
                "fields": _merged_fields(each.fields or {} for each in understood.requests),
                "signals": signals,
                "no_reply": no_reply,
                "earlier": conversation.turns,
                "last_answer": dialogue.last_answer if dialogue else None,
            }
        )

    def _llm_moves(self, message: _Message, said: CustomerMessage) -> LlmMoveReader | None:
        job, sender = message.job, message.ticket.customer
        dialogue = job.conversation.dialogue
        is_follow_up = dialogue is not None and said.written_at >= dialogue.written_at
        if said.needs_reading or not (is_follow_up and self._assistant.has("interpret")):
            return None

        def ask(words: str, situation: Situation) -> Move | None:
            # Our reply may quote the customer's record, so what that holds must be hidden too.
            records = self._records.with_recorder(job.reads)
            profile = records.start_profile(job.event.tenant, sender, job.event.time)()
            llm = open_session(self._assistant, job, sender, profile)
            move = llm.move(words, situation, "".join(job.conversation.replies[-1:]))
            message.llm_calls.extend(llm.calls)
            return move

        return LlmMoveReader(self._moves, ask)

    def _read_signals(self, words: str, conversation: Conversation) -> Signals:
        signals = self._signals.read(words)
        # Too few words to tell a language by, so a follow-up keeps the conversation's.
        if (dialogue := conversation.dialogue) and len(words) < SHORT_MESSAGE and words.isascii():
            return signals.model_copy(update={"language": dialogue.signals.language})
        return signals


def _written_at(event: AnyEvent) -> datetime:
    """A sender's clock that runs ahead must not postpone a deadline."""
    return min(event.data.created_at or event.time, event.time)


def _message(job: Job, model: IntentModel | None, corrections: CorrectionIndex) -> _Message:
    ticket: Ticket = job.event.data
    dialogue, replies = job.conversation.dialogue, job.conversation.replies
    parts = split_message(ticket, replies)
    # A reply repeats the old subject, which is not what the customer is asking now.
    is_first = dialogue is None or _written_at(job.event) < dialogue.started_at
    subject = subject_to_read(parts, model) if is_first else ""
    text, signature = parts.text, ""
    if subject.strip() and is_only_signature(text):
        text, signature = "", text
    attached = [each.text for each in ticket.attachments if each.text]
    material = truncated("\n\n".join(filter(None, [parts.material, signature, *attached])))
    whole = "\n\n".join(filter(str.strip, [subject, text])) or material
    # The request before this one has been read for concerns, and must not raise them again.
    known = [*replies, *(each.description for each in (dialogue.requests if dialogue else ()))]
    unread = remainder(ticket, text, known)
    is_new_subject = (
        dialogue is None or job.conversation.title[:_TITLE_PREFIX_LENGTH] not in ticket.subject
    )
    if is_new_subject and ticket.subject not in subject:
        unread = f"{ticket.subject}\n\n{unread}".strip()
    has_material = bool(parts.material or attached or (dialogue is None and ticket.attachments))
    return _Message(
        job, ticket, parts, whole, truncated(whole), material, has_material, unread, corrections
    )


def _with_quoted_concerns(reading: Interpretation, found: Sequence[Concern]) -> Interpretation:
    signals = reading.signals
    quoted = tuple(each for each in found if each not in signals.concerns)
    raised = {"concerns": signals.concerns + quoted, "urgent": signals.urgent or "danger" in quoted}
    return reading.model_copy(
        update={"signals": signals.model_copy(update=raised), "quoted_concerns": quoted}
    )


def _merged_signals(before: Signals, now: Signals) -> Signals:
    concerns = tuple(dict.fromkeys([*before.concerns, *now.concerns]))
    return now.model_copy(update={"concerns": concerns, "urgent": before.urgent or now.urgent})


def _merged_fields(each_requests: Iterable[Fields]) -> Fields:
    merged: Fields = {}
    for fields in each_requests:
        for name, values in fields.items():
            merged[name] = tuple(dict.fromkeys([*merged.get(name, ()), *values]))
    return merged


def _withdrawn(reading: Interpretation, conversation: Conversation) -> list[Verdict]:
    if reading.role == "agent_reply" and not conversation.has_newer_request(reading.written_at):
        return withdrawn(conversation, "a person has replied")
    is_taken_back = reading.role == "closing" and reading.move in WITHDRAWALS
    if not (reading.role == "request" or is_taken_back):
        return []
    why = "the customer has " + ("taken the request back" if is_taken_back else "written again")
    drafts = withdrawn(conversation, why, ("reply", "call") if is_taken_back else None)
    verdicts = [*drafts, *(e for draft in drafts for e in unannounced_call(draft, conversation))]
    # The request is decided again, so the escalation comes back if it is still due.
    is_corrected = is_taken_back or reading.continues
    if conversation.provisional and is_corrected and not conversation.with_agent:
        verdicts.append(conversation.provisional.blocked(SUPERSEDED, why))
    return verdicts
