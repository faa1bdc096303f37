"""Errors whose message is written for the person who has to act on it."""

from pydantic import ValidationError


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
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            message = "not a known setting; check the spelling"
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults)
