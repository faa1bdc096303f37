"""The quantities that evidence gives in words, such as "half an hour" for 30 minutes."""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from unicodedata import normalize

from deskhand.text.quantities import NUMBER_WORD, find_quantities, number_of

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}

_REWRITES: dict[str, Callable[[re.Match[str]], str]] = {
    r"\bhalf an hour\b": lambda _: "30 minutes",
    r"(?<!half )\b(?:an?|one full) (minute|hour|day|week|month|year)\b": lambda m: f"1 {m[1]}",
    r"\ba dozen\b": lambda _: "12",
    r"\b(?:noon|midday)\b": lambda _: "12:00",
    r"\bmidnight\b": lambda _: "0:00",
    r"\bhalf (?:a|of a) ": lambda _: "1/2",
    r"[¼½¾⅓⅔⅛]": lambda m: normalize("NFKC", m[0]),
    rf"\b(?:{NUMBER_WORD})\b": lambda m: str(number_of(m[0])),
    rf"\bthe ({'|'.join(_ORDINALS)})\b": lambda m: str(_ORDINALS.index(m[1]) + 1),
    r"\b(\d\d) cents\b": lambda m: f"$0.{m[1]}",
    r"\b(\d{1,4})x(\d{1,4})\b": lambda m: f"{m[1]} by {m[2]}",
    r"\b(\d{1,4}) (?:x|by) (\d{1,4})\b": lambda m: f"{m[1]}x{m[2]}",
    # "Pounds" is read as money.
    r"\b(\d{1,6}(?:\.\d\d?)?) ?lbs?\b": lambda m: f"{m[1]} pounds",
    r"\b([a-z]{1,3})-(\d{1,2})\b": lambda m: m[1] + m[2],
    r"\((\d{3})\) ?(\d{3}-\d{4})\b": lambda m: f"{m[1]}-{m[2]}",
    r"\b(\d{3})-(\d{3}-\d{4})\b": lambda m: f"({m[1]}) {m[2]}",
    rf"([$€£]?)\b(\d{{1,3}}(?:\.\d{{1,3}})?) ({'|'.join(_SCALES)})\b": lambda m: (
        f"{m[1]}{Decimal(m[2]) * _SCALES[m[3]]:.0f}"
    ),
}


def equivalents(texts: Iterable[str]) -> set[tuple[str, str | None]]:
    """As values with their units."""
    restated = "; ".join(_restated("\n".join(texts).lower()))
    return {(each.value, each.unit) for each in find_quantities(restated)}


def _restated(text: str) -> Iterator[str]:
    for pattern, rewrite in _REWRITES.items():
        yield from map(rewrite, re.finditer(pattern, text))
