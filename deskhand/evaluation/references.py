"""Compares labels as normalised text, and answers by their words and quantities."""

import re
import unicodedata
from collections import defaultdict
from itertools import product, starmap

from deskhand.context.search.terms import stems
from deskhand.text.markup.markdown import readable
from deskhand.text.quantities import Quantity, find_quantities
from deskhand.text.units import agree, dimension, spelled_quantity

# Two wordings of one answer share far from all their words, so only a wide miss counts.
_MIN_ANSWER_COVERAGE = 1 / 3
_MIN_SOURCE_COVERAGE = 2 / 3
# A customer who has not found the answer by then has stopped reading.
_READ_LENGTH = 1_500


def normalized_label(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def coverage(reference: str, text: str) -> float:
    """The share of the reference's word stems that the text holds."""
    wanted = set(stems(readable(reference)))
    return len(wanted & set(stems(readable(text)))) / len(wanted) if wanted else 1.0


def covers(reference: str, reply: str) -> bool:
    return coverage(reference, reply) >= _MIN_ANSWER_COVERAGE


def holds(reference: str, text: str) -> bool:
    """Whether the start of the text has half of the reference's longer words."""
    wanted, given = longer_words(reference), longer_words(text[:_READ_LENGTH])
    return 2 * len(wanted & given) >= len(wanted)


def longer_words(text: str) -> set[str]:
    return {word[:6] for word in re.findall(r"\w{4,}", text.lower())}


def is_source_of(reference: str, doc: str) -> bool:
    return coverage(reference, doc) >= _MIN_SOURCE_COVERAGE and not contradiction(reference, doc)


def contradiction(reference: str, text: str) -> str | None:
    """Describes a clash: both give amounts of one kind, such as euros, and share none."""
    wanted, given = _amounts(reference), _amounts(text)
    for kind, ours in wanted.items():
        if kind in given and not any(starmap(agree, product(ours, given[kind]))):
            return f"{_spelled(given[kind])} where the reference has {_spelled(ours)}"
    return None


def _amounts(text: str) -> dict[str, list[Quantity]]:
    amounts = defaultdict(list)
    for figure in find_quantities(text):
        if kind := dimension(figure.unit):
            amounts[kind].append(figure)
    return amounts


def _spelled(amounts: list[Quantity]) -> str:
    return " and ".join(sorted({spelled_quantity(each) for each in amounts}))
