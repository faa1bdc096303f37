"""Reads JSON Lines and JSON documents. A document too large for memory is streamed with ijson."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any

import ijson  # type: ignore[import-untyped]

from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.input_file import (
    MAX_ROW_LENGTH,
    TOO_LONG,
    UNDECODABLE,
    InputFile,
    is_undecodable,
)

MAX_DOCUMENT_IN_MEMORY = MAX_ROW_LENGTH

# White space, commas, comment lines and code fences may stand between two rows.
_GAP = re.compile(r"(?:[\s,\ufeff]++|(?://|```)[^\n]*+)*+")
_ARRAY_START = re.compile(r"\[(?:[ \t]*+\n|\s*+(?:[{\]]|\Z))")
# A first line that ends between two tokens of an unfinished value, or a very long one.
_DOCUMENT_START = re.compile(r"[^\n]*(?:[\[{]|[^}],)[ \t]*\n|[^\n]*+\Z|\{[^\n]*[^}, \n]\s*+\n[ \t]")
_IN_A_LIST = re.compile(r"[^.]*\.item(?:\.|$)")
# A tab or line break typed into a string is read as meant.
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class JsonItem:
    position: str
    """Such as "line 3"."""
    raw: str
    parsed: Any = None
    error: str | None = None
    is_syntax_error: bool = False
    wrapper: Mapping[str, Any] = field(default_factory=dict)
    """For an item of a streamed list, the other members of the object around that list."""


def read_json_file(source: InputFile, is_list_name: Callable[[str], bool]) -> Iterator[JsonItem]:
    """In JSON Lines a syntax error costs one line. A document with one is refused whole."""
    start = source.head[_after_gap(source.head, 0) :]
    is_array = _ARRAY_START.match(start) is not None
    if not (is_array or _DOCUMENT_START.match(start)):
        for number, line in source.lines():
            if len(line) > MAX_ROW_LENGTH:
                yield JsonItem(f"line {number}", line, error=TOO_LONG)
            else:
                yield from parse_json(line.removesuffix("\n"), number)
        return
    with source.text() as stream:
        text = stream.read(MAX_DOCUMENT_IN_MEMORY + 1)
    if len(text) > MAX_DOCUMENT_IN_MEMORY:
        yield from _stream_document(source, is_array, is_list_name)
        return
    items = list(parse_json(text))
    # Reading on without the rest would let `docs sync` remove every doc after the error.
    if items and items[-1].is_syntax_error:
        raise InputError(f"{source.name}, {items[-1].position}: {items[-1].error}")
    yield from items


def parse_json(text: str, line: int = 1) -> Iterator[JsonItem]:
    """Each value of the text, or each item of its array of rows, up to the first syntax error."""
    in_array, counted, end = False, 0, 0
    while (start := _after_gap(text, end)) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        if text[start] == "]" if in_array else _ARRAY_START.match(text, start):
            in_array, end = not in_array, start + 1
            continue
        try:
            parsed, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line += text.count("\n", start, getattr(error, "pos", start))
            yield JsonItem(f"line {line}", text[start:], None, _cause(error), is_syntax_error=True)
            return
        item = JsonItem(f"line {line}", text[start:end], parsed)
        yield replace(item, error=UNDECODABLE) if is_undecodable(item.raw) else item
    if in_array:
        yield JsonItem(f"line {line}", "", error="the list is not closed; is the file cut short?")


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _cause(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "is JSON nested too deeply, or with too long a number"
    if error.doc[: error.pos].rstrip().endswith(",") and error.doc.startswith(
        ("}", "]"), error.pos
    ):
        return "is not valid JSON; remove the comma before the closing bracket"
    return f"is not valid JSON ({error.msg.removesuffix(' at').lower()})"


def _stream_document(
    source: InputFile, is_array: bool, is_list_name: Callable[[str], bool]
) -> Iterator[JsonItem]:
    """A wrapper takes a pass of its own, because it may name the tenant after the rows."""
    prefix, wrapper = "item", {}
    if not is_array:
        builder = ijson.ObjectBuilder()
        for path, event, value in _events(source):
            if not _IN_A_LIST.match(path):
                builder.event(event, value)
        wrapper = builder.value if isinstance(builder.value, dict) else {}
        names = [name for name in wrapper if wrapper[name] == [] and is_list_name(name)]
        if len(names) != 1:
            raise source.error(f"{TOO_LONG}, or save it as JSON Lines")
        prefix = f"{names[0]}.item"
        del wrapper[names[0]]
    for number, item in enumerate(ijson.items(_events(source), prefix), start=1):
        yield JsonItem(f"item {number}", json.dumps(item), item, wrapper=wrapper)


def _events(source: InputFile) -> Iterator[tuple[str, str, Any]]:
    with source.text() as stream:
        utf8 = SimpleNamespace(read=lambda size: stream.read(size).lstrip("\ufeff").encode())
        try:
            yield from ijson.parse(utf8, use_float=True)
        except ijson.JSONError as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise source.error(
                f"is not valid JSON ({cause}); repair it, or save it as JSON Lines"
            ) from error
