"""Swaps personal data for placeholders on the way out, and back in the result."""

import re
from collections.abc import Iterable

from deskhand.inference.llm.personal_data import names_in, personal_spans
from deskhand.text.spans import FoundValue

MAX_TEXT_LENGTH = 4000
_MAX_NAMES = 50
_MAX_VALUE_LENGTH = 400
_KINDS = "NAME|EMAIL|PHONE|ADDRESS|ID|TEXT"
# Our placeholders, with or without their brackets, and the "[Your Name]" that models make up.
_PLACEHOLDER = re.compile(
    rf"\[[A-Z]{{2,20}}_\d{{1,6}}\]|(?<![A-Za-z_])(?:{_KINDS})_\d{{1,6}}"
    rf"|(?i:\[(?:[a-z'’]{{1,20}}[ _]){{0,3}}(?:{_KINDS}|number|link|date)"
    r"(?:[ _]\w{1,9})?\](?!\())"
)


def placeholders_in(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


class Placeholders:
    """One ticket's personal data. A value keeps its placeholder from one request to the next."""

    def __init__(self, personal: Iterable[str]) -> None:
        self._known = [value.strip() for value in personal if value.strip()]
        self._by_value: dict[str, str] = {}
        self._by_placeholder: dict[str, str] = {}

    def hide(self, text: str, limit: int = MAX_TEXT_LENGTH) -> str:
        """The first `limit` characters. A value that straddles the cut is hidden whole."""
        text = text[: limit + _MAX_VALUE_LENGTH]
        self._learn_names(text)
        # The writer's own "[NAME_1]" must come back as written, not as somebody's name.
        lookalikes = [FoundValue(*at.span(), at[0], "TEXT") for at in _PLACEHOLDER.finditer(text)]
        pieces, position = [], 0
        for span in merge_overlapping([*lookalikes, *personal_spans(text, self._known)]):
            if span.start < limit:
                value = text[span.start : span.end]
                pieces += [text[position : span.start], self._placeholder(value, span.field)]
                position = span.end
        return "".join([*pieces, text[position:limit]])

    def restore(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda found: self._by_placeholder[found[0]], text)

    def _learn_names(self, text: str) -> None:
        self._known = list(dict.fromkeys([*self._known, *names_in(text)]))
        if len(self._known) > _MAX_NAMES:
            raise TooManyNamesError

    def _placeholder(self, value: str, kind: str) -> str:
        if value not in self._by_value:
            placeholder = f"[{kind}_{len(self._by_value) + 1}]"
            self._by_value[value] = placeholder
            self._by_placeholder[placeholder] = value
        return self._by_value[value]


class TooManyNamesError(Exception):
    """The text is not sent: each name costs a pass over it, and all of them must be hidden."""


def merge_overlapping(spans: list[FoundValue]) -> list[FoundValue]:
    """Overlapping matches become one, so that no part of either stays visible."""
    merged: list[FoundValue] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
        else:
            merged.append(span)
    return merged
