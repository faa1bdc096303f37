"""Where a conversation stands when a further message comes."""

from datetime import timedelta

from deskhand.domain.conversation import Conversation
from deskhand.domain.conversation.dialogue import Dialogue
from deskhand.domain.models import OUT_OF_SCOPE, Prediction, has_intent
from deskhand.domain.moves import Question
from deskhand.domain.payloads import Fields
from deskhand.handlers.interpret.openings import CustomerMessage, RequestReader
from deskhand.handlers.interpret.requests import is_long_enough
from deskhand.inference.dialogue.moves import Situation

BURST = timedelta(minutes=5)
"""Messages this close, with no answer between them, are one request."""


class Turn:
    def __init__(
        self,
        reader: RequestReader,
        said: CustomerMessage,
        conversation: Conversation,
        dialogue: Dialogue,
    ) -> None:
        self.reader, self.said = reader, said
        self.conversation, self.dialogue = conversation, dialogue
        self.is_burst = said.written_at - dialogue.written_at <= BURST
        self.open = dialogue.open_requests
        self.question = dialogue.question_before(said.written_at) or self._standing_question()
        about = self.question.request if self.question else None
        latest = self.open or dialogue.requests
        self.target = next((each for each in latest if each.id == about), latest[0])
        """The request that the message is about, unless it turns out to open another."""
        self.playbook = reader.workspace.playbook(self.target.playbook)
        asked = self.question.asks if self.question else ()
        self.wanted_fields = (*asked, *self.playbook.wanted_fields)
        self.expected_fields = tuple(dict.fromkeys([*self.wanted_fields, *self.known_fields]))

    @property
    def known_fields(self) -> Fields:
        return self.target.fields or {}

    @property
    def is_agreed(self) -> bool:
        """Whether the last message said yes to a call, which may have been made by now."""
        return bool(self.dialogue.consent) or self.conversation.has_call_for(self.dialogue.message)

    @property
    def situation(self) -> Situation:
        if self.question and self.question.confirms:
            return "confirming"
        if self.question:
            slots = [self.playbook.slots.get(each) for each in self.question.asks]
            return "asked_why" if any(each and each.options for each in slots) else "asked"
        if self.conversation.with_agent:
            return "with_agent"
        if self.conversation.has_call_for(self.dialogue.message):
            return "done"
        return "waiting" if self.open and not self.dialogue.last_answer else "answered"

    def fields_in(self, words: str) -> Fields:
        return self.reader.fields_in(self.said, words, self.expected_fields)

    def gives_field(self, words: str) -> bool:
        """A product that is named in passing answers no question, unless one was asked about it."""
        given = self.fields_in(words).keys() & self.expected_fields
        return any(name in self.wanted_fields or name != "product" for name in given)

    def is_other(self, prediction: Prediction, words: str = "") -> bool:
        """Whether it is another request. A question that fits no intent is one for the docs."""
        intents = {each.intent for each in self.open or [self.target]} - {OUT_OF_SCOPE}
        is_question = "?" in words and is_long_enough(words)
        return prediction.intent not in intents and (has_intent(prediction) or is_question)

    def _standing_question(self) -> Question | None:
        """A question still stands after an aside. A summary does not: it is shown again."""
        is_waiting = self.conversation.status == "answered" and self.open and self.open[0].asked
        question = self.open[0].asked[-1] if is_waiting else None
        return None if question is None or question.confirms else question
