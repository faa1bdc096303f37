"""Finds the conversations that may be a person's, or about them, but are not provably theirs."""

import base64
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from deskhand.privacy.subject_data import SubjectData, mailbox_of
from deskhand.store.migrate import PgConnection
from deskhand.store.queries import load_queries

_SQL = load_queries(__package__, "subject_data")
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,100}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_NUMBER = re.compile(r"\d(?:[\s()./_‐-―−-]{0,3}\d){6,}")
_PHONE = re.compile(r"(?:tel:)?([\s()./+‐-―−\d-]+?)(?:\s*(?:x|ext\.?|#)\s*\d+)?", re.IGNORECASE)
_DATE = re.compile(r"\d{4}([./-])\d\d?\1\d\d?|\d\d?([./-])\d\d?\2\d{4}")
# What comes before these may be left out or spelled otherwise: +48, 0048, (0), an area code.
_LAST_DIGITS = 7
_MAX_DIGITS = 17
_MAX_MIDDLE_NAMES = 2


def find_mentions(
    connection: PgConnection, tenant: str, subject_data: SubjectData
) -> dict[str, list[str]]:
    """What each conversation holds of theirs, in words for the operator."""
    identifiers = _Identifiers(subject_data)
    found: dict[str, set[str]] = defaultdict(set)
    for thread, data, original in connection.cursor().stream(_SQL["all_messages"], [tenant]):
        raw = base64.b64decode(original or "").replace(b"\0", b"").decode(errors="replace")
        found[thread].update(identifiers.found_in("\n".join([*_strings(data), raw])))
    return {thread: sorted(found[thread]) for thread in sorted(found) if found[thread]}


class _Identifiers:
    def __init__(self, subject_data: SubjectData) -> None:
        person = subject_data.person
        self._exact = re.compile(person.mention, re.IGNORECASE)
        self._mailboxes = set(map(mailbox_of, person.addresses))
        patterns = filter(None, map(_name_pattern, person.names | subject_data.signed_names))
        self._names = [re.compile(each) for each in patterns]
        self._phones = set(filter(None, map(_last_digits, subject_data.details | person.ids)))

    def found_in(self, text: str) -> Iterator[str]:
        addresses = _ADDRESS.findall(text.lower()) if "@" in text else []
        if self._exact.search(text):
            yield "address or id"
        elif self._mailboxes.intersection(map(mailbox_of, addresses)):
            yield "address with another +tag"
        folded = _folded(text)
        if any(name.search(folded) for name in self._names):
            yield "full name"
        numbers = map(_digits, _NUMBER.findall(folded))
        if any(phone in number for number in numbers for phone in self._phones):
            yield "phone number"


def _name_pattern(name: str) -> str | None:
    """The first and last names, in either order. One word alone is too common to tell by."""
    words = re.findall(r"[^\W\d_]+", _folded(name))
    letters = "".join(words)
    # Chinese, Japanese and Korean names are written with or without a space.
    if len(letters) > 1 and unicodedata.east_asian_width(letters[0]) == "W":
        return r"\s?".join(letters)
    if len(words) < 2:
        return None
    gap = rf"[\W_]{{1,3}}(?:[^\W_]+[\W_]{{1,3}}){{0,{max(len(words) - 2, _MAX_MIDDLE_NAMES)}}}"
    # Of two surnames either may be used alone. A short word in the middle is likelier a particle.
    surnames = [*(each for each in words[1:-1] if len(each) > len("van")), words[-1]]
    first, last = words[0], f"(?:{'|'.join(surnames)})"
    return rf"(?<![^\W_])(?:{first}{gap}{last}|{last}[\W_]{{1,3}}{first})(?![^\W_])"


def _last_digits(value: str) -> str | None:
    """A phone number is known by its shape, since its column may have any name."""
    if not (phone := _PHONE.fullmatch(_folded(value).strip())) or _DATE.fullmatch(phone[1]):
        return None
    digits = _digits(phone[1])
    return digits[-_LAST_DIGITS:] if _LAST_DIGITS <= len(digits) <= _MAX_DIGITS else None


def _digits(text: str) -> str:
    return "".join(str(int(each)) for each in text if each.isdecimal())


def _folded(text: str) -> str:
    """Without letter case and accents."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(each for each in parts if not unicodedata.category(each).startswith("M"))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
    elif isinstance(value, str):
        yield value
