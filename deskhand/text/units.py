"""Compares quantities across units, so that "1 year" equals "12 months" and "365 days"."""

from decimal import Decimal
from fractions import Fraction

from deskhand.text.quantities import Quantity

_DAY = 86_400_000
_TIME = {
    "ms": 1,
    "second": 1000,
    "minute": 60_000,
    "hour": 3_600_000,
    "day": _DAY,
    "week": 7 * _DAY,
}
_MONTHS = {"month": 1, "year": 12}
# Each scale gives its units' sizes in a common one. A gigabyte has two meanings in common use.
_SCALES = [
    ("time", _TIME),
    ("time", _MONTHS),
    ("mass", {"mg": 1, "g": 1000, "kg": 1000**2}),
    ("length", {"mm": 1, "cm": 10, "metre": 1000, "km": 1000**2}),
    ("volume", {"ml": 1, "litre": 1000}),
    ("data", {"KB": 1, "MB": 1000, "GB": 1000**2, "TB": 1000**3}),
    ("data", {"KB": 1, "MB": 1024, "GB": 1024**2, "TB": 1024**3}),
]
_CLOCK_SCALE = _SCALES.index(("time", _TIME))
_DIMENSIONS = {unit: name for name, sizes in _SCALES for unit in sizes}

Measurement = tuple[str | int, Fraction]
"""A unit or the number of a scale, and a size in it."""


def dimension(unit: str | None) -> str | None:
    """What it measures, such as time or mass. Each currency is a dimension of its own."""
    return unit and _DIMENSIONS.get(unit, unit)


def measures(quantity: Quantity, *, month_is_30_days: bool = False) -> list[Measurement]:
    """Its size on each scale that it is on. Two quantities are equal if they share one."""
    if quantity.unit is None:
        return []
    amount = Fraction(Decimal(quantity.value))
    found: list[Measurement] = [(quantity.unit, amount)]
    # A business day has no fixed length, and nor has a month.
    if quantity.is_business_days:
        return found
    for scale, (_, sizes) in enumerate(_SCALES):
        if quantity.unit in sizes:
            found.append((scale, amount * sizes[quantity.unit]))
    if quantity.unit in _MONTHS:
        years, months = divmod(amount * _MONTHS[quantity.unit], 12)
        if month_is_30_days or not months:
            found.append((_CLOCK_SCALE, (365 * years + 30 * months) * _DAY))
    return found


def agree(one: Quantity, other: Quantity) -> bool:
    """For two texts that people wrote, where "1 month" and "30 days" are meant alike."""
    ours, theirs = (measures(each, month_is_30_days=True) for each in (one, other))
    return not set(ours).isdisjoint(theirs)


def spelled_quantity(quantity: Quantity) -> str:
    """Such as "2 days" or "250 g"."""
    unit = quantity.unit or ""
    is_word = unit.islower() and len(unit) > 2
    return f"{quantity.value} {unit}{'s' if is_word and quantity.value != '1' else ''}"
