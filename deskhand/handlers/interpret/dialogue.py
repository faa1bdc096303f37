"""Reads a message against the dialogue state: its move, and the requests that it leaves open."""

import re
from dataclasses import dataclass

from deskhand.domain.conversation import Conversation
from deskhand.domain.conversation.dialogue import Dialogue, utterances
from deskhand.domain.models import OUT_OF_SCOPE, has_intent
from deskhand.domain.moves import COURTESIES
from deskhand.handlers.interpret.follow_ups import Understanding, understand_follow_up
from deskhand.handlers.interpret.openings import CustomerMessage, RequestReader, most_confident
from deskhand.handlers.interpret.requests import UNKNOWN, merge_requests, request_of
from deskhand.handlers.interpret.turn import Turn
from deskhand.inference.dialogue.moves import NEGATION, Reading


@dataclass(frozen=True)
class DialogueReader:
    reader: RequestReader

    def understand(self, said: CustomerMessage, conversation: Conversation) -> Understanding:
        dialogue = conversation.dialogue
        if dialogue is None:
            return self._opening(said)
        if said.written_at < dialogue.written_at:
            return self._late(said, dialogue)
        return understand_follow_up(Turn(self.reader, said, conversation, dialogue))

    def _opening(self, said: CustomerMessage) -> Understanding:
        """Its words stay whole, unless a part of them would start what they say not to."""
        reader, words = self.reader, said.words
        prediction, reading = reader.predict(words), Reading("request", words)
        would_start = reader.is_specific(prediction.intent)
        may_rule_out = prediction.intent in reader.workspace.playbooks and NEGATION.search(words)
        is_vague = not has_intent(prediction)
        if (
            would_start
            or may_rule_out
            or (is_vague and reader.moves.may_be_other_than_request(words))
        ):
            read = reader.move_of(said, "opening")
            if is_vague and read.move == "thanks" and reader.moves.is_only_thanks(words):
                return Understanding("thanks", (request_of(words, UNKNOWN),), is_closing=True)
            if is_vague and read.move in ("greet", "bot"):
                reading = Reading(read.move, words)
                prediction = prediction if prediction.intent == OUT_OF_SCOPE else UNKNOWN
            elif would_start and read.move == "negation":
                reading, prediction = read, UNKNOWN
            elif would_start and read.move == "hypothetical":
                reading = Reading("hypothetical", words)
            elif read.ruled_out and (would_start or may_rule_out):
                # Its "it" stood for something in the clause that has been left out.
                named = re.sub(r"\bit\b", f"my {reader.workspace.row_noun}", read.text)
                reading, prediction = read._replace(move="request"), reader.predict(read.text)
                if not has_intent(prediction) and reader.workspace.row_noun:
                    prediction = most_confident(prediction, reader.predict(named))
            elif not prediction.confident and read.text != words:
                prediction = most_confident(prediction, reader.predict(read.text))
        return Understanding(reading.move, reader.opened(said, reading, prediction))

    def _late(self, late: CustomerMessage, dialogue: Dialogue) -> Understanding:
        """Reads the requests' messages again with this one among them, in the order written."""
        if self.reader.move_of(late, "waiting").move in COURTESIES:
            return Understanding("remark", dialogue.requests, is_closing=True)
        known = {
            (each.written_at, each.text): each
            for request in dialogue.requests
            for each in utterances(request, dialogue.written_at)
        }
        messages = [
            (CustomerMessage(f"{late.id} {at}", each.text, each.written_at, {}), each.answers)
            for at, each in enumerate(known.values())
        ]
        so_far: Dialogue | None = None
        requests = dialogue.requests
        for said, question in sorted([(late, None), *messages], key=lambda e: e[0].written_at):
            asked = so_far and so_far.model_copy(update={"question": question})
            understood = self.understand(said, Conversation(dialogue=asked))
            if not understood.is_closing:
                requests = understood.requests
                state = {"requests": requests, "open": tuple(each.id for each in requests)}
                fresh = {"written_at": said.written_at, "asked_at": None, "consent": None}
                so_far = dialogue.model_copy(update=state | fresh)
        # With several requests open, their joined words may not have been told apart again.
        intents = {each.intent for each in requests}
        lost = [
            e for e in dialogue.requests if len(dialogue.requests) > 1 and e.intent not in intents
        ]
        # It was not written in answer to our last question, so it is never a yes to that.
        return Understanding("request", merge_requests(requests, lost), continues=True)
