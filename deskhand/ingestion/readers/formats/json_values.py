"""Streams the values of JSON Lines, an array, or objects one after another, past broken ones."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any

from deskhand.ingestion.readers.formats.decoding import UNDECODABLE, is_undecodable
from deskhand.ingestion.readers.input_file import MAX_ROW_LENGTH, TOO_LONG

NOT_AN_OBJECT = 'is not a JSON object; write each row as {"name": value}'

_CHUNK = 64_000
_ARRAY_START = re.compile(r"\[(?:[ \t]*+\n|\s*+(?:[{\]]|\Z))")
_NEXT_OBJECT = re.compile(r'\n[ \t]*+\{"')
_BETWEEN = re.compile(r"(?:[\s,\ufeff]++|(?://|```)[^\n]*+)*+")
_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_TOKEN = re.compile(_STRING + r"?|[\[\]{}\n]")
_PLAIN_MEMBER = rf"\s*+{_STRING}\s*+:\s*+(?:{_STRING}|[\w.+-]++|\{{[^\[\]{{}}]*+\}})\s*+,"
_WRAPPER_START = re.compile(rf"\{{(?:{_PLAIN_MEMBER})*+\s*+({_STRING})\s*+:\s*+\[(?=\s*+\{{)")
_STRING_OR_TRAILING_COMMA = re.compile(rf"({_STRING}?)|,(?=\s*+[}}\]])")
# A tab or line break typed into a string is read as meant.
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class JsonItem:
    line: int
    raw: str
    parsed: Any = None
    fault: str | None = None
    wrapper_at: int | None = None
    """For an item streamed out of a wrapper: that wrapper's place in `JsonStream.wrappers`."""


class JsonStream:
    def __init__(self, stream: IO[str]) -> None:
        self.wrappers: list[dict[str, Any]] = []
        """The other members of each wrapper that has been streamed."""
        self._stream = stream
        self._text = ""
        self._position = 0
        self._line = 1
        self._indent: str | None = ""
        """What precedes the position on its line, if only white space does."""

    def values(self, list_names: re.Pattern[str] | None = None) -> Iterator[JsonItem]:
        """An object too large or too broken to be read whole is entered if it opens a list
        whose name matches `list_names`."""
        in_array = False
        while first := self._next_character():
            if first == "]" if in_array else _ARRAY_START.match(self._text, self._position):
                in_array = not in_array
                self._take(self._position + 1)
                continue
            if first != "{" and not in_array:
                yield self._value(0, None, NOT_AN_OBJECT)
                continue
            end, parsed, fault = self._decode()
            start = _WRAPPER_START.match(self._text, self._position) if fault else None
            if start and list_names and not in_array and list_names.fullmatch(start[1][1:-1]):
                yield from self._wrapped(self._take(start.end()))
            else:
                yield self._value(end, parsed, fault)
        if in_array:
            yield self._cut_short()

    def _wrapped(self, opening: str) -> Iterator[JsonItem]:
        self.wrappers.append(_without_trailing_commas(opening + "]}") or {})
        while (first := self._next_character()) not in ("]", ""):
            yield replace(self._value(*self._decode()), wrapper_at=len(self.wrappers) - 1)
        if not first:
            yield self._cut_short()
            return
        # What follows the list, such as a page number, is read as an object of its own.
        self._take(self._position + 1)
        self._next_character()
        self._text, self._position = "{" + self._text[self._position :], 0
        if (rest := self._value(*self._decode())).fault:
            yield rest
        else:
            self.wrappers[-1] |= rest.parsed

    def _cut_short(self) -> JsonItem:
        return JsonItem(self._line, "", fault="the list is not closed; is the file cut short?")

    def _value(self, end: int, parsed: Any, fault: str | None) -> JsonItem:
        line = self._line
        raw = self._take(self._end_of_broken() if fault else end)
        if fault and (repaired := _without_trailing_commas(raw)) is not None:
            parsed, fault = repaired, None
        return JsonItem(line, raw, parsed, UNDECODABLE if is_undecodable(raw) else fault)

    def _read_more(self) -> bool:
        waiting = len(self._text) - self._position
        more = self._stream.read(max(_CHUNK, waiting)) if waiting <= MAX_ROW_LENGTH else ""
        if more:
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)

    def _take(self, end: int) -> str:
        taken = self._text[self._position : end]
        self._position = end
        self._line += taken.count("\n")
        _, line_break, last = taken.rpartition("\n")
        before = "" if line_break else self._indent
        self._indent = None if before is None or last.strip() else before + last
        return taken

    def _next_character(self) -> str:
        while True:
            between = _BETWEEN.match(self._text, self._position)
            end = between.end() if between else self._position
            # Three characters tell a comment or a fence from a value.
            if end + 3 <= len(self._text) or not self._read_more():
                self._take(end)
                return self._text[end : end + 1]

    def _decode(self) -> tuple[int, Any, str | None]:
        while True:
            try:
                parsed, end = _DECODER.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                needs_more = error.pos > len(self._text) - 10 or error.msg.startswith("Unterm")
                if needs_more and self._read_more():
                    continue
                if needs_more and len(self._text) - self._position > MAX_ROW_LENGTH:
                    return 0, None, TOO_LONG
                return 0, None, f"is not valid JSON ({error.msg.removesuffix(' at').lower()})"
            except (RecursionError, ValueError):
                return 0, None, "is JSON nested too deeply, or with too long a number"
            return end, parsed, None

    def _end_of_broken(self) -> int:
        """Where the next value starts: by indentation if there is any, else by brackets."""
        while True:
            end = self._end_by_brackets() if self._indent is None else self._end_by_lines()
            if end is not None:
                return end
            if not self._read_more():
                return len(self._text)

    def _end_by_lines(self) -> int | None:
        """Before the next line that is no deeper, unless that line is its closing brace."""
        depth = len(self._indent or "")
        following = re.compile(rf"\n[ \t]{{0,{depth}}}+(?:(\}})|(?=\S))")
        found = following.search(self._text, self._position)
        if found is None:
            return None
        return found.end() if found[1] else found.start()

    def _end_by_brackets(self) -> int | None:
        depth = 0
        for token in _TOKEN.finditer(self._text, self._position):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth < 0 and token.start() > self._position:
                return token.start()
            if depth <= 0 and token[0] in "]}\n":
                return token.end()
            if _NEXT_OBJECT.match(self._text, token.start()):
                return token.start()
        return None


def _without_trailing_commas(raw: str) -> Any:
    """The commonest slip in JSON typed by hand, and one with a single meaning."""
    try:
        return _DECODER.decode(_STRING_OR_TRAILING_COMMA.sub(r"\1", raw).rstrip(", \n"))
    except (ValueError, RecursionError):
        return None
