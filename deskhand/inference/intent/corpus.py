"""The training examples: checked, deduplicated, and ordered independently of their file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deskhand.domain.base import digest, storable
from deskhand.domain.errors import InputError
from deskhand.domain.models import OUT_OF_SCOPE, Example
from deskhand.inference.intent.tfidf import MAX_CHARACTERS, Indices, words

MAX_INTENTS = 1000
_MIN_EXAMPLES_TO_TEST = 3
_NAME_WORD = re.compile(r"[^\W\d_]{2,}")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Corpus:
    examples: list[Example]
    intents: tuple[str, ...]
    blank: int
    repeats: int

    @classmethod
    def of(cls, given: Sequence[Example]) -> "Corpus":
        usable = [_cleaned(each) for each in given if each.text.strip() and each.intent.strip()]
        if not usable:
            raise InputError(
                "There are no examples to learn from. Give a file with `text` and `intent` "
                "columns, or add examples to the playbooks."
            )
        ordered = sorted(usable, key=lambda each: (each.text, each.intent, each.team or ""))
        distinct = {(_normalized(each.text), each.intent, each.team): each for each in ordered}
        intents = sorted({each.intent for each in usable} - {OUT_OF_SCOPE})
        if len(intents) > MAX_INTENTS:
            raise InputError(
                f"The examples have {len(intents):,} different intents, and the limit is "
                f"{MAX_INTENTS:,}. Check that the intent column holds categories, not free text."
            )
        shuffled = [distinct[key] for key in sorted(distinct, key=digest)]
        return cls(shuffled, tuple(intents), len(given) - len(usable), len(usable) - len(distinct))

    @property
    def label_names(self) -> tuple[str, ...]:
        return (*self.intents, OUT_OF_SCOPE)

    def labels(self, examples: Sequence[Example]) -> Indices:
        numbers = {name: number for number, name in enumerate(self.label_names)}
        return np.array([numbers[each.intent] for each in examples], dtype=np.intp)

    def scarce_intents(self) -> tuple[str, ...]:
        distinct = {(each.intent, _normalized(each.text)) for each in self.examples}
        counts = Counter(intent for intent, _ in distinct)
        return tuple(intent for intent in self.intents if counts[intent] < _MIN_EXAMPLES_TO_TEST)

    def names_as_examples(self) -> list[Example]:
        """An intent's name often says what it is about better than any one example."""
        spelled = ((_NAME_WORD.findall(_CAMEL_HUMP.sub(" ", name)), name) for name in self.intents)
        return [Example(" ".join(parts).lower(), name) for parts, name in spelled if parts]

    def folds(self, count: int) -> Indices:
        """Each example's fold, or -1 if it is never held out.

        Intents are spread evenly. Copies of a text share a fold, so that none leaks into a test.
        """
        scarce = set(self.scarce_intents())
        fold_of: dict[str, int] = {}
        for each in sorted(self.examples, key=lambda each: each.intent):
            fold_of.setdefault(_normalized(each.text), len(fold_of) % count)
        folds = [-1 if e.intent in scarce else fold_of[_normalized(e.text)] for e in self.examples]
        # Holding out the only fold there is could leave nothing to learn from.
        return np.array(folds if len(set(folds)) > 1 else [-1] * len(folds), dtype=np.intp)


def _cleaned(example: Example) -> Example:
    text = storable(example.text.strip()[:MAX_CHARACTERS])
    return Example(text, example.intent.strip(), (example.team or "").strip() or None)


def _normalized(text: str) -> str:
    return " ".join(words(text)) or text
