"""What a reader says about the parts of a file that it leaves out."""

import re
from dataclasses import dataclass

from pydantic import ValidationError

from deskhand.domain.errors import describe

_ADVICE_WITH_OPTION = re.compile(r"[;,][^;,]* --[a-z].*")


@dataclass(frozen=True)
class Skipped:
    """Yielded in place of a row or file that was left out."""

    place: str
    reason: str
    original: bytes = b""
    harmless: bool = False
    """Dropped on purpose, such as a draft, so there is nothing to repair."""


def reason_for(error: ValueError) -> str:
    """Inside this package a ValueError is an error in one row, worded for the user."""
    return describe(error) if isinstance(error, ValidationError) else str(error)


def without_options(reason: str) -> str:
    """For a message of a topic, whose sender has no command line to give an option on."""
    return _ADVICE_WITH_OPTION.sub("", reason)


def quoted(value: object) -> str:
    """A value short enough for a message."""
    text = str(value)
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def original_bytes(text: str) -> bytes:
    """The text in UTF-8, with the bytes that could not be decoded put back."""
    try:
        return text.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace")
