"""Finds the phrases of a message that name one of some rows, or a thing that none of them is."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache

from deskhand.context.references.referents import Referent
from deskhand.context.references.words import DEFINITE, Word, phrases, text_at, words_of
from deskhand.context.search.spelling import is_word
from deskhand.domain.models import Encoder

# Synonyms such as "rucksack" and "backpack" have a higher cosine, and most related goods a lower.
_SYNONYM = 0.55
_SYNONYM_LEAD = 0.07
_TYPO, _NEAR_TYPO = 0.8, 0.9
"""How alike two spellings must be. The second is for one that is a word in its own right."""
_MIN_PART_LENGTH = 4
_MAX_PHRASES = 60


@dataclass(frozen=True)
class Mention:
    words: tuple[Word, ...]
    """The phrase, up to the word that names the thing."""
    referents: tuple[Referent, ...]
    """Empty if it names something that none of the rows is."""
    is_doubtful: bool = False
    """It may name something else, as "the laptop bag" names no laptop."""

    @property
    def is_denied(self) -> bool:
        return self.words[-1].is_denied

    @property
    def noun(self) -> str:
        return self.words[-1].written


@dataclass(frozen=True)
class MentionFinder:
    encoder: Encoder
    is_goods: Callable[[str], bool]

    def find(
        self,
        words: Sequence[Word],
        referents: Sequence[Referent],
        known: Collection[str],
        is_answer: bool,
    ) -> list[Mention]:
        """`known` names things that exist, whether or not the customer has one.

        An answer to our question is read more freely, since it can be about little else.
        """
        if not any(each.names for each in referents):
            return []
        others = [Referent(id="", names=(name,)) for name in known]
        # An unmatched "kettle" counts as missing only if these rows are goods, and not payment
        # methods.
        names = (name for each in (*others, *referents) for name in each.names)
        are_goods = any(self._names_goods(word) for name in names for word in _name_words(name))
        found = (
            self._mention(phrase, words, [*referents, *others], is_answer, are_goods)
            for phrase in list(phrases(words))[:_MAX_PHRASES]
        )
        return [
            replace(each, referents=tuple(r for r in each.referents if r not in others))
            for each in found
            if each
        ]

    def _mention(
        self,
        phrase: list[Word],
        words: Sequence[Word],
        referents: list[Referent],
        is_answer: bool,
        are_goods: bool,
    ) -> Mention | None:
        literal = self._by_wording(phrase, referents, is_answer)
        if not are_goods:
            return literal
        rest = phrase[len(literal.words) :] if literal else phrase
        is_definite = text_at(words, phrase[0].at - 1) in DEFINITE
        if literal:
            rest = rest[:1]
        elif not (is_definite or is_answer):
            return None
        head = next((each for each in reversed(rest) if self._names_goods(each)), None)
        if head is None:
            return literal
        named = tuple(phrase[: phrase.index(head) + 1])
        if synonyms := self._by_meaning(named, referents):
            return Mention(named, synonyms)
        return replace(literal, is_doubtful=True) if literal else Mention(named, ())

    def _by_wording(
        self, phrase: list[Word], referents: list[Referent], is_answer: bool
    ) -> Mention | None:
        """The name with most words in common wins, and then the phrase's last noun."""
        by_name: dict[str, tuple[int, int]] = {}
        for name in {name for each in referents for name in each.names}:
            parts = _name_words(name)
            shared = [
                e for e in phrase if _is_in(e, parts) or (is_answer and _abbreviates(e, parts))
            ]
            if shared and (is_answer or self._is_enough(shared, parts)):
                by_name[name] = len({each.stem for each in shared}), phrase.index(shared[-1])
        scores = {
            each: max(by_name[name] for name in each.names if name in by_name)
            for each in referents
            if not by_name.keys().isdisjoint(each.names)
        }
        if not scores:
            return None
        best = max(scores.values())
        named = tuple(each for each, score in scores.items() if score == best)
        return Mention(tuple(phrase[: best[1] + 1]), named)

    def _is_enough(self, shared: list[Word], name: tuple[Word, ...]) -> bool:
        """ "Send it to my office" names no office chair, and "last night" no Night Owl coffee."""
        [word, *others] = shared
        if others or len(name) == 1 or self._names_goods(word):
            return True
        is_proper = word.at > 0 and word.written.istitle()
        is_head = word.stem == name[-1].stem and not any(map(self._names_goods, name))
        return is_proper or is_head or not is_word(word.text)

    def _by_meaning(self, named: Sequence[Word], referents: list[Referent]) -> tuple[Referent, ...]:
        names = sorted({name for each in referents if each.id for name in each.names})
        forms = [" ".join(each.text for each in named[-length:]) for length in (1, 2)]
        vectors = self.encoder.encode([*forms, *(name.casefold() for name in names)])
        cosines = (vectors[2:] @ vectors[:2].T).max(axis=1)
        floor = max(_SYNONYM, float(cosines.max()) - _SYNONYM_LEAD)
        close = {name for name, cosine in zip(names, cosines, strict=True) if cosine >= floor}
        return tuple(each for each in referents if each.id and not close.isdisjoint(each.names))

    def _names_goods(self, word: Word) -> bool:
        return word.text.isalpha() and len(word.text) > 2 and self.is_goods(word.text)


@lru_cache(maxsize=4096)
def _name_words(name: str) -> tuple[Word, ...]:
    """Counts and units, as in "2 x decaf 250 g", name nothing. A number by itself may."""
    words = [each for each in words_of(name) if each.is_content]
    return tuple(e for e in words if not e.is_number and len(e.text) > 2) or tuple(words)


def _is_in(word: Word, name: tuple[Word, ...]) -> bool:
    """Allows for typos, and for a compound's last part, as "shelf" is for "bookshelf"."""
    if any(word.stem == each.stem for each in name):
        return True
    if word.is_number or len(word.text) < _MIN_PART_LENGTH:
        return False
    texts = [each.text for each in name]
    if any(each.endswith(word.text) for each in texts):
        return True
    return bool(get_close_matches(word.text, texts, 1, _NEAR_TYPO if is_word(word.text) else _TYPO))


def _abbreviates(word: Word, name: tuple[Word, ...]) -> bool:
    return (
        bool(name)
        and word.text.isalpha()
        and len(word.text) > 2
        and name[-1].text.startswith(word.text)
    )
