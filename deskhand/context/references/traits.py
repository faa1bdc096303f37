"""Reads which colour, size or other trait a message states, out of those that some rows have."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from deskhand.context.references.referents import Referent
from deskhand.context.references.words import Word, text_at, words_of

Stated = dict[str, list[str]]
"""By the trait's name, the values that a message gives it, in the order written."""

_AFFIRMATIVE, _NEGATIVE = {"yes"}, {"no", "none"}
_SIZES = {"small": "s", "medium": "m", "large": "l"}
_NUMBERS = dict(
    zip(
        [
            "two",
            "three",
            "four",
            "five",
            "six",
            "seven",
            "eight",
            "nine",
            "ten",
            "eleven",
            "twelve",
        ],
        map(str, range(2, 13)),
        strict=True,
    )
)
_SPELLINGS = {"gray": "grey", "litr": "liter", "colour": "color"}


def values_by_trait(referents: Iterable[Referent]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for each in referents:
        for name, value in each.traits.items():
            values[name].add(value)
    return dict(values)


def stated_traits(
    words: Sequence[Word], referents: Sequence[Referent], is_answer: bool = False
) -> Stated:
    """Outside an answer, a number counts only with its unit: "three years" is no 3 ft shelf."""
    values = values_by_trait(referents)
    found: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for name, options in values.items():
        found[name] += _by_name(words, name, options)
    for word in (each for each in words if each.is_content):
        for name, value in _meant_by(word, words, values):
            is_count = _key(word)[0].isdigit() and not _has_unit(word, words, name, value)
            if is_answer or not is_count:
                found[name].append((word.at, value))
    in_order = {name: [value for _, value in sorted(each)] for name, each in found.items()}
    return {name: list(dict.fromkeys(each)) for name, each in in_order.items() if each}


def with_traits(
    referents: Sequence[Referent], words: Sequence[Word], is_answer: bool = False
) -> list[Referent]:
    """Those that have the most of the traits stated. Empty if none is."""
    stated = stated_traits(words, referents, is_answer)
    counts = [sum(e.traits.get(name) in stated[name] for name in stated) for e in referents]
    return [e for e, count in zip(referents, counts, strict=True) if 0 < count == max(counts)]


def is_trait_word(word: Word, referents: Sequence[Referent]) -> bool:
    texts = (text for each in referents for pair in each.traits.items() for text in pair)
    return any(_key(word) in _keys(text) for text in texts)


def _by_name(words: Sequence[Word], name: str, options: Collection[str]) -> list[tuple[int, str]]:
    """ "Waterproof" and "without armrests" give the trait's name, and mean yes and no."""
    word = next((e for e in words if _key(e) == _keys(name)[-1]), None) if _keys(name) else None
    if word is None:
        return []
    wanted = _NEGATIVE if word.is_denied else _AFFIRMATIVE
    return [(word.at, each) for each in options if each.casefold() in wanted]


def _meant_by(
    word: Word, words: Sequence[Word], values: dict[str, set[str]]
) -> list[tuple[str, str]]:
    """The one value that this word belongs to. The words around it decide between several."""
    keys = {_key(word), *_size(word, words)}
    holders = [
        (name, value)
        for name, options in values.items()
        for value in options
        if value.casefold() not in _AFFIRMATIVE | _NEGATIVE
        and not keys.isdisjoint(_keys(value))
        and word.is_denied == _is_negative(value)
        and _can_stand_for(word, words, value)
    ]
    near = keys | {_key(each) for each in words[max(0, word.at - 2) : word.at + 3]}

    def fit(holder: tuple[str, str]) -> tuple[int, int]:
        name, value = holder
        return len(near & {*_keys(value), *_keys(name)}), -len(set(_keys(value)) - near)

    best = [each for each in holders if fit(each) == max(map(fit, holders))]
    is_guess = len(holders) > 1 and len(best) == 1 and fit(best[0])[0] == 1 and fit(best[0])[1] < 0
    return best if len(best) == 1 and not is_guess else []


def _has_unit(number: Word, words: Sequence[Word], name: str, value: str) -> bool:
    before, after = text_at(words, number.at - 1), text_at(words, number.at + 1)
    units = [each for each in _keys(f"{name} {value}") if not each[0].isdigit()]
    is_named = any(after[:1] == unit[:1] for unit in units) or before in units
    return is_named or (number.is_number and before in ("the", "a", "an"))


def _can_stand_for(word: Word, words: Sequence[Word], value: str) -> bool:
    """A unit says nothing without its number, and the L of "2L" is no size."""
    parts = words_of(value)
    if any(each.is_number for each in parts):
        return word.is_number or (_key(word) in _NUMBERS.values()) or not parts[0].is_number
    follows_number = word.at > 0 and words[word.at - 1].is_number
    return not (len(word.text) == 1 and follows_number)


def _size(word: Word, words: Sequence[Word]) -> list[str]:
    if word.text not in _SIZES:
        return []
    return [("x" if text_at(words, word.at - 1) in ("extra", "x") else "") + _SIZES[word.text]]


def _is_negative(value: str) -> bool:
    return any(each.is_denied for each in words_of(value))


def _key(word: Word) -> str:
    return _NUMBERS.get(word.text) or _SPELLINGS.get(word.stem, word.stem)


@lru_cache(maxsize=4096)
def _keys(text: str) -> tuple[str, ...]:
    return tuple(_key(each) for each in words_of(text) if each.is_content or len(each.text) == 1)
