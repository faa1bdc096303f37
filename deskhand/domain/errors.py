"""Errors whose message is written for the person who has to act on it."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

_FAULT_WORDS = {
    "missing": "must be given",
    "extra_forbidden": "not a known setting; check the spelling",
    "literal_error": "must be {expected}",
    "enum": "must be {expected}",
    "string_type": "must be text",
    "string_too_long": "is too long; it may have at most {max_length} characters",
    "string_pattern_mismatch": "has a character that is not allowed, or the wrong length",
    "too_long": "may have at most {max_length} entries",
    "too_short": "has too few entries; it needs at least {min_length}",
}
_TYPE_WORDS = {
    "int": "must be a whole number",
    "float": "must be a number",
    "bool": "must be true or false",
    "date": "must be a date, such as 2025-01-31",
    "datetime": "must be a date and time, such as 2025-01-31T14:30+01:00",
    **dict.fromkeys(["list", "tuple"], "must be a list"),
    **dict.fromkeys(["dict", "model"], "must be an object or table, with named fields"),
}


class DeskhandError(Exception):
    """Says what failed, where, and what to do. The command line prints it with no traceback."""


class InputError(DeskhandError):
    """A file, message or setting that cannot be used as it is."""


class UnavailableError(DeskhandError):
    """A server did not answer. The same work may succeed later."""


def describe(error: ValidationError) -> str:
    """One line naming each field at fault. It leaves out the values, which may be personal."""
    faults = []
    for fault in error.errors()[:5]:
        place = ".".join(str(part) for part in fault["loc"])
        faults.append(f"{place}: {describe_fault(fault)}" if place else describe_fault(fault))
    return "; ".join(faults)


def describe_fault(fault: Mapping[str, Any]) -> str:
    """One of pydantic's errors, for a person who has never heard of pydantic."""
    kind, details = fault["type"], fault.get("ctx", {})
    if kind == "string_too_short" and details["min_length"] == 1:
        return "must not be empty"
    # The errors of one type share a prefix, such as int_type and int_parsing.
    if words := _FAULT_WORDS.get(kind) or _TYPE_WORDS.get(kind.partition("_")[0]):
        return words.format_map(details)
    return re.sub(r"^(Value error, |\w+ (?=should ))", "", fault["msg"])
