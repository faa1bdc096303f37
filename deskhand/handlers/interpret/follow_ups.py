"""Relates a message to those before it: it closes, answers, corrects or opens a request."""

from typing import NamedTuple

from deskhand.context.search.follow_ups import with_subject
from deskhand.domain.models import OUT_OF_SCOPE, Prediction, has_intent
from deskhand.domain.moves import CLOSINGS, WITHDRAWALS, Move, Question, Utterance
from deskhand.domain.payloads import Request
from deskhand.handlers.interpret.openings import most_confident
from deskhand.handlers.interpret.requests import (
    SHORT_MESSAGE,
    announces_subject,
    is_long_enough,
    merge_requests,
    prediction_of,
    relabelled,
    subjects,
)
from deskhand.handlers.interpret.second_opinion import reconsidered, takes_back_a_yes
from deskhand.handlers.interpret.turn import Turn
from deskhand.inference.dialogue.moves import Reading

_MAX_FOLLOW_UPS = 12
_MAX_WORDS_OF_A_VALUE = 2
_MIN_CONFIDENCE = 0.5
_REPLIES: frozenset[Move] = frozenset({"agree", "decline", "correct", "value", "unknown"})


class Understanding(NamedTuple):
    move: Move
    requests: tuple[Request, ...]
    continues: bool = False
    is_closing: bool = False
    answers: Question | None = None


def understand_follow_up(turn: Turn) -> Understanding:
    reading = reconsidered(turn.reader.move_of(turn.said, turn.situation), turn)
    if understood := _without_request(turn, reading):
        return understood
    if turn.question:
        return _after_question(turn, reading, turn.question)
    return _while_waiting(turn, reading) if turn.open else _after_answer(turn, reading)


def _without_request(turn: Turn, reading: Reading) -> Understanding | None:
    """For the moves that do not say what is wanted."""
    move = reading.move
    if takes_back_a_yes(reading, turn):
        return _continued(turn, "withdraw")
    was_answered = turn.dialogue.last_answer or turn.conversation.with_agent
    if move == "not_helped" and was_answered and not announces_subject(turn.said.words):
        return _continued(turn, move)
    if turn.said.is_newly_verified and turn.open and move not in WITHDRAWALS:
        is_new = move == "request" and turn.is_other(turn.reader.predict(reading.text))
        return _new(turn, reading) if is_new else _continued(turn, "remark")
    if turn.situation == "confirming" and move in CLOSINGS - {"later"}:
        # Thanks are no yes, and whoever sent them may believe that it has been done.
        return _continued(turn, "decline" if move in WITHDRAWALS else "remark")
    if move in CLOSINGS:
        return _closing(turn, reading)
    if (move == "greet" and turn.open) or (move == "repeat" and not turn.is_agreed):
        return _continued(turn, move)
    return _new(turn, reading) if move in ("greet", "bot", "hypothetical") else None


def _closing(turn: Turn, reading: Reading) -> Understanding:
    move, taken_back = reading.move, turn.open[:1]
    if move == "negation" and has_intent(meant := turn.reader.predict(reading.text)):
        # "Don't cancel it, though" takes back no question about where the parcel is.
        taken_back = tuple(each for each in turn.open if each.intent == meant.intent)[:1]
        move = "remark" if turn.open and not taken_back else move
    elif move == "helped" and turn.question and not turn.dialogue.last_answer:
        move = "withdraw"
    rest = tuple(each for each in turn.open if each not in taken_back)
    if move in WITHDRAWALS and rest and not turn.conversation.is_with_person:
        return Understanding("request", rest, continues=True)
    return Understanding(move, turn.dialogue.requests, is_closing=True)


def _after_question(turn: Turn, reading: Reading, question: Question) -> Understanding:
    reader, words = turn.reader, turn.said.words
    if turn.target.move == "greet":
        return _new(turn, reading)
    first, *announced = subjects(words)
    if announced and turn.is_other(reader.predict(announced[0]), announced[0]):
        # A yes with more attached is no clear yes, so the summary is shown again.
        answer = _continued(turn, "value", first)
        more = _opened(turn, Reading("request", " ".join(announced)))
        return answer._replace(requests=merge_requests(answer.requests, more))
    prediction = reader.predict(reading.text)
    if not question.asks:
        return _restated(turn, reading, prediction)
    asks_something = "?" in reading.text and reading.move != "unknown"
    may_be_other = asks_something or reading.move in ("request", "likewise")
    # "Put it on my Visa" answers our question, though alone it would start another procedure.
    are_procedures = turn.playbook.slots and reader.workspace.playbook(prediction.intent).slots
    is_answer = _only_supplies(turn, reading) or (are_procedures and not announces_subject(words))
    if may_be_other and not is_answer and turn.is_other(prediction, reading.text):
        return _new(turn, reading, prediction)
    return _continued(turn, reading.move)


def _restated(turn: Turn, reading: Reading, prediction: Prediction) -> Understanding:
    """The answer to "is this about X or Y?" decides the intent."""
    target, text = turn.target, reading.text
    was_offered = prediction.intent in (target.intent, target.runner_up)
    if "?" in text and not was_offered and turn.question and turn.is_other(prediction, text):
        return _new(turn, reading, prediction)
    if not has_intent(prediction):
        prediction = most_confident(prediction, _predicted_together(turn, text))
    is_settled = has_intent(prediction_of(target)) and not turn.is_other(prediction)
    return _continued(turn, reading.move, text, None if is_settled else prediction)


def _while_waiting(turn: Turn, reading: Reading) -> Understanding:
    prediction, target, text = turn.reader.predict(reading.text), turn.target, reading.text
    if _only_supplies(turn, reading):
        return _continued(turn, reading.move)
    was_fragment = target.intent == OUT_OF_SCOPE and not is_long_enough(target.text)
    if turn.is_burst and was_fragment and target.move != "greet":
        return _restated(turn, reading, prediction)
    is_more = turn.is_burst or reading.move in _REPLIES or turn.gives_field(text)
    if target.move == "greet" or not is_more or turn.is_other(prediction, text):
        return _new(turn, reading, prediction)
    if has_intent(prediction_of(target)):
        return _continued(turn, reading.move)
    return _continued(turn, reading.move, text, _predicted_together(turn, text))


def _after_answer(turn: Turn, reading: Reading) -> Understanding:
    text, target, conversation = reading.text, turn.target, turn.conversation
    prediction, only_supplies = turn.reader.predict(text), _only_supplies(turn, reading)
    is_other = turn.is_other(prediction) and not only_supplies
    can_be_repeated = target.playbook == target.intent
    is_likewise = reading.move == "likewise" and (not is_other or "same" in text.casefold().split())
    if is_likewise and can_be_repeated:
        return _new(turn, reading, prediction_of(target))
    agent_asked = conversation.with_agent and "?" in "".join(conversation.replies[-1:])
    is_reply = reading.move in _REPLIES or only_supplies or (agent_asked and "?" not in text)
    if is_reply and not is_other and can_be_repeated:
        if not turn.playbook.is_specific:
            # "The 128 GB one" is searched for in the conversation, as any follow-up is.
            prediction = prediction_of(target)
        elif not turn.is_agreed:
            return _continued(turn, reading.move)
    return _new(turn, reading._replace(move="request"), prediction)


def _in_context(turn: Turn, words: str, alone: Prediction) -> Prediction:
    """After a question about a plan, "how do I cancel it?" is not about an order."""
    reader = turn.reader
    if turn.playbook.is_specific or turn.dialogue.topic or not reader.is_specific(alone.intent):
        return alone
    named = None if turn.gives_field(words) else with_subject(words, turn.target.text)
    again = reader.predict(named) if named else alone
    best = again if again.intent != OUT_OF_SCOPE else alone
    is_unsure = best.confidence < _MIN_CONFIDENCE or best.runner_up == turn.target.intent
    return prediction_of(turn.target) if is_unsure and reader.is_specific(best.intent) else best


def _new(turn: Turn, reading: Reading, prediction: Prediction | None = None) -> Understanding:
    """Opens requests, and keeps those that nobody has dealt with."""
    reader = turn.reader
    is_dealt_with = turn.conversation.is_with_person or turn.dialogue.signals.concerns
    are_kept = turn.question or turn.is_burst or turn.said.is_newly_verified or not is_dealt_with
    dropped = reader.predict(reading.ruled_out).intent if reading.ruled_out else None
    kept = [e for e in turn.open if are_kept and e.move != "greet" and e.intent != dropped]
    if reading.move == "request" and not turn.question:
        prediction = _in_context(turn, reading.text, prediction or reader.predict(reading.text))
    opened = _opened(turn, reading, prediction)
    # An aside, or a second thought in a burst, does not change what the ticket is mainly about.
    is_aside = not reader.is_specific(opened[0].playbook) if turn.question else turn.is_burst
    requests = merge_requests(kept, opened) if is_aside else merge_requests(opened, kept)
    return Understanding(opened[0].move, requests, continues=bool(kept) and turn.is_burst)


def _opened(
    turn: Turn, reading: Reading, prediction: Prediction | None = None
) -> tuple[Request, ...]:
    if reading.move in ("greet", "bot"):
        prediction = prediction_of(turn.target)
    elif reading.move != "hypothetical" and (reading.move != "likewise" or turn.question):
        reading = reading._replace(move="request")
    prediction = prediction or turn.reader.predict(reading.text)
    expected, topic = turn.expected_fields, turn.dialogue.topic
    return turn.reader.opened(turn.said, reading, prediction, expected, topic)


def _continued(
    turn: Turn, move: Move, text: str | None = None, prediction: Prediction | None = None
) -> Understanding:
    """Adds the message to the request that it is about, which is opened again if need be."""
    said, target, text = turn.said, turn.target, text or turn.said.words
    if move in ("not_helped", "repeat") and turn.situation == "waiting":
        move = "request"
    utterance = Utterance(text=text, move=move, written_at=said.written_at, answers=turn.question)
    fields, given = turn.known_fields, turn.fields_in(text)
    if move == "correct" and not given:
        # The row is now described, and the id that was typed for it may no longer hold.
        fields = {k: v for k, v in fields.items() if k not in turn.playbook.matched_fields}
    follow_ups = (*target.follow_ups, utterance)[-_MAX_FOLLOW_UPS:]
    updated = target.model_copy(update={"fields": fields | given, "follow_ups": follow_ups})
    others = turn.open or (turn.dialogue.requests if move in ("repeat", "not_helped") else ())
    if prediction:
        updated = relabelled(updated, prediction)
        others = tuple(e for e in others if e is target or e.intent != prediction.intent)
    split = list(turn.reader.one_for_each_row(updated))
    requests = [new for old in others or [target] for new in (split if old is target else [old])]
    return Understanding(move, merge_requests(requests, ()), continues=True, answers=turn.question)


def _predicted_together(turn: Turn, text: str) -> Prediction:
    return turn.reader.predict(f"{turn.target.description}\n{text}")


def _only_supplies(turn: Turn, reading: Reading) -> bool:
    """ "Order A-17" by itself looks like a question about an order. Here it gives a number."""
    words = reading.text
    is_value = reading.move != "request" or len(words.split()) <= _MAX_WORDS_OF_A_VALUE
    return is_value and len(words) < SHORT_MESSAGE and "?" not in words and turn.gives_field(words)
