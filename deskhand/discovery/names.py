"""Names a group with a phrase that its customers wrote."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from deskhand.context.search.terms import STOP_WORDS, stems
from deskhand.domain.models import OUT_OF_SCOPE, Encoder, Vectors
from deskhand.saved_replies.recognition import WORD, spelling
from deskhand.text.values.words import is_common_word
from deskhand.workspace.playbooks import DEFAULT_PLAYBOOK

UNNAMED = "Unnamed"

_MAX_WORDS = 4
_MAX_CANDIDATES = 60
_MAX_INTENT_LENGTH = 50
# The weight, beside a phrase's cosine, of the logarithm of its frequency times its length.
_FREQUENCY_WEIGHT = 0.03
# By itself, a word such as "get" or "next" names nothing.
_COMMON_WORD_PENALTY = 0.2
_PHRASE = re.compile(r"[\w'’ -]+")


def best_names(texts: Sequence[str], direction: Vectors, encoder: Encoder) -> list[str]:
    """The best first. `direction` is how the group's vectors differ from those of the rest."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text in texts:
        for phrase in dict.fromkeys(_phrases(text)):
            spellings[spelling(phrase)][phrase] += 1
    counts = {e.most_common(1)[0][0]: e.total() for e in spellings.values() if e.total() > 1}
    phrases = sorted(counts, key=lambda e: -counts[e] * len(e.split()) ** 2)[:_MAX_CANDIDATES]
    if not phrases:
        return []
    gains = [
        _FREQUENCY_WEIGHT * math.log(counts[each] * len(each.split()))
        - _COMMON_WORD_PENALTY * is_common_word(each)
        for each in phrases
    ]
    scores = encoder.encode_many(phrases) @ direction + gains
    ranked = [phrases[at] for at in (-scores).argsort(kind="stable")]
    return [name[0].upper() + name[1:] for name in (_with_second_phrase(e, ranked) for e in ranked)]


def _with_second_phrase(phrase: str, ranked: Sequence[str]) -> str:
    """One word says too little, so the best phrase that says something else follows it."""
    if len(WORD.findall(phrase)) > 1:
        return phrase
    own = set(stems(phrase))
    return ", ".join([phrase, *[each for each in ranked if own.isdisjoint(stems(each))][:1]])


def unused_intent_name(name: str, taken: Collection[str]) -> str:
    """The name as a playbook's file may have it, with a number if another has it already."""
    stem = re.sub(r"\W+", "_", re.sub("['’]", "", name.casefold()))[:_MAX_INTENT_LENGTH].strip("_")
    intent, number = stem or "unnamed", 1
    while intent in taken or intent in (DEFAULT_PLAYBOOK, OUT_OF_SCOPE):
        number += 1
        intent = f"{stem or 'unnamed'}_{number}"
    return intent


def _phrases(text: str) -> Iterator[str]:
    for run in _PHRASE.findall(text):
        words = list(WORD.finditer(run))
        roots = (spelling(each[0]).partition("'")[0] for each in words)
        edges = [at for at, e in enumerate(roots) if e not in STOP_WORDS and not e.isdigit()]
        for place, first in enumerate(edges):
            for last in edges[place : place + _MAX_WORDS]:
                if last - first < _MAX_WORDS:
                    yield run[words[first].start() : words[last].end()]
