"""Links, plain words and table rows in Markdown or plain text."""

import re
from functools import lru_cache

_LINK = re.compile(
    r"(!?)\[([^\[\]\n]{0,300})\]\(<?((?:[^\s()<>\[\]]|\([^\s()]{0,100}\)){1,2000})>?"
    r"(?: \"[^\"\n]{0,200}\")?\)"
)
_DEFINITION = re.compile(r"^ {0,3}\[[^\[\]\n]{1,200}\]: +<?([^\s<>]+)", re.MULTILINE)
_URL = re.compile(r"https?://[^\s<>\[\]()\"]+")
_MARKS = re.compile(r"[*`|]+|\[ ?\]|[-=_#]{3,}")
_TABLE_RULE = re.compile(r"(?=[^|]*\|)(?=[^-]*-)[\s|:-]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def links(text: str) -> tuple[str, ...]:
    written = [target for image, _, target in _LINK.findall(text) if not image]
    bare = [url.rstrip(".,;:!?'") for url in _URL.findall(_LINK.sub(" ", text))]
    return tuple(dict.fromkeys([*written, *_DEFINITION.findall(text), *bare]))


# Answering one question reads the same few passages many times.
@lru_cache(maxsize=64)
def readable(text: str) -> str:
    """Without URLs and Markdown syntax, which would use up a model's tokens and mean little."""
    unlinked = _LINK.sub(r"\2", text) if "](" in text else text
    return " ".join(_MARKS.sub(" ", _URL.sub("", unlinked)).split())


def clip(text: str, length: int) -> str:
    """At most `length` characters, ending on a whole word where there is one."""
    return text if len(text) <= length else text[:length].rsplit(" ", 1)[0]


def table(text: str) -> tuple[str, list[str]] | None:
    """The header with its rule, and the rows, if the text is a Markdown table."""
    lines = text.split("\n")
    if len(lines) < 3 or "|" not in lines[0] or not _TABLE_RULE.fullmatch(lines[1]):
        return None
    return "\n".join(lines[:2]), lines[2:]


def spelled_out(header: str, row: str) -> str:
    """A table row as "Plan: Pro; Price: 20 EUR"."""
    pairs = zip(_cells(header.partition("\n")[0]), _cells(row), strict=False)
    return "; ".join(f"{name}: {cell}" if name else cell for name, cell in pairs if cell)


def _cells(line: str) -> list[str]:
    return [readable(cell) for cell in _CELL_BORDER.split(line.strip().removeprefix("|"))]
