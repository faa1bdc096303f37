"""Tells a plain yes from one that adds a detail, as "yes, to my office" does."""

import re
from collections import Counter
from datetime import date
from functools import cache

import Stemmer

from deskhand.inference.dialogue.classifier import shipped_examples
from deskhand.text.fields.dates import dates

_WORD = re.compile(r"\w+")
# A number, or the word after a preposition, which may name a new place, time or thing.
_DETAIL = re.compile(
    r"\b(?:to|in|into|onto|on|at|from|with|for|by|via|after|before|and)"
    r" (?:(?:the|my|our|an?|his|her) )?(\w+)|(\d+)",
    re.IGNORECASE,
)
_MIN_EXAMPLES = 3
# The share of a word's examples that are a yes, among those that may follow a summary.
_HARMLESS, _AFFIRMATIVE = 0.2, 0.6


def is_plain_yes(text: str, summary: str) -> bool:
    """Some word must be typical of a yes, and no detail may be new to the summary."""
    words, shares, shown = _stems(text), _yes_shares(), _stems(summary)
    details = _stems(" ".join(word or number for word, number in _DETAIL.findall(text))) - shown
    if any(shares.get(each, 0) < _HARMLESS for each in details):
        return False
    if any(dates(text, date(2000, 1, 1), None)):
        return False
    return any(shares.get(each, 0) >= _AFFIRMATIVE for each in words) or words in _known_yeses()


@cache
def _known_yeses() -> set[frozenset[str]]:
    return {_stems(each) for each in shipped_examples("moves")["agree"]} - {frozenset()}


@cache
def _yes_shares() -> dict[str, float]:
    examples = shipped_examples("moves")

    def counts(*labels: str) -> Counter[str]:
        texts = (text for label in labels for text in examples[label])
        return Counter(stem for text in texts for stem in _stems(text))

    agreeing, objecting = counts("agree"), counts("decline", "correct")
    usual = {stem: count for stem, count in agreeing.items() if count >= _MIN_EXAMPLES}
    shares = {stem: count / (count + objecting[stem]) for stem, count in usual.items()}
    return shares | {stem: 1.0 for each in _known_yeses() if len(each) == 1 for stem in each}


def _stems(text: str) -> frozenset[str]:
    words = _WORD.findall(re.sub("['’]", "", text.casefold()))
    return frozenset(Stemmer.Stemmer("english", 0).stemWords(words))
