"""Turns a record into statements, and keeps the fields that need more than their words."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from deskhand.domain.errors import InputError

MAX_DEPTH = 32

_WORD_START = re.compile(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_TRUTHS = {"true": True, "yes": True, "false": False, "no": False, "none": False}
_PROSE_WORDS = 8


@dataclass(frozen=True)
class RecordField:
    name: str
    """The key as words, such as "gift wrapped"."""
    group: str
    """The name of the object that holds it, if that is not the record itself."""
    value: str | bool | None

    @property
    def is_prose(self) -> bool:
        return isinstance(self.value, str) and len(self.value.split()) > _PROSE_WORDS

    @property
    def statement(self) -> str:
        subject = f"{self.group} {self.name}".strip()
        if self.value is None:
            return f"The {subject} is unknown."
        if isinstance(self.value, bool):
            return _flag_statement(f"{self.name} {self.group}".strip(), self.name, self.value)
        return self.value if self.is_prose else f"The {subject} is {self.value}"


def _flag_statement(subject: str, name: str, value: bool) -> str:
    subject = subject.removeprefix("is ").removeprefix("has ")
    if name.startswith("is ") or name.endswith(("ed", "ble")):
        return f"It is {'' if value else 'not '}{subject}."
    return f"It has {'' if value else 'no '}{subject}."


def fields(record: Any, name: str = "", group: str = "", depth: int = 0) -> Iterator[RecordField]:
    if depth > MAX_DEPTH:
        raise InputError(f"a record is nested more than {MAX_DEPTH} levels deep; flatten it")
    if isinstance(record, Mapping):
        for inner, value in zip(_names(record), record.values(), strict=True):
            yield from fields(value, inner, name, depth + 1)
    elif isinstance(record, list | tuple):
        for item in record:
            yield from fields(item, name, group, depth + 1)
        yield RecordField(f"number of {name}", group, str(len(record)))
    else:
        yield RecordField(name, group, _value(record))


def _names(record: Mapping[Any, Any]) -> list[str]:
    """Without a prefix that many keys share, which names the table rather than the field."""
    keys = [re.findall(r"[^\W_]+", _WORD_START.sub(" ", str(key)).lower()) for key in record]
    prefixes = Counter(words[0] for words in keys if len(words) > 1)
    return [" ".join(w[1:] if len(w) > 1 and prefixes[w[0]] >= 3 else w) for w in keys]


def _value(value: Any) -> str | bool | None:
    if value is None or isinstance(value, bool):
        return value
    text = format(Decimal(str(value)), "f") if isinstance(value, float) else str(value).strip()
    return _TRUTHS.get(text.casefold(), text or None)
