"""Finds the tags in a page's source: HTML, JSX, Liquid, Hugo shortcodes and `:::` containers.

A site runs its templates before it parses Markdown, so a tag may stand anywhere, even inside a
link. No template engine's own lexer will do, as each refuses the tags of the others.
"""

import html
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from deskhand.text.markup.tags import CODE_SPAN, ELEMENTS, FENCE, fence_end

Kind = Literal[
    "text",
    "code",
    "comment",
    "open",
    "close",
    "variable",
    "expression",
    "attributes",
    "module",
    "condition",
    "keys",
]
Syntax = Literal["html", "liquid", "hugo", "colons"]

_STRING = r"\"[^\"]{0,5000}+\"|'[^'\n]{0,2000}+'|`[^`]{0,5000}+`"
_EXPRESSION = r"\{[^{}]*+\}"
for _ in range(4):
    _EXPRESSION = rf"\{{(?:[^{{}}]++|{_EXPRESSION})*+\}}"
_PAIR = r"""[\w-]++=(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w%\\]++)"""
_ATTRIBUTE_LIST = rf"(?:[ ]*+(?:[.#][A-Za-z][\w-]*+|{_PAIR})){{1,20}}+[ ]*+\}}"
_PATTERNS = {
    "fence": FENCE.pattern,
    "span": CODE_SPAN.pattern,
    "escape": r"\\[<{]",
    "comment": r"<!--|\{\s?/\*|\{\{-?\s?/\*|\{#(?=\s)|\{::comment\}",
    "note": r"^\[(?://|comment|_)\]:[ \t]*+(?:#|<>)[^\n]*+",
    "shown": r"\{\{[<%]/\*(?:(?!\{\{)[^\n]){0,500}?\*/[>%]\}\}",
    "hugo": r"\{\{[<%](?P<shortcode>(?:[^{>%]++|\{(?!\{[<%])|[>%](?!\}\}))*+)[>%]\}\}",
    "liquid": r"\{%-?(?P<statement>(?:[^{%]++|\{(?!%)|%(?!\}))*+)%\}",
    "variable": r"\{\{[^{}]{1,500}+\}\}",
    "colons": r"^[ \t]*+(?P<container>:{3,}+[ \t]*+(?:\{?[A-Za-z][^\n]*+)?)$",
    "html": (
        r"<(?P<slash>/?)(?P<element>[A-Za-z][\w.:-]*+)(?=[\s/>])"
        rf"(?P<rest>(?:[^<>\"'{{]++|\"[^\"]*+\"|'[^']*+'|{_EXPRESSION}){{0,200}}+)>"
    ),
    "module": (
        r"^import\s++(?:[\w*, ]{0,200}+(?:\{[^{}]{0,2000}+\}\s*+from\s*+)?)"
        r"['\"][^'\"\n]++['\"];?[ \t]*+$"
        r"|^export (?:const|let|default|function|\{)[^\n]*+(?:\n++[ \t})\]][^\n]*+)*+"
    ),
    "condition": (
        r"\{\s*+[!(]*+[A-Za-z_](?:[^{};&?|]|\?\.){0,200}+(?P<operator>&&|\?|\|\|)"
        r"(?=\s*+[(\"'`]|[^{};<]{0,300}+<[A-Za-z>]|[^{};\"'`]{0,200}+[\"'`](?<=[&:?|] .))"
    ),
    "keys": r"(?<![\w+])\+\+(?:[A-Za-z0-9][\w-]{0,30}+\+){1,6}+\+(?![\w+])",
    "jsx": r"\{[A-Za-z_][\w.]{0,100}+(?:\([^{}\n]{0,200}+)?\}",
    "string": r"\{(?:' '|\" \")\}",
    "attributes": (
        r"(?:^[-*1][.]? [^\n]{0,80}+\n)?\{:[ ]?toc\}|\{:[:/][^{}\n]{0,200}+\}"
        rf"|\{{:{_ATTRIBUTE_LIST}|(?<=[)*`\]])\{{{_ATTRIBUTE_LIST}"
        rf"|(?<!\S)\{{(?=[ ]?[.#]){_ATTRIBUTE_LIST}(?=[ \t]*+$)"
    ),
    "widget": (
        r"^\[\[?_?(?:TOC|toc)_?\]\]?$|^[ \t]*+-{1,2}8<-{1,2}[^\n]*+"
        r"|:(?:material|octicons|fontawesome|simple)-[\w-]{1,80}+:"
    ),
}
_KINDS: dict[str | None, Kind] = {
    "span": "code",
    "escape": "code",
    "note": "comment",
    "variable": "variable",
    "string": "variable",
    "jsx": "expression",
    "module": "module",
    "keys": "keys",
    "attributes": "attributes",
    "widget": "attributes",
}
_TOKEN = re.compile("|".join(f"(?P<{k}>{v})" for k, v in _PATTERNS.items()), re.MULTILINE)
_COMMENT_ENDS = {"<!": r"--!?>", "{{": r"\*/\s?-?\}\}", "{#": r"#\}", "{:": r"\{:/(?:comment)?\}"}
_ARGUMENT = re.compile(
    rf"(?:([\w:@.-]{{1,100}}+)\s*+=\s*+)?({_STRING}|{_EXPRESSION}|[^\s\"']++)",
)
_BRACE = re.compile(r"[{}]")
_NAME = re.compile(r"\s*+(/?)\s*+\{?([\w./-]*+|#)\}?")
_VERBATIM = {
    "html": ("pre", "code", "codeblock", "script", "style", "svg"),
    "liquid": ("raw", "highlight", "codeblock"),
    "hugo": ("highlight",),
    "colons": (),
}


@dataclass(frozen=True)
class Token:
    kind: Kind
    start: int
    source: str
    syntax: Syntax | None = None
    name: str = ""
    arguments: str = ""
    """All that follows the name, or the words of a comment or a variable."""
    body: str | None = None
    """What an element such as `<pre>` holds. Its closing tag is then part of this token."""
    named: Mapping[str, str] = field(default_factory=dict)
    positional: tuple[str, ...] = ()

    @property
    def key(self) -> tuple[str | None, str]:
        """The same for a tag and for its closing tag."""
        if self.syntax == "colons":
            return "colons", ""
        if self.syntax == "liquid" and self.name.startswith("if") and self.name != "iframe":
            return "liquid", "if"
        return self.syntax, self.name.lower() if self.is_element else self.name

    @property
    def is_element(self) -> bool:
        """JSX tells `<Link>` and `<Details>` from HTML by their capital; old pages write `<BR>`."""
        is_one_case = self.name.islower() or self.name.isupper()
        return self.syntax == "html" and is_one_case and self.name.lower() in ELEMENTS

    @property
    def closes_itself(self) -> bool:
        return self.arguments.rstrip().endswith("/") or self.body is not None


class Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        # A search for an end that failed once is not repeated, which keeps the work linear.
        self._never_closed: set[str] = set()

    def tokens(self) -> Iterator[Token]:
        position = 0
        while match := _TOKEN.search(self._text, position):
            if match.start() > position:
                yield Token("text", position, self._text[position : match.start()])
            token = self._token(match)
            yield token
            position = token.start + len(token.source)
        yield Token("text", position, self._text[position:])

    def _token(self, match: re.Match[str]) -> Token:
        start, source = match.start(), match[0]
        if match.lastgroup in _KINDS:
            words = source.strip("{}- \n").removeprefix("[//]:")
            return Token(_KINDS[match.lastgroup], start, source, arguments=words)
        match match.lastgroup:
            case "fence":
                return self._fence(match)
            case "comment":
                return self._comment(match)
            case "condition":
                return self._condition(match)
            case "shown":
                shown = source.replace("/*", "", 1)[:-5] + source[-3:]
                return Token("open", start, source, "liquid", "raw", body=shown)
            case "html":
                return self._tag(match, "html", match["slash"], match["element"], match["rest"])
        return self._template_tag(match)

    def _template_tag(self, match: re.Match[str]) -> Token:
        inside = match["shortcode"] or match["statement"] or (match["container"] or "").lstrip(":")
        head = _NAME.match(inside)
        assert head
        slash, name, rest = head[1], head[2], inside[head.end() :].removesuffix("-").strip()
        if match.lastgroup == "colons":
            return self._tag(match, "colons", "" if name else "/", name, rest)
        if match.lastgroup == "hugo":
            return self._tag(match, "hugo", slash, name, rest)
        if name.startswith("end"):
            slash, name = "/", name[3:].lstrip("_-")
        return self._tag(match, "liquid", slash, name, rest)

    def _tag(self, match: re.Match[str], syntax: Syntax, slash: str, name: str, rest: str) -> Token:
        start, end, body = match.start(), match.end(), None
        if slash:
            return Token("close", start, match[0], syntax, name)
        is_verbatim = name.lower() in _VERBATIM[syntax] and not rest.endswith("/")
        if is_verbatim and (closing := self._closing_tag(syntax, name.lower(), end)):
            body, end = self._text[end : closing.start()], closing.end()
        pairs = [(key.lower(), _unquoted(value)) for key, value in _ARGUMENT.findall(rest)]
        named = {key: value for key, value in pairs if key}
        positional = tuple(value for key, value in pairs if not key and value != "/")
        source = self._text[start:end]
        return Token("open", start, source, syntax, name, rest, body, named, positional)

    def _closing_tag(self, syntax: Syntax, name: str, start: int) -> re.Match[str] | None:
        pattern = {
            "html": rf"</{name}\s*+>",
            "liquid": rf"\{{%-?\s*+end{name}\s*+-?%\}}",
            "hugo": rf"\{{\{{[<%]\s*+/\s*+{name}\s*+[>%]\}}\}}",
        }[syntax]
        if pattern in self._never_closed:
            return None
        closing = re.compile(pattern, re.IGNORECASE).search(self._text, start)
        if closing is None:
            self._never_closed.add(pattern)
        # "Put the <script> tag in: `<script></script>`" speaks of a tag and does not open one.
        elif syntax == "html" and name in ("script", "style"):
            again = re.compile(rf"`<{name}|```", re.IGNORECASE)
            if again.search(self._text, start, closing.start()):
                return None
        return closing

    def _fence(self, match: re.Match[str]) -> Token:
        mark = match[0][-1]
        marker = match[0][len(match[0].rstrip(mark)) :]
        end = None if mark in self._never_closed else fence_end(self._text, marker, match.end())
        if end is None:
            # Comments after a fence that was left open must still be found.
            self._never_closed.add(mark)
        return Token("code", match.start(), self._text[match.start() : end or match.end()])

    def _condition(self, match: re.Match[str]) -> Token:
        """One that is never closed takes the rest of the page, as a comment does."""
        depth, end = 1, len(self._text)
        for brace in _BRACE.finditer(self._text, match.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                end = brace.end()
                break
        source = self._text[match.start() : end]
        return Token("condition", match.start(), source, name=match["operator"])

    def _comment(self, match: re.Match[str]) -> Token:
        pattern = _COMMENT_ENDS.get(match[0][:2], r"\*/\s*+\}")
        closing = None
        if pattern not in self._never_closed:
            closing = re.compile(pattern).search(self._text, match.end())
        if closing is None and match[0] not in ("<!--", "{::comment}", "{/*"):
            self._never_closed.add(pattern)
            return Token("text", match.start(), match[0])
        words_end, end = closing.span() if closing else (len(self._text),) * 2
        words = self._text[match.end() : words_end]
        return Token("comment", match.start(), self._text[match.start() : end], arguments=words)


def _unquoted(value: str) -> str:
    if value.startswith("{") and re.fullmatch(_STRING, inner := value[1:-1].strip()):
        value = inner
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'`"
    return html.unescape(value[1:-1]) if is_quoted else value
