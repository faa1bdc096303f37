"""The evidence for one reply, read once and indexed for every signal."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

from deskhand.domain.errors import InputError
from deskhand.inference.grounding.records import RecordField, fields
from deskhand.inference.grounding.schedules import weeks
from deskhand.inference.grounding.tokens import Sentence, WordToken, joined_words, tokenize
from deskhand.inference.grounding.vocabulary import stem

MAX_EVIDENCE_LENGTH = 300_000

SourceItem = str | Mapping[str, Any]

_MAX_OCCURRENCES = 20


class Sources:
    def __init__(self, evidence: Sequence[SourceItem]) -> None:
        passages = [item for item in evidence if isinstance(item, str)]
        self.fields: list[RecordField] = [
            field for item in evidence if not isinstance(item, str) for field in fields(item)
        ]
        self.schedules = weeks(self.fields)
        self.fields += [
            RecordField("days a week", "open", str(len(week))) for week in self.schedules
        ]
        self.only_records = bool(self.fields) and not passages
        passages += [field.statement for field in self.fields if field.is_prose]
        stated = [field.statement for field in self.fields if not field.is_prose]
        if sum(map(len, passages + stated)) > MAX_EVIDENCE_LENGTH:
            raise InputError(
                f"the evidence is longer than {MAX_EVIDENCE_LENGTH:,} characters; "
                "give only what the reply was written from"
            )
        self.prose = [each for text in passages for each in tokenize(text)]
        """The sentences that somebody wrote. They come first in `sentences`."""
        self.sentences = self.prose + [each for text in stated for each in tokenize(text)]

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(key for each in self.sentences for key in spellings(each.words))

    def closest(self, claim: Sentence, count: int) -> list[int]:
        """Positions of the sentences that share the most rare words with the claim."""
        scores: dict[int, float] = defaultdict(float)
        for key in sorted(claim.content):
            for position in self._postings.get(key, ()):
                scores[position] += self.rarity(key)
        return sorted(scores, key=lambda at: (-scores[at], len(self.sentences[at].words)))[:count]

    def rarity(self, key: str) -> float:
        return math.log(1 + len(self.sentences) / max(len(self._postings.get(key, ())), 1))

    def quoting(
        self, words: Sequence[WordToken]
    ) -> Iterator[tuple[Sequence[WordToken], Sequence[WordToken]]]:
        """For each place that has these words, what its sentence has before and after them."""
        text, starts = self._joined_words
        wanted, at = joined_words(words), -1
        for _ in range(_MAX_OCCURRENCES):
            if (at := text.find(wanted, at + 1)) < 0:
                return
            end = at + len(wanted) - 1
            first, last = bisect_right(starts, at) - 1, bisect_right(starts, end - 1) - 1
            before = self.sentences[first].words[: text.count(" ", starts[first], at)]
            yield before, self.sentences[last].words[text.count(" ", starts[last], end) :]

    @cached_property
    def _joined_words(self) -> tuple[str, list[int]]:
        parts = [joined_words(each.words)[:-1] for each in self.sentences]
        return "".join(parts) + " ", list(accumulate(map(len, parts), initial=0))

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings = defaultdict(list)
        for position, sentence in enumerate(self.sentences):
            for key in sentence.content:
                postings[key].append(position)
        return postings


def spellings(words: Sequence[WordToken]) -> set[str]:
    """Stems, and neighbours written as one word, since "log in" is also "login"."""
    joined = (stem(one.word + other.word) for one, other in pairwise(words))
    return {*(token.key for token in words), *joined}
