"""Finds the numbers, dates, ids and links in a text, spelled so that equal ones compare equal."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from deskhand.text.months import ENGLISH_MONTH, MONTH_NUMBERS

QuantityKind = Literal["link", "date", "time", "id", "number"]

_MONTH = rf"{ENGLISH_MONTH}\b"
_ONES = "one|two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
NUMBERS = {word: count for count, word in enumerate(f"{_ONES}|{_TEENS}".split("|"), 1)}
NUMBERS |= {word: count * 10 for count, word in enumerate(_TENS.split("|"), 2)}
NUMBER_WORD = rf"(?:{_TENS})(?:[ -](?:{_ONES}))?|{_TEENS}|{_ONES}"
_UNITS = {
    "EUR": r"€|eur|euros?",
    "USD": r"\$|usd|dollars?",
    "GBP": r"£|gbp|pounds?",
    "%": r"%|percent|per cent",
    "second": r"seconds?|secs?",
    "minute": r"minutes?|mins?",
    "hour": r"hours?|hrs?",
    "day": r"(?:(?:working|business|calendar) )?days?",
    "week": r"weeks?",
    "month": r"months?",
    "year": r"years?",
    **{code: code for code in ("CHF", "CAD", "AUD", "JPY", "INR", "SEK", "NOK", "DKK", "PLN")},
    **{unit: unit for unit in ("KB", "MB", "GB", "TB", "oz", "ms")},
    "kg": r"kg|kilos?|kilograms?",
    "g": r"g|grams?",
    "mg": r"mg|milligrams?",
    "litre": r"lit(?:re|er)s?",
    "ml": r"ml|millilit(?:re|er)s?",
    "km": r"km|kilomet(?:re|er)s?",
    "metre": r"met(?:re|er)s?",
    "cm": r"cm|centimet(?:re|er)s?",
    "mm": r"mm|millimet(?:re|er)s?",
}
_UNIT_PATTERNS = {name: re.compile(words, re.IGNORECASE) for name, words in _UNITS.items()}
_UNIT = rf"(?:{'|'.join(_UNITS.values())})(?![a-z])"
_NUMBER = (
    r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})+,\d+|\d+(?:[.,]\d+)?|(?<![^\s$€£(])\.\d+"
)
_ORDINAL = r"(?:st|nd|rd|th)?"
_HALF_DAY = r"[ap](?:m\b|\.m\b\.?)"
_UNTIL = rf"(?:\ ?[-–]\ ?|\ to\ )(\d\d?)(?::\d\d)?\ ?({_HALF_DAY})"
_END_OF_RANGE = re.compile(_UNTIL, re.IGNORECASE)
_SMALL = r"[1-9]\d{0,2}(?:\.\d\d?)?"
_QUANTITY = re.compile(
    rf"""
    (?P<link>(?:https?://|www\.)[^\s<>"()\[\]]{{1,2000}}
        | (?<=\]\()(?!mailto:)[^\s<>"()\[\]]{{1,2000}}(?=\))
        | (?<![\w.+-])[\w.+-]{{1,64}}@[\w-]{{1,63}}(?:\.[\w-]{{1,63}}){{1,5}})
    | (?<![a-z\d])(?:
        (?P<iso>\d{{4}}-\d\d-\d\d)(?:T(?P<at>\d\d:\d\d)[\d:.+Z-]{{0,20}})?(?![\w-])
        | (?P<numeric>\d\d?/\d\d?/\d{{4}}|\d\d?\.\d\d?\.20\d\d)(?![\w/]|\.\d)
        | (?P<day>\d\d?)(?:\.|{_ORDINAL})\ (?:of\ )?(?P<month>{_MONTH})(?:,?\ (?P<year>\d{{4}})\b)?
        | (?P<month2>{_MONTH})\.?\ (?P<day2>\d\d?){_ORDINAL}\b(?!:\d)(?:,?\ (?P<year2>\d{{4}})\b)?
        | (?P<hour>\d\d?)(?=:\d|(?:\.\d\d)?\ ?{_HALF_DAY}|{_UNTIL})
            (?:[:.](?P<minute>\d\d|0))?(?::\d\d)?(?:\ ?(?P<half>{_HALF_DAY})|\b(?!:\d))
        | (?P<low>{_SMALL})(?=(?:\ ?[-–]\ ?|\ to\ ){_SMALL}\ ?(?P<range_unit>(?-x:{_UNIT})))
        | (?P<from>[€$£])(?P<least>{_NUMBER})[-–](?P<most>{_NUMBER})
            (?![\w%]|[.,-]\d|\ (?-x:{_UNIT}))
        | (?P<sign>[€$£])(?P<thousands>{_SMALL})k\b
        | (?P<word>{NUMBER_WORD})[ -](?P<word_unit>(?-x:{_UNIT}))
        | (?:(?P<before>[€$£]|eur\ |usd\ |gbp\ ))?(?P<number>{_NUMBER})
            (?:[ -]?(?![€$£]\d)(?P<unit>(?-x:{_UNIT}))|(?<=,\d{{3}})(?=-\d)
                |{_ORDINAL}(?![\w]|[.-]\d|-[a-z]+\d))
        | (?P<id>(?=[a-z_.-]{{0,60}}\d)[a-z\d]+(?:[_.-][a-z\d]+){{0,20}})
    )
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A hyphen that opens a later line is a bullet, and one after a number makes a range.
_MINUS = re.compile(r"(?:^|(?<![\d\s]) |[(=:])[-−]\Z|−\Z")
_MINUS_IN_WORDS = re.compile(r"(?<!\d )\bminus \Z", re.IGNORECASE)
_LOOK_BACK = 10
_BUSINESS = re.compile("working|business", re.IGNORECASE)
_LIST_MARK = re.compile(r"^[ \t]{0,12}\d\d?[.)](?=\s)", re.MULTILINE)


@dataclass(frozen=True)
class Quantity:
    kind: QuantityKind
    value: str
    span: tuple[int, int]
    unit: str | None = None
    is_negative: bool = False
    """`value` has no sign."""
    is_business_days: bool = False
    decimals: str = ""
    """The digits after the point as they were written, which tell version 1.10 from 1.1."""


def find_quantities(text: str) -> list[Quantity]:
    """In reading order. The numbers of a numbered list are layout, and are left out."""
    unmarked = _LIST_MARK.sub(lambda mark: " " * len(mark[0]), text)
    return [quantity for match in _QUANTITY.finditer(unmarked) for quantity in _read(match)]


def number_of(words: str) -> int:
    """For a match of NUMBER_WORD. One with a dotless i matches too, and counts as 0."""
    return sum(NUMBERS.get(word, 0) for word in re.split("[ -]", words.casefold()))


def _read(match: re.Match[str]) -> list[Quantity]:
    span = match.span()
    if link := match["link"]:
        link = link.rstrip(".,;:!?'’”*`\\") or link
        return [Quantity("link", link.rstrip("/"), (span[0], span[0] + len(link)))]
    if match["iso"]:
        moment = [Quantity("time", match["at"], span)] if match["at"] else []
        return [Quantity("date", match["iso"], span), *moment]
    if month := match["month"] or match["month2"]:
        year, day = match["year"] or match["year2"] or "", int(match["day"] or match["day2"])
        return [Quantity("date", f"{year}-{MONTH_NUMBERS[month[:3].casefold()]:02}-{day:02}", span)]
    if match["numeric"]:
        return [_numeric_date(match["numeric"], span)]
    if match["hour"]:
        return [Quantity("time", _time(match), span)]
    if match["id"]:
        return [Quantity("id", match["id"].upper(), span)]
    first, *others = _quantities(match)
    return [_with_details(first, match), *others]


def _with_details(quantity: Quantity, match: re.Match[str]) -> Quantity:
    start = match.start()
    before = match.string[max(start - _LOOK_BACK, 0) : start]
    # "The price minus 5 EUR" is a subtraction, and "minus 18 degrees" is not.
    is_negative = _MINUS.search(before) or (not quantity.unit and _MINUS_IN_WORDS.search(before))
    unit = match["unit"] or match["word_unit"] or match["range_unit"] or ""
    return replace(
        quantity,
        is_negative=bool(is_negative),
        is_business_days=bool(_BUSINESS.match(unit)),
        decimals=(match["number"] or "").partition(".")[2],
    )


def _quantities(match: re.Match[str]) -> list[Quantity]:
    span = match.span()
    if match["low"]:
        return [Quantity("number", _number(match["low"]), span, _unit(match["range_unit"]))]
    if match["from"]:
        return _price_range(match)
    if match["thousands"]:
        amount = str(Decimal(match["thousands"]) * 1000)
        return [Quantity("number", _number(amount), span, _unit(match["sign"]))]
    if word := match["word"]:
        return [Quantity("number", str(number_of(word)), span, _unit(match["word_unit"]))]
    unit = _unit(match["unit"] or match["before"] or "")
    return [Quantity("number", _number(_ungrouped(match["number"], unit)), span, unit)]


def _price_range(match: re.Match[str]) -> list[Quantity]:
    """In "$5-10" the sign holds for both ends."""
    unit = _unit(match["from"])
    ends = {"least": (match.start(), match.end("least")), "most": match.span("most")}
    return [
        Quantity("number", _number(_ungrouped(match[end], unit)), span, unit)
        for end, span in ends.items()
    ]


def _numeric_date(written: str, span: tuple[int, int]) -> Quantity:
    """03/04/2026 is one of two days, so it equals only itself."""
    day, month, year = map(int, re.split(r"[./]", written))
    if "/" in written and day != month and max(day, month) <= 12:
        return Quantity("id", f"{day:02}/{month:02}/{year}", span)
    if month > 12:
        day, month = month, day
    return Quantity("date", f"{year}-{month:02}-{day:02}", span)


def _time(match: re.Match[str]) -> str:
    hour = int(match["hour"])
    until = _END_OF_RANGE.match(match.string, match.end())
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"][0] in "pP" else 0)
    elif until and until[2][0] in "pP" and hour <= int(until[1]) < 12:
        # "5-9 pm" starts in the afternoon; "9-5 pm" does not.
        hour += 12
    return f"{hour:02}:{int(match['minute'] or 0):02}"


def _unit(written: str) -> str | None:
    names = (name for name, words in _UNIT_PATTERNS.items() if words.fullmatch(written.strip()))
    return next(names, None)


def is_money(unit: str | None) -> bool:
    return unit is not None and len(unit) == 3 and unit.isupper()


def _ungrouped(written: str, unit: str | None) -> str:
    """No price in these currencies has three decimals, so 1.000 EUR is a thousand."""
    is_grouped = re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", written)
    return written.replace(".", "") if is_money(unit) and is_grouped else written


def _number(written: str) -> str:
    if re.fullmatch(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?", written):
        written = written.replace(",", "")
    elif "," in written:
        written = written.replace(".", "").replace(",", ".")
    plain = format(Decimal(written), "f")
    return plain.rstrip("0").rstrip(".") if "." in plain else plain
