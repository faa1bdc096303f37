"""Compares with what a person wrote: a label by its letters, an answer by its words and figures."""

import unicodedata
from collections import defaultdict
from itertools import product, starmap

from deskhand.context.search.terms import stems
from deskhand.text.markup.markdown import readable
from deskhand.text.quantities import Quantity, find_quantities
from deskhand.text.units import agree, dimension, spelled_quantity

# Two wordings of one answer share far from all their words, so only a wide miss counts.
_LEAST_OF_AN_ANSWER = 1 / 3
_LEAST_OF_A_SOURCE = 2 / 3


def folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def coverage(reference: str, text: str) -> float:
    """The share of the reference's word stems that the text holds."""
    wanted = set(stems(readable(reference)))
    return len(wanted & set(stems(readable(text)))) / len(wanted) if wanted else 1.0


def gives(reference: str, reply: str) -> bool:
    return coverage(reference, reply) >= _LEAST_OF_AN_ANSWER


def is_source_of(reference: str, doc: str) -> bool:
    return coverage(reference, doc) >= _LEAST_OF_A_SOURCE and not contradiction(reference, doc)


def contradiction(reference: str, text: str) -> str | None:
    """Both give amounts of one kind, such as times or euros, and have none in common."""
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
