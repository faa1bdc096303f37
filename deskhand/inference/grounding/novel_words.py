"""Finds the words of a sentence that the evidence lacks, and how surely each is a new fact."""

from collections.abc import Sequence
from itertools import compress, pairwise

from deskhand.domain.models import Encoder
from deskhand.inference.grounding.contrast_pairs import ContrastPairs
from deskhand.inference.grounding.paraphrase import NEW_WORDS_THAT_BLOCK, Paraphrase
from deskhand.inference.grounding.premises import Premises
from deskhand.inference.grounding.sources import Sources, spellings
from deskhand.inference.grounding.tokens import Sentence, WordToken
from deskhand.inference.grounding.vocabulary import FRAMING, FUNCTION_WORDS, SUBJECTS, stem
from deskhand.text.months import MONTH_NAMES, WEEKDAYS

_MIN_SIMILARITY = 0.6
_MAX_WORDS = 90


class NovelWords:
    def __init__(self, sources: Sources, question: Sequence[Sentence], encoder: Encoder) -> None:
        self._sources, self._encoder = sources, encoder
        self._premises = Premises(sources, encoder)
        asked = {key for sentence in question for key in spellings(sentence.words)}
        self._known = sources.vocabulary | asked | FRAMING

    def paraphrase(self, claim: Sentence, reply: str, *, polarity_known: bool) -> Paraphrase:
        premise = self._premises.of(claim)
        support = premise.support
        new = self._new_words(claim.words)
        reworded = self._reworded(new, support)
        names = [token for token in new if self._is_new_name(token, claim, reply)]
        novelty = sum(0.25 if token.word in reworded else 1.0 for token in new)
        # A record has few words of its own, so whoever describes it must bring more.
        novelty /= 2 if self._sources.only_records else 1
        # A name from nowhere, or a statement that has nothing else, is a new fact however short.
        if names or (new and not support and _is_statement(claim)):
            novelty += NEW_WORDS_THAT_BLOCK
        return Paraphrase(
            claim,
            premise,
            tuple(token.word for token in new if token.word not in reworded),
            novelty,
            ContrastPairs.of(claim, support, polarity_known=polarity_known),
            self._sources.only_records,
        )

    def _new_words(self, words: Sequence[WordToken]) -> list[WordToken]:
        new = {}
        for at, token in enumerate(words):
            if token.is_content and not token.quantity and token.key not in self._known:
                pairs = (words[max(at - 1, 0) : at + 1], words[at : at + 2])
                joined = {stem("".join(each.word for each in pair)) for pair in pairs}
                if not joined & self._known:
                    new[token.key] = token
        return list(new.values())

    def _reworded(self, new: Sequence[WordToken], support: Sequence[Sentence]) -> set[str]:
        """The new words that have a near synonym in the supporting sentences."""
        theirs = [t.word for each in support for t in each.words if t.is_content and not t.quantity]
        if not (new and theirs):
            return set()
        ours = [token.word for token in new][:_MAX_WORDS]
        similarity = self._encoder.encode(ours) @ self._encoder.encode(theirs[:_MAX_WORDS]).T
        return set(compress(ours, similarity.max(axis=1) >= _MIN_SIMILARITY))

    def _is_new_name(self, token: WordToken, claim: Sentence, reply: str) -> bool:
        """Capitalised inside a sentence that is no heading, and not an abbreviation spelled out."""
        capitals = [
            each
            for before, each in pairwise(claim.words)
            if reply[each.span[0]].isupper() and ":" not in reply[before.span[1] : each.span[0]]
        ]
        labelled = ":" in reply[token.span[1] : min(token.span[1] + 30, claim.span[1])]
        if token not in capitals or len(capitals) > len(claim.words) / 2 or labelled:
            return False
        short = {token.word[0] + token.word[1:2], token.word[0] + token.word[-1], token.word[:3]}
        abbreviated = (short - FUNCTION_WORDS) & self._sources.vocabulary
        return not (abbreviated or token.word.removesuffix("s") in (*WEEKDAYS, *MONTH_NAMES))


def _is_statement(claim: Sentence) -> bool:
    """As opposed to a heading, a question or an exclamation such as "Enjoy!"."""
    return claim.words[0].word in SUBJECTS | {"your", "our"} and not claim.text.endswith(("?", ":"))
