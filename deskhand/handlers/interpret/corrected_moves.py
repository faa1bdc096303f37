"""Gives a message the move that a person gave to one that was nearly the same."""

import re
from collections.abc import Callable, Sequence
from typing import get_args

from deskhand.domain.models import Encoder, Vectors
from deskhand.domain.moves import CLOSINGS, Move
from deskhand.domain.ports import MoveCorrection
from deskhand.domain.recorded_reads import CORRECTED_MOVE, ReadRecorder, RecordedRead
from deskhand.domain.util.keyed_locks import cached_per_instance
from deskhand.inference.dialogue.moves import (
    MAX_LENGTH,
    NEGATION,
    MoveReader,
    Reading,
    Situation,
    is_possible,
)

_MIN_SIMILARITY = 0.88
# Closing on someone who still needs help is the worse mistake.
_MIN_SIMILARITY_TO_CLOSE = 0.92
_NUMBER = re.compile(r"\d+")


class CorrectionIndex:
    """One tenant's corrections, the latest first."""

    def __init__(self, corrections: Sequence[MoveCorrection], encoder: Encoder) -> None:
        self._corrections, self._encoder = corrections, encoder

    def move_of(self, text: str, situation: Situation) -> Move | None:
        # The same words mean something else after a summary, where "ok" is a yes.
        usable = [
            (at, each)
            for at, each in enumerate(self._corrections)
            if each.follows_summary == (situation == "confirming")
            and is_possible(each.move, situation)
        ]
        if not usable or len(text) > MAX_LENGTH:
            return None
        if same := next((e for _, e in usable if _spelling(e.text) == _spelling(text)), None):
            return same.move
        similarities = self._vectors @ self._encoder.encode([text])[0]
        at, nearest = max(usable, key=lambda each: similarities[each[0]])
        needed = _MIN_SIMILARITY_TO_CLOSE if nearest.move in CLOSINGS else _MIN_SIMILARITY
        has_same_form = _surface_features(nearest.text) == _surface_features(text)
        is_near = similarities[at] >= needed and has_same_form
        # A yes allows a call, so no likeness is enough for it.
        return nearest.move if is_near and nearest.move != "agree" else None

    @cached_per_instance
    def _vectors(self) -> Vectors:
        return self._encoder.encode([each.text for each in self._corrections])


class CorrectedMoves:
    """Reads one message. Only the label is recorded, so that no recording holds others' words."""

    def __init__(
        self, moves: MoveReader, index: CorrectionIndex, words: str, reads: ReadRecorder
    ) -> None:
        self._moves, self._index, self._words, self._reads = moves, index, words, reads

    def read(
        self, text: str, situation: Situation, forgoes: Callable[[str], bool] = bool
    ) -> Reading:
        reading, move = self._moves.read(text, situation, forgoes), self._corrected(text, situation)
        if move is None:
            return reading
        return (reading if move == reading.move else Reading(move, text))._replace(
            is_corrected=True
        )

    def is_only_thanks(self, text: str) -> bool:
        return self._corrected(text, "opening") == "thanks" or self._moves.is_only_thanks(text)

    def may_be_other_than_request(self, text: str) -> bool:
        is_corrected = self._corrected(text, "opening") is not None
        return is_corrected or self._moves.may_be_other_than_request(text)

    def _corrected(self, text: str, situation: Situation) -> Move | None:
        if text != self._words:
            return None
        return self._reads.read(
            CORRECTED_MOVE, (situation,), lambda: self._index.move_of(text, situation)
        )


def reads_with(move: Move) -> ReadRecorder:
    """With these reads, `interpret` gives its message this move whatever has been stored."""
    return ReadRecorder(
        RecordedRead(question=CORRECTED_MOVE.name, about=(situation,), answer=move)
        for situation in get_args(Situation)
    )


def _spelling(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".! ")


def _surface_features(text: str) -> tuple[bool, int, int]:
    """Question marks, negations and numbers change the meaning, but hardly move the vector."""
    return "?" in text, len(NEGATION.findall(text)), len(_NUMBER.findall(text))
