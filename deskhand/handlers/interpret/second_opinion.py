"""Checks a move against the open request and the intent model, which its classifier never sees."""

import re

from deskhand.domain.models import OUT_OF_SCOPE
from deskhand.domain.moves import CLOSINGS, COURTESIES, WITHDRAWALS
from deskhand.handlers.interpret.requests import announces_subject
from deskhand.handlers.interpret.turn import Turn
from deskhand.inference.dialogue.clauses import clauses
from deskhand.inference.dialogue.consent import is_plain_yes
from deskhand.inference.dialogue.moves import NEGATION, Reading
from deskhand.text.places import places_in

_LIKELY_INTENT = 0.7
_MAX_PLACE_WORDS = 2
_ALSO = re.compile(r"\b(?:too|as well)\W*$", re.IGNORECASE)


def reconsidered(reading: Reading, turn: Turn) -> Reading:
    move, words, question = reading.move, turn.said.words, turn.question
    if reading.is_corrected:
        return reading
    if move == "agree" and question and question.confirms:
        is_plain = is_plain_yes(words, question.confirms.summary)
        return reading if is_plain else Reading("value", words)
    if move in CLOSINGS and turn.situation != "confirming" and (text := _request_in(reading, turn)):
        return Reading("request", text)
    if move == "withdraw" and _gives_another_id(turn):
        return Reading("correct", words)
    if move == "not_helped" and question and not turn.dialogue.last_answer:
        return Reading("value", words)
    is_place = len(words.split()) <= _MAX_PLACE_WORDS and places_in(words) and not question
    return Reading("likewise", words) if is_place and move in ("request", "value") else reading


def takes_back_a_yes(reading: Reading, turn: Turn) -> bool:
    move, words = reading.move, turn.said.words
    if not turn.is_agreed or turn.question:
        return False
    if move in COURTESIES:
        # "Oops, my son typed that" wants nothing, but the yes before it is no longer clear.
        return bool(turn.dialogue.consent) and not turn.reader.moves.is_only_thanks(words)
    is_addition = announces_subject(words) or (turn.situation == "done" and _ALSO.search(words))
    if move == "correct" and not is_addition:
        is_about_it = turn.reader.predict(words).intent in (OUT_OF_SCOPE, turn.target.intent)
        return is_about_it or turn.situation != "done"
    return move in (*WITHDRAWALS, "decline")


def _request_in(reading: Reading, turn: Turn) -> str | None:
    """The words of a closing that start another playbook, as in "never mind, just cancel it"."""
    reader, parts = turn.reader, clauses(turn.said.words)
    for clause in (each for each in parts if not NEGATION.search(each)):
        meant = reader.predict(clause)
        if not (turn.is_other(meant) and reader.is_specific(meant.intent)):
            continue
        # "I changed my mind" is about the request that is open, if there is one.
        if not turn.open or reader.moves.read(clause, "waiting").move not in CLOSINGS:
            return clause
    if reading.move != "withdraw" or turn.open:
        return None
    # With no request left to take back, "forget the whole order" is about the order itself.
    rest = " ".join(e for e in parts if not (NEGATION.search(e) and reader.forgoes(e)))
    meant = reader.predict(rest)
    is_new = meant.intent != turn.target.intent and reader.is_specific(meant.intent)
    return rest if is_new and meant.confidence >= _LIKELY_INTENT else None


def _gives_another_id(turn: Turn) -> bool:
    """ "Ignore that, it's A-18" takes back the number and not the request."""
    known, given = turn.known_fields, turn.fields_in(turn.said.words)
    names = given.keys() & known.keys() & set(turn.wanted_fields)
    return any(set(given[each]) - set(known[each]) for each in names)
