"""Finds the evidence's value that a reply has swapped for another one."""

from collections.abc import Sequence

from deskhand.inference.grounding.occurrences import CONTEXT_WINDOW, SUBJECT_WINDOW, Occurrence
from deskhand.inference.grounding.tokens import joined_words
from deskhand.text.quantities import is_money
from deskhand.text.units import dimension

MAX_CANDIDATES = 40


def quoted_instead(
    place: Occurrence, equal: Sequence[Occurrence], rivals: Sequence[Occurrence], in_table: bool
) -> Occurrence | None:
    """A different value with the very same words around it."""
    room = (place.at, len(place.sentence.tokens) - place.at - 1)

    def fit(other: Occurrence) -> tuple[int, int, int]:
        before, after = map(_shared_start, place.sides, other.sides)
        return min(before, room[0]) + min(after, room[1]), before, after

    rival = max(rivals, key=fit, default=None)
    if rival is None:
        return None
    theirs, ours = fit(rival), max(map(fit, equal), default=(0, 0, 0))
    whole = theirs[0] == min(room[0], CONTEXT_WINDOW) + min(room[1], CONTEXT_WINDOW)
    if theirs[0] > ours[0]:
        surrounded = min(theirs[1:]) >= 1 and theirs[0] >= ours[0] + 4
        return rival if surrounded or (whole and sum(theirs[1:]) >= 3) else None
    # The sentence is in the evidence as it stands, so only its neighbours can tell. Rows picked
    # from a table have new ones.
    leads = sorted((theirs[1] - ours[1], theirs[2] - ours[2]))
    misplaced = leads[0] > 0 or (leads[0] == 0 and leads[1] >= SUBJECT_WINDOW / 2 and not in_table)
    return rival if whole and misplaced else None


def meant_instead(
    place: Occurrence, equal: Sequence[Occurrence], rivals: Sequence[Occurrence]
) -> Occurrence | None:
    """A different value that the evidence gives for this subject, while ours is for another."""

    def shared(other: Occurrence) -> float:
        return sum(w * other.subject.get(key, 0) for key, w in place.subject.items())

    alike = [each for each in rivals if _could_replace(each, place)]
    rival = max(alike, key=shared, default=None)
    if rival is None or shared(rival) < 1:
        return None
    quotation = joined_words(place.sentence.tokens)
    if any(quotation in joined_words(each.sentence.tokens) for each in equal[:MAX_CANDIDATES]):
        return None
    # A word that fits our value and not the other one is enough to accept ours.
    own = {key for key, weight in place.subject.items() if weight == 1} - rival.sentence.content
    if any(own & each.sentence.content for each in equal):
        return None
    counted = place.sides[1][:1] if place.unit is None else ()
    if any(key in each.subject for key in counted for each in equal):
        return None
    ours = max(map(shared, equal), default=0)
    # A bare number needs more to go on, unless a word next to it names it, as in "12 seats".
    named = any(key in rival.subject for side in place.sides for key in side[:1])
    needed = 1 if place.unit or named or rival.kind != "number" else 2
    return rival if shared(rival) >= ours + needed else None


def repeated_instead(
    place: Occurrence, equal: Sequence[Occurrence], rivals: Sequence[Occurrence]
) -> Occurrence | None:
    """The evidence has two values in one sentence, and the reply gives one of them twice."""
    if len(equal) != 1 or place.kind == "link":
        return None
    if not any(token.key == place.token.key for token in place.sentence.tokens[: place.at]):
        return None
    siblings = (each for each in rivals if each.sentence is equal[0].sentence)
    return next((each for each in siblings if _could_replace(each, place)), None)


def _could_replace(rival: Occurrence, place: Occurrence) -> bool:
    is_alike = rival.token.quantity and rival.kind == place.kind and _same_dimension(place, rival)
    return bool(is_alike) and rival.token.key not in place.sentence.content


def _same_dimension(ours: Occurrence, theirs: Occurrence) -> bool:
    if theirs.unit is None and is_money(ours.unit):
        return True
    return dimension(ours.unit) == dimension(theirs.unit)


def _shared_start(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = enumerate(zip(ours, theirs, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(ours), len(theirs)))
