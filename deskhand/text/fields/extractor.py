"""The values that a playbook can ask for, read out of a customer's words."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from deskhand.domain.payloads import Fields
from deskhand.text.fields.amounts import amounts
from deskhand.text.fields.corrections import uncorrected_values
from deskhand.text.fields.dates import dates
from deskhand.text.fields.identifiers import ID_FIELDS, as_id, identifiers
from deskhand.text.spans import FoundValue, before, without_overlaps

BUILT_IN_FIELDS = (*ID_FIELDS, "amount", "date", "product")

# Letters and digits are separate parts, so that "X200" and "X-200" are one name.
_NAME_PART = re.compile(r"[^\W\d_]+|\d+|\+")
_ENDS_IN_A_WORD = re.compile(r"[A-Za-z0-9]-?\Z")


class FieldExtractor:
    """A workspace's pattern gives its whole match, or its group named `value` if it has one."""

    def __init__(
        self, patterns: Mapping[str, str], products: Sequence[str], day_first: bool | None
    ) -> None:
        self._patterns = {name: re.compile(pattern, re.I) for name, pattern in patterns.items()}
        self._products = {_name_parts(product): product for product in products}
        self._name_lengths = sorted({len(parts) for parts in self._products if parts}, reverse=True)
        self._day_first = day_first

    def extract(self, text: str, today: date, expecting: Sequence[str] = ()) -> Fields:
        """`expecting` names the fields that a bare id may fill; the first that fits gets it."""
        custom = list(self._custom_fields(text, expecting))
        others = [*self._named_products(text), *amounts(text), *dates(text, today, self._day_first)]
        others = without_overlaps(span for span in others if span.field not in self._patterns)
        id_fields = [name for name in ID_FIELDS if name not in self._patterns]
        ids = identifiers(text, [*custom, *others], id_fields, expecting)
        mentions: defaultdict[str, list[FoundValue]] = defaultdict(list)
        for span in sorted([*custom, *others, *ids]):
            mentions[span.field].append(span)
        values = {name: uncorrected_values(text, spans) for name, spans in mentions.items()}
        return {name: kept for name, kept in values.items() if kept}

    def _custom_fields(self, text: str, expecting: Sequence[str]) -> Iterator[FoundValue]:
        """A value that fits several patterns goes to an expected field, else to each of them."""
        claimed: set[tuple[int, int]] = set()
        for name in dict.fromkeys([*expecting, *self._patterns]):
            pattern = self._patterns.get(name)
            for found in pattern.finditer(text) if pattern else ():
                start, end = found.span("value" if "value" in found.re.groupindex else 0)
                if start < end and (start, end) not in claimed and _stands_alone(found):
                    if name in expecting:
                        claimed.add((start, end))
                    yield FoundValue(start, end, _custom_value(name, text[start:end]), name)

    def _named_products(self, text: str) -> Iterator[FoundValue]:
        words = list(_NAME_PART.finditer(text)) if self._products else []
        parts = [_singular(word[0]) for word in words]
        for first, word in enumerate(words):
            for length in self._name_lengths:
                name = tuple(parts[first : first + length])
                if name in self._products:
                    end = words[first + len(name) - 1].end()
                    yield FoundValue(word.start(), end, self._products[name], "product")
                    break


def _stands_alone(found: re.Match[str]) -> bool:
    """The pattern A-\\d+ is not meant to match inside ORA-00942."""
    following = found.string[found.end() : found.end() + 1]
    starts_inside = found[0][:1].isalnum() and _ENDS_IN_A_WORD.search(
        before(found.string, found.start(), 2)
    )
    ends_inside = found[0][-1:].isalnum() and following.isascii() and following.isalnum()
    return not (starts_inside or ends_inside)


def _custom_value(name: str, written: str) -> str:
    is_id = name.endswith(("_id", "_code")) or (re.search(r"\d", written) and "@" not in written)
    return as_id(written) if is_id else written


def _name_parts(name: str) -> tuple[str, ...]:
    return tuple(_singular(part) for part in _NAME_PART.findall(name))


def _singular(word: str) -> str:
    word = word.casefold()
    return (
        re.sub(r"(?<=ss)es$|(?<=[cs]h)es$|(?<=x)es$|(?<=..[^s])s$", "", word)
        if word[-1] == "s"
        else word
    )
