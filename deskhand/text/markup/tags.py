"""What counts as a tag, as code, and as a mark that a part is for staff."""

import re
from collections.abc import Iterator, Mapping

from deskhand.text.spans import Span


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


BLOCK_ELEMENTS = names(
    "address article aside blockquote body caption center col colgroup dd details dialog div dl "
    "dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html legend li "
    "main nav ol p pre section summary table tbody td tfoot th thead tr ul"
)
ELEMENTS = BLOCK_ELEMENTS | names(
    "a abbr audio b big br button canvas cite code del dfn em embed font i iframe img input ins "
    "kbd label link mark meta noscript object option picture q s samp script select small source "
    "span strike strong style sub sup svg template textarea time title track tt u var video wbr"
)

FENCE = re.compile(
    r"^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?(`{3,}+(?![^`\n]*+`)|~{3,}+)", re.MULTILINE
)
_CLOSING_FENCE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)[ \t]*+$", re.MULTILINE)
# The bounds keep the search linear, however many backticks are left open.
CODE_SPAN = re.compile(
    r"(?<![`\\])(?P<ticks>`{1,4}+)(?!`)"
    r"(?:[^`\n]++|\n(?![ \t>]*+(?:\n|```|[-*+#<{]|\d++\. ))|(?!(?P=ticks)(?!`))`++){1,60}+"
    r"(?P=ticks)(?!`)"
)
_CODE_START = re.compile(f"{FENCE.pattern}|{CODE_SPAN.pattern}", re.MULTILINE)

_ATTRIBUTES = r"\s++[\w:-]++\s*+=[^<>]{0,2000}+"
TAG = re.compile(
    rf"<(?i:{'|'.join(sorted(ELEMENTS))})(?:{_ATTRIBUTES}|\s*+)>"
    rf"|</[A-Za-z][\w.:-]*+>|<[A-Za-z][\w.:-]*+(?:{_ATTRIBUTES}|\s*+/)>"
)
"""An HTML, XML or JSX tag. `<your-domain>` and `<ann@example.com>` are words."""

_WORD = re.compile(r"[A-Z]?[a-z]++|[A-Z]++(?![a-z])")
_STAFF_NAME = re.compile(
    r"(?:internal|confidential|(?:agents?|staff|employees?)-(?:only|notes?))"
    r"(?:-(?!link)\w+)?|staff"
    # Products have private browsing, private messages and private keys.
    r"|private(?:-(?:only|notes?|comments?|content|section|block|box|info|text|docs?))?"
)
_INVISIBLE = re.compile(r"display\W{1,4}none|visibility\W{1,4}hidden", re.IGNORECASE)
_KIND_ATTRIBUTES = ("class", "classname", "type", "style", "kind", "variant")
_AUDIENCE_ATTRIBUTES = ("data-audience", "data-visibility", "audience", "visibility")


def is_for_staff(name: str, attributes: Mapping[str, str]) -> bool:
    if any((attributes.get(key) or "public").lower() != "public" for key in _AUDIENCE_ATTRIBUTES):
        return True
    # Sphinx and wikis give the class "internal" to links within the site.
    if name == "a":
        return False
    kinds = [name, *(word for key in _KIND_ATTRIBUTES for word in attributes.get(key, "").split())]
    return any(_STAFF_NAME.fullmatch("-".join(words_of(kind))) for kind in kinds)


def is_hidden(attributes: Mapping[str, object]) -> bool:
    return "hidden" in attributes or bool(_INVISIBLE.search(str(attributes.get("style", ""))))


def words_of(name: str) -> list[str]:
    """`StaffOnly`, `staff_only` and `staff-only` have the same words."""
    return [word.lower() for word in _WORD.findall(name)]


def fence_end(text: str, marker: str, start: int) -> int | None:
    closings = _CLOSING_FENCE.finditer(text, start)
    return next((each.end() for each in closings if each[1].startswith(marker)), None)


def prose_spans(text: str) -> Iterator[Span]:
    """The stretches of Markdown between its fenced blocks and inline code."""
    position = 0
    while code := _CODE_START.search(text, position):
        yield position, code.start()
        position = (fence_end(text, code[1], code.end()) or len(text)) if code[1] else code.end()
    yield position, len(text)


def as_inline_code(text: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
