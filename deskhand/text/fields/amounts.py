"""Sums of money, written as "49.90 EUR" whatever form they came in."""

import re
from collections.abc import Iterator
from decimal import Decimal

from deskhand.text.quantities import NUMBERS
from deskhand.text.spans import FoundValue

_NAMES = {
    "EUR": "€ euro euros",
    "USD": "$ us$ dollar dollars bucks dólares",
    "GBP": "£ pound pounds quid",
    "JPY": "¥ ￥ 円 yen",
    "INR": "₹ rs rs. rupee rupees",
    "CAD": "c$ ca$",
    "AUD": "a$ au$",
    "NZD": "nz$",
    "SGD": "s$",
    "HKD": "hk$",
    "BRL": "r$ reais",
    "MXN": "mx$",
    "CHF": "franken francs",
    "PLN": "zł zloty złotych",
    "CZK": "kč",
    "CNY": "元 yuan rmb",
    "KRW": "₩",
    "RUB": "₽ руб",
    "UAH": "₴ грн",
    "ILS": "₪",
    **dict.fromkeys(("SEK", "NOK", "DKK", "HUF", "RON", "ZAR", "AED"), ""),
}
_CODES = {name: code for code, names in _NAMES.items() for name in (code.lower(), *names.split())}
_CODES |= {"₺": "TRY", "tl": "TRY", "canadian dollars": "CAD", "australian dollars": "AUD"}
_CODES |= {"us dollars": "USD", "swiss francs": "CHF"}
_WITHOUT_CENTS = {"JPY", "KRW"}

_SCALES = {"k": 1_000, "thousand": 1_000, "m": 1_000_000, "million": 1_000_000}


def _any_of(names: list[str]) -> str:
    return "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True))


_CURRENCY = _any_of(list(_CODES))
_LEADING = _any_of([name for name in _CODES if len(name) <= 3 or not name.isalpha()])
_NUMBER = (
    r"(?P<number>(?!0)\d{1,3}(?:(?:[,.'’\xa0\u202f]\d{3}){1,4}|(?:,\d\d){1,3},\d{3}"
    r"|(?: \d{3}){1,3}(?=,\d\d| ?(?:€|zł|kč|₽)))(?:[.,]\d\d?)?|\d{1,12}(?:[.,]\d\d?)?)"
    r"(?![.,]?\d)(?:[,.]-)?(?P<scale>[km]\b| thousand| million)?"
)
_WORD = "|".join([*sorted(NUMBERS, key=len, reverse=True), "hundred", "thousand"])
_CURRENCY_FIRST = re.compile(
    rf"(?<![a-z])(?P<currency>{_LEADING})\s?{_NUMBER}(?![a-z])"
    rf"(?: ?(?P<code>(?-i:{'|'.join(_NAMES)}))\b)?",
    re.I,
)
_CURRENCY_LAST = re.compile(
    rf"(?<![a-z\d#])(?<![a-z\d][-.,/]){_NUMBER}\s?(?P<currency>{_CURRENCY})(?![a-z\d])", re.I
)
_SPELLED = re.compile(
    rf"\b(?P<words>(?:{_WORD})(?:(?:[ -]| and )(?:{_WORD})){{0,7}}) (?P<currency>{_CURRENCY})\b",
    re.I,
)


def amounts(text: str) -> Iterator[FoundValue]:
    """May overlap. A number with no currency is not an amount."""
    for found in _CURRENCY_FIRST.finditer(text):
        yield from _found_amount(found, _number(found), found["code"] or found["currency"])
    for found in _CURRENCY_LAST.finditer(text):
        # In "order 1234 $50" the sign belongs to the number after it.
        if not _CURRENCY_FIRST.match(text, found.start("currency")) or found[0][-2].isdigit():
            yield from _found_amount(found, _number(found), found["currency"])
    for found in _SPELLED.finditer(text):
        yield from _found_amount(found, _spelled(found["words"]), found["currency"])


def _found_amount(found: re.Match[str], number: Decimal, currency: str) -> Iterator[FoundValue]:
    if code := _CODES.get(currency.lower()):
        places = 0 if code in _WITHOUT_CENTS else 2
        yield FoundValue(*found.span(), f"{number:.{places}f} {code}", "amount")


def _number(found: re.Match[str]) -> Decimal:
    """A mark before one or two last digits is the decimal point; any other groups thousands."""
    cents = re.search(r"[.,](\d\d?)$", found["number"])
    whole = re.sub(r"\D", "", found["number"][: cents.start()] if cents else found["number"])
    scale = _SCALES.get((found["scale"] or "").strip().lower(), 1)
    return Decimal(f"{whole}.{cents[1] if cents else 0}") * scale


def _spelled(words: str) -> Decimal:
    thousands = rest = 0
    for word in re.findall(r"\w+", words.lower()):
        if word == "thousand":
            thousands, rest = (rest or 1) * 1000, 0
        elif word == "hundred":
            rest = (rest or 1) * 100
        else:
            rest += NUMBERS.get(word, 0)
    return Decimal(thousands + rest)
