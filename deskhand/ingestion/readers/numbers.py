"""Numbers as spreadsheets write them: 1,234.50 and 1.234,50 and 1 234,50 €."""

import math
import re
import unicodedata
from dataclasses import dataclass

from deskhand.handlers.intake.skipped_rows import quoted

_CURRENCY = r"[€£$¥₹]|EUR|USD|GBP|CHF|CAD|AUD|NZD|JPY|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN"
# $ and ¥ each stand for several currencies, so they stay as they are.
_CURRENCY_CODES = {"€": "EUR", "£": "GBP", "₹": "INR"}
_AMOUNT = re.compile(
    rf"(?P<sign>[-(]?)(?:(?P<before>{_CURRENCY}) ?)?(?P<minus>-?)(?P<digits>[.,]?\d[\d.,' ]*?)"
    rf"(?P<exponent>[eE][-+]\d{{1,3}})?(?: ?(?P<after>{_CURRENCY}))?(?P<close>\)?)",
    re.ASCII,
)
_WITH_POINT = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_WITH_COMMA = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,\d+)?")
_LEADING_ZERO = re.compile(r"0\d")
_MAX_LENGTH = 40
_MAX_EXACT_DIGITS = 15


@dataclass(frozen=True)
class WrittenNumber:
    text: str
    with_point: int | float | None
    """Its value if the point is the decimal mark, or None if it cannot be."""
    with_comma: int | float | None
    currency: str | None

    @property
    def decimal_comma(self) -> bool | None:
        """What this spelling proves about its column."""
        if None not in (self.with_point, self.with_comma):
            return None
        return self.with_point is None

    def value(self, decimal_comma: bool | None) -> int | float:
        if self.with_point != self.with_comma and self.decimal_comma is decimal_comma is None:
            raise ValueError(
                f"{quoted(self.text)} may be {self.with_point} or {self.with_comma}; "
                "say which with --decimal-point or --decimal-comma"
            )
        comma = decimal_comma if self.decimal_comma is None else self.decimal_comma
        return (self.with_comma if comma else self.with_point) or 0


def is_code(text: str) -> bool:
    """Digits that a number would not keep: a leading zero or plus, or too many."""
    digits = text.removeprefix("+")
    return digits.isdecimal() and (
        digits != text or bool(_LEADING_ZERO.match(text)) or len(text) > _MAX_EXACT_DIGITS
    )


def parse_number(text: str) -> WrittenNumber | None:
    if len(text) > _MAX_LENGTH or is_code(text):
        return None
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("’", "'")
    match = _AMOUNT.fullmatch(plain)
    if not match or (match["sign"] == "(") != bool(match["close"]):
        return None
    digits, exponent = match["digits"], match["exponent"] or ""
    sign = "-" if match["sign"] or match["minus"] else ""
    with_point = with_comma = None
    if _WITH_POINT.fullmatch(digits):
        with_point = _number(sign + re.sub("[,' ]", "", digits) + exponent)
    if _WITH_COMMA.fullmatch(digits) and not (exponent and "." in digits):
        with_comma = _number(sign + re.sub("[.' ]", "", digits).replace(",", ".") + exponent)
    if (with_point is None and with_comma is None) or _LEADING_ZERO.match(digits):
        return None
    currency = match["before"] or match["after"]
    return WrittenNumber(text, with_point, with_comma, _CURRENCY_CODES.get(currency, currency))


def _number(text: str) -> int | float | None:
    if text.lstrip("-").isdecimal():
        return int(text)
    return simplest(float(text)) if math.isfinite(float(text)) else None


def simplest(number: float) -> int | float:
    """2.0 is 2, whichever program wrote the file."""
    return int(number) if number % 1 == 0 and abs(number) < 10**_MAX_EXACT_DIGITS else number
