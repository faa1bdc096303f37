"""Turns the words that open something into requests."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from deskhand.context.references.pointers import wants_all
from deskhand.context.references.words import DEFINITE, phrases, text_at, words_of
from deskhand.context.search.spelling import correct_typos
from deskhand.context.search.terms import stem_each, stems
from deskhand.domain.events import derive_id
from deskhand.domain.models import OUT_OF_SCOPE, IntentModel, Prediction, has_intent
from deskhand.domain.moves import CLOSINGS
from deskhand.domain.payloads import Fields, Request, Topic
from deskhand.handlers.interpret.llm_moves import LlmMoveReader
from deskhand.handlers.interpret.procedures import separate_procedures
from deskhand.handlers.interpret.requests import (
    predict,
    request_of,
    requests_in,
    subjects,
)
from deskhand.inference.dialogue.clauses import clauses
from deskhand.inference.dialogue.moves import NEGATION, Moves, Reading, Situation
from deskhand.text.fields.extractor import FieldExtractor
from deskhand.workspace.playbooks import RecordsNeed
from deskhand.workspace.settings import Workspace

_MAX_FIELD_VALUES = 50
_MAX_ROWS_ANSWERED = 5
_MAX_CLAUSES = 12
# The examples have only short messages in other languages.
_MAX_FOREIGN_WORDS = 8
_MAX_GENERALISED_LENGTH = 300
_UP_TO_NEGATION = re.compile(rf"^.*?(?:{NEGATION.pattern})(?: \w+ (?:to|for))? ?", re.IGNORECASE)
_FROM_NOW_ON = re.compile(r"\b(?:again|ever)\b", re.IGNORECASE)
_IMPERATIVE = re.compile(r"(?:\w+ )?(?<!i )(?<!we )(?:do not|don['’]?t)\b", re.IGNORECASE)
_GENERAL_QUESTION = re.compile(
    r"(?:\w+(?: \w+)?, )?(?:how (?:long|much)|when|what)\b[^.?]*\ban? [^.?]*\?", re.I
)
_PARTICULAR = re.compile(r"\b(?:i|my|me|we|our|the|it|this|that)\b|\d", re.IGNORECASE)
_ID = r"#?\b[A-Za-z]{1,3}-?\d{3,}\b"


@dataclass(frozen=True)
class CustomerMessage:
    """A customer's message, as far as the dialogue is concerned."""

    id: str
    words: str
    written_at: datetime
    attached: Fields
    """The fields found in its attachments and forwarded text."""
    language: str = "en"
    needs_reading: bool = False
    """It has a concern or material in it, so it is a request whatever its words are."""
    is_newly_verified: bool = False


@dataclass(frozen=True)
class RequestReader:
    workspace: Workspace
    model: IntentModel | None
    fields: FieldExtractor
    known_stems: dict[str, int]
    """How often the playbooks' examples use each."""
    is_goods: Callable[[str], bool]
    moves: Moves
    llm_moves: LlmMoveReader | None = None

    def move_of(self, said: CustomerMessage, situation: Situation) -> Reading:
        words = said.words
        is_foreign = said.language != "en" and len(words.split()) > _MAX_FOREIGN_WORDS
        # After our question, any refusal is about that question.
        is_asked = situation in ("asked", "asked_why", "confirming")
        forgoes = bool if is_asked else self.forgoes
        reading = (
            Reading("request", words) if is_foreign else self.moves.read(words, situation, forgoes)
        )
        is_negation = reading.move == "negation" and not (is_asked or reading.is_corrected)
        if is_negation and self._is_instruction(words):
            reading = Reading("request", words)
        if self.llm_moves and not reading.is_corrected:
            reading = self.llm_moves.reread(words, situation, reading)
        is_unsafe = said.needs_reading and reading.move in (*CLOSINGS, "greet", "agree")
        return Reading("request", words) if is_unsafe else reading

    def forgoes(self, clause: str) -> bool:
        """Whether it says not to do what it would ask for without its "not".

        "Don't ship it" reads as a cancellation only with its "not", so it is a request.
        """
        affirmed = predict(self.model, _UP_TO_NEGATION.sub("", clause)).intent
        is_known = affirmed in self.workspace.playbooks
        is_same = predict(self.model, clause).intent in (affirmed, OUT_OF_SCOPE)
        return is_known and (is_same or not _IMPERATIVE.match(clause))

    def _is_instruction(self, words: str) -> bool:
        """No playbook starts a renewal, so "don't renew my plan" asks us to stop something."""
        negated = [
            _UP_TO_NEGATION.sub("", each) for each in clauses(words) if NEGATION.search(each)
        ]
        would_start = any(self.is_specific(predict(self.model, each).intent) for each in negated)
        return bool(negated) and (not would_start or bool(_FROM_NOW_ON.search(words)))

    def predict(self, words: str) -> Prediction:
        """An unsure prediction gives way to a confident one for the text in plainer words."""
        prediction = predict(self.model, words)
        is_off_topic = prediction.confident and not self.workspace.row_noun
        if self.model is None or has_intent(prediction) or is_off_topic:
            return prediction
        counts = self.known_stems
        corrected = correct_typos(words, lambda e: [counts.get(stem, 0) for stem in stem_each(e)])
        second = predict(self.model, corrected) if corrected != words else prediction
        if has_intent(second) or (second.confident and not prediction.confident):
            return second
        general = self._generalised(corrected)
        third = predict(self.model, general) if general != corrected else prediction
        is_plausible = (
            prediction.intent in (OUT_OF_SCOPE, third.intent)
            or third.intent == prediction.runner_up
        )
        is_better = third.confident or (
            third.intent == prediction.intent and third.confidence > prediction.confidence
        )
        if is_better and is_plausible and self.is_specific(third.intent):
            return third
        may_be_procedure = prediction.intent == OUT_OF_SCOPE and not prediction.confident
        return (self._procedure_in(general) if may_be_procedure else None) or prediction

    def _rows_named(self, text: str) -> set[str]:
        """The ids and goods in it."""
        goods = (e.stem for e in words_of(text) if e.text.isalpha() and self.is_goods(e.text))
        return {*re.findall(_ID, text), *goods}

    def _procedure_in(self, text: str) -> Prediction | None:
        """A guess is enough to start a procedure, because its customer confirms what it will do."""
        procedures = {
            name
            for name, each in self.workspace.playbooks.items()
            if each.slots and not each.has_unconfirmed_call
        }
        parts = [text, *clauses(text)][:_MAX_CLAUSES] if procedures else []
        found = [e for e in map(partial(predict, self.model), parts) if e.intent in procedures]
        best = max(found, key=lambda each: each.confidence, default=None)
        return replace(best, confident=False) if best else None

    def _generalised(self, text: str) -> str:
        """ "Where's my Finch scale?" as "Where's my order?": few examples name every product."""
        if not (noun := self.workspace.row_noun) or len(text) > _MAX_GENERALISED_LENGTH:
            return text
        words, products = words_of(text), set(stems(" ".join(self.workspace.settings.products)))
        for phrase in reversed(list(phrases(words))):
            goods = [
                each
                for each in phrase
                if each.stem in products or (each.text.isalpha() and self.is_goods(each.text))
            ]
            if goods and text_at(words, phrase[0].at - 1) in DEFINITE:
                text = f"{text[: phrase[0].span[0]]}{noun}{text[goods[-1].span[1] :]}"
        return re.sub(rf"(?:{noun} )?{_ID}(?:(?:,| and|, and) {_ID})*", f"my {noun}", text).replace(
            "my my ", "my "
        )

    def fields_in(self, said: CustomerMessage, words: str, expected: tuple[str, ...]) -> Fields:
        found = said.attached | self.fields.extract(words, said.written_at.date(), expected)
        return {name: values[:_MAX_FIELD_VALUES] for name, values in found.items()}

    def is_specific(self, intent: str) -> bool:
        return intent in self.workspace.playbooks and self.workspace.playbook(intent).is_specific

    def opened(
        self,
        said: CustomerMessage,
        reading: Reading,
        prediction: Prediction,
        expected: tuple[str, ...] = (),
        topic: Topic | None = None,
    ) -> tuple[Request, ...]:
        """The requests that these words open, the main one first."""
        is_plain = reading.move == "request"
        found = (
            requests_in(reading.text, prediction, self.model, self.workspace.playbooks)
            if is_plain
            else (request_of(reading.text, prediction),)
        )
        if is_plain and len(subjects(reading.text)) == 1:
            found = separate_procedures(found, self.workspace, self.predict, self._rows_named)
        if is_plain and self.is_specific(found[0].intent) and _is_general_question(reading.text):
            reading = reading._replace(move="hypothetical")
        shared = self.fields_in(said, reading.text, expected)
        if reading.ruled_out:
            # "Don't cancel A-17, just tell me when it ships" is still about A-17.
            shared = self.fields_in(said, reading.ruled_out, expected) | shared
        common = {
            "written_at": said.written_at,
            "move": reading.move,
            "ruled_out": reading.ruled_out,
            "topic": topic or {},
        }
        requests = []
        for position, each in enumerate(found):
            own = self.fields_in(said, each.text, expected) if len(found) > 1 else {}
            own_part = {"id": derive_id(said.id, position), "fields": shared | own}
            requests.append(each.model_copy(update=common | own_part))
        return tuple(single for each in requests for single in self.one_for_each_row(each))

    def one_for_each_row(self, request: Request) -> Iterator[Request]:
        """ "Where are A-17 and A-18?" and the answer "both" each make two requests of one."""
        playbook, fields = self.workspace.playbook(request.playbook), request.fields or {}
        needs = [e for e in playbook.needs.values() if isinstance(e, RecordsNeed) and e.one]
        field = next((name for each in needs for name in each.match.values()), "")
        ids = fields.get(field, ())
        last = request.follow_ups[-1] if request.follow_ups else None
        if last and last.answers and not ids:
            slot = playbook.slots.get(next(iter(last.answers.asks), ""))
            is_single = slot is None or bool(slot.choose and not (slot.many or slot.replaces))
            listed = last.answers.options
            if is_single and wants_all(last.text, words_of(last.text), len(listed), True):
                ids = listed
        # A call that nobody confirms must not be made for a row that was only mentioned.
        if not 1 < len(ids) <= _MAX_ROWS_ANSWERED or playbook.has_unconfirmed_call:
            yield request
            return
        for id in ids:
            changes: dict[str, object] = {"id": derive_id(request.id, id)}
            if field:
                changes["fields"] = fields | {field: (id,)}
            elif last:
                chosen = last.model_copy(update={"text": id})
                changes["follow_ups"] = (*request.follow_ups[:-1], chosen)
            yield request.model_copy(update=changes)


def most_confident(*predictions: Prediction) -> Prediction:
    return max(predictions, key=lambda each: (each.intent != OUT_OF_SCOPE, each.confidence))


def _is_general_question(text: str) -> bool:
    """ "How long does a refund take?" is about no refund in particular."""
    return bool(_GENERAL_QUESTION.fullmatch(text.strip())) and not _PARTICULAR.search(text)
