"""Runs a page's templates and components, which leaves Markdown with plain HTML in it."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from textwrap import dedent
from typing import Any, Literal

from deskhand.text.markup import components
from deskhand.text.markup.conditions import liquid_condition, negated
from deskhand.text.markup.content import DocContent, is_label
from deskhand.text.markup.lexer import Lexer, Token
from deskhand.text.markup.tags import (
    TAG,
    as_inline_code,
    is_for_staff,
    is_hidden,
    names,
    prose_spans,
)
from deskhand.text.markup.variables import Variables
from deskhand.text.spans import Span

Dialect = Literal["html", "markdown", "text"]
"""In `text`, an unknown `<Name>` is XML that the writer shows. In `markdown` it is a component."""

_RESTRICTED = "parts marked as restricted"
_VOID = names("br col embed hr img input link meta source track wbr")
_KEPT_ATTRIBUTE = re.compile(
    r"href|id|class|role|style|hidden|start|value|for|colspan|(?:aria|data)-[a-z-]+"
)
_TEMPLATE_TAGS = re.compile(r"(?:\{\{[^{}\n]*+\}\}|\{%[^{}\n]*+\})++")
_RAW_MARK = re.compile(r"\{%-? ?(?:end)?raw ?-?%\}\n?")
_OPENS_PHRASE = re.compile(r"[\s(\[][*_]*+\Z")
_LINE_END = re.compile(r"[ \t]*+(?:\n|\Z)")
_MAX_INDENT = 80


@dataclass
class _Block:
    tag: Token
    end: str = ""
    is_hidden: bool = False
    is_decided: bool = False
    """A branch of this condition has been shown, or may be the one that the site shows."""
    captured: list[str] | None = None


@dataclass
class _Page:
    text: str
    dialect: Dialect
    variables: Variables
    closed: set[tuple[str | None, str]]
    indented_code: Sequence[Span]
    outputs: list[list[str]] = field(default_factory=lambda: [[]])
    dropped: set[str] = field(default_factory=set)
    margins: list[str] = field(default_factory=list)
    blocks: defaultdict[tuple[str | None, str], list[_Block]] = field(
        default_factory=lambda: defaultdict(list)
    )
    conditions: list[_Block] = field(default_factory=list)
    depth: int = 0
    hidden: int = 0
    skips_space: bool = False

    def read(self, token: Token) -> None:
        if self._is_indented_code(token):
            self._write(token.source)
        elif token.kind == "open":
            self._open(token)
        elif token.kind == "close":
            self._close(token)
        elif token.kind == "variable":
            self._variable(token)
        elif token.kind == "comment":
            self._comment(token)
        elif token.kind == "attributes":
            self._attribute_list(token)
        elif token.kind == "condition":
            self._jsx_condition(token)
        else:
            self._words(token)

    def _words(self, token: Token) -> None:
        if token.kind == "keys":
            self._write("+".join(key.title() for key in token.source.strip("+").split("+")))
        elif token.kind == "code":
            self._write(_without_raw_marks(token.source))
        elif token.kind == "module" and self.dialect == "markdown":
            self.variables.declare(token.source)
        elif token.kind == "expression" and self.variables.is_declared(token.arguments):
            self._variable(token)
        else:
            self._write(token.source.lstrip(" ") if self.skips_space else token.source)

    def _comment(self, token: Token) -> None:
        self.dropped.add("comments")
        if is_label(token.arguments):
            self.margins.append(token.arguments)

    def _jsx_condition(self, token: Token) -> None:
        """Only a script could tell which branch is shown."""
        self.dropped.add("conditional parts")
        if token.name != "&&" and not self._is_alone(token):
            # The sentence needs one of the branches, so a placeholder stops any reply that has it.
            self._write("{{condition}}")

    def _write(self, text: str) -> None:
        self.skips_space = False
        if text and not self.hidden:
            self.outputs[-1].append(text)

    def _omit(self, token: Token) -> None:
        """A space left by an icon would undo the emphasis in `**{% icon %} Save**`."""
        before = "\n" + self.text[max(token.start - 4, 0) : token.start]
        self.skips_space = _OPENS_PHRASE.search(before) is not None

    def _is_indented_code(self, token: Token) -> bool:
        # Indentation is weak evidence, and must not bring a hidden part to light.
        if token.kind == "comment" or (token.kind == "open" and components.is_restricted(token)):
            return False
        at = bisect_right(self.indented_code, token.start, key=lambda span: span[0]) - 1
        return at >= 0 and token.start < self.indented_code[at][1] and not self.depth

    def _indent_before(self, token: Token) -> str | None:
        """None if the token does not start its line."""
        line = self.text[max(token.start - _MAX_INDENT, 0) : token.start].rpartition("\n")[2]
        return None if line.strip() else line

    def _is_alone(self, token: Token) -> bool:
        ends_line = _LINE_END.match(self.text, token.start + len(token.source))
        return bool(ends_line) and self._indent_before(token) is not None

    def _attribute_list(self, token: Token) -> None:
        # The list may apply to the block before or after it, so it marks the whole page.
        if is_for_staff("", {"class": " ".join(re.findall(r"\.([\w-]+)", token.source))}):
            self.margins.append("internal")
        self._omit(token)

    def _variable(self, token: Token) -> None:
        value = self.variables.value(token.arguments)
        if value is not None:
            self._insert(token, value)
        elif not self._is_alone(token):
            # "Within  days" would mislead. The placeholder stays, and stops any reply that has it.
            is_address = self.text.endswith("](", 0, token.start)
            written = f"{{{token.source}}}" if token.kind == "expression" else token.source
            self._write("".join(written.split()) if is_address else written)

    def _insert(self, token: Token, value: str) -> None:
        if "\n" in value:
            indent = self._indent_before(token)
            value = dedent(value if indent is not None else f"\n{value}")
            self.variables.count(value.count("\n") * len(indent or ""))
            value = value.replace("\n", f"\n{indent or ''}")
        self._write(value)

    def _open(self, tag: Token) -> None:
        has_content = not tag.closes_itself and tag.key in self.closed
        if self._is_literal(tag):
            self._literal(tag)
        elif tag.syntax == "liquid" and self._statement(tag):
            pass
        elif components.is_restricted(tag) and tag.name not in ("link", "ref", "relref"):
            self.dropped.add(_RESTRICTED)
            # Markdown can close an element early, so its end is found here and not in the HTML.
            may_be_unclosed = tag.syntax in ("html", "colons") or not tag.arguments
            if has_content or (may_be_unclosed and not tag.closes_itself and tag.name not in _VOID):
                self._push(_Block(tag, is_hidden=True))
        elif tag.body is not None:
            self._write(components.verbatim(tag))
        elif tag.is_element:
            self._element(tag, has_content)
        elif tag.name.lower() in ("comment", "for", "tablerow", "case", "head") and (
            has_content or tag.name == "comment"
        ):
            self.dropped.add("comments" if tag.name.lower() == "comment" else "generated parts")
            self._push(_Block(tag, is_hidden=True))
        elif (has_content and tag.name != "embed") or tag.syntax == "colons":
            name, attributes = components.wrapper(tag, self._is_alone(tag))
            self._write(_indent_of(tag) + components.element(name, self._filled(attributes)))
            self._push(_Block(tag, f"</{name}>"))
        else:
            self._lone_tag(tag)

    def _is_literal(self, tag: Token) -> bool:
        if tag.syntax != "html" or self.dialect == "html":
            return tag.syntax == "html"
        return not components.is_markup(tag, tag.key in self.closed, self.dialect == "markdown")

    def _literal(self, tag: Token) -> None:
        if self.dialect == "html":
            self._write(tag.source if tag.body else self.variables.filled(tag.source))
        else:
            self._write(as_inline_code(tag.source) if TAG.fullmatch(tag.source) else tag.source)

    def _element(self, tag: Token, has_content: bool) -> None:
        # The HTML parser lets no `</li>` close a `<div>`, so one left open would take in the rest.
        name = "x-box" if tag.name.lower() == "div" else tag.name.lower()
        written = dict.fromkeys(tag.positional, "") | dict(tag.named)
        written.setdefault("class", written.get("classname", ""))
        kept = {
            key: value
            for key, value in written.items()
            if _KEPT_ATTRIBUTE.fullmatch(key) and (value or key == "hidden")
        }
        if has_content and is_hidden(kept):
            # A paragraph's end must not close it, and so show the rest.
            name = "x-box" if name in ("p", "span") else name
            if not kept.keys() & {"id", "role"} and kept.get("hidden") != "until-found":
                self.dropped.add("hidden text")
                self._push(_Block(tag, is_hidden=True))
                return
        self._write(components.element(name, self._filled(kept)))
        if tag.closes_itself and name not in _VOID:
            self._write(f"</{name}>")
        elif has_content:
            self._push(_Block(tag, f"</{name}>"))

    def _filled(self, attributes: Mapping[str, str]) -> dict[str, str]:
        return {key: self.variables.filled(value) for key, value in attributes.items()}

    def _lone_tag(self, tag: Token) -> None:
        words = tag.named.get("content") or tag.named.get("text") or tag.named.get("message")
        if shown := components.lone_tag(tag):
            self._write(shown)
        elif words:
            is_quoted = not re.search(r"(?:content|text|message)\s*+=\s*+\w", tag.arguments)
            value = self.variables.filled(words) if is_quoted else self.variables.value(words)
            self._insert(tag, value or "")
        else:
            if tag.name.startswith("include"):
                self.dropped.add("included files")
            self._omit(tag)

    def _statement(self, tag: Token) -> bool:
        """Runs the tag if it is one of Liquid's own."""
        if tag.name == "raw":
            self._raw(tag)
        elif tag.name in ("assign", "set"):
            name, _, expression = tag.arguments.partition("=")
            if not self.hidden and (value := self.variables.value(expression)) is not None:
                self.variables.assign(name.strip(), value)
        elif tag.name == "capture":
            self.outputs.append([])
            self._push(_Block(tag, captured=self.outputs[-1]))
        elif tag.key[1] in ("if", "unless"):
            self.conditions.append(block := _Block(tag))
            self._push(block)
            holds = liquid_condition(tag.arguments, self.variables.value)
            self._branch(block, negated(holds) if tag.name == "unless" else holds)
        elif tag.name in ("else", "elsif", "elif") and self.conditions:
            holds = tag.name == "else" or liquid_condition(tag.arguments, self.variables.value)
            self._branch(self.conditions[-1], holds)
        else:
            return False
        return True

    def _raw(self, tag: Token) -> None:
        """Its tags are shown to the reader, as code is. Its HTML and comments work as elsewhere."""
        body, position, shown = tag.body or "", 0, []
        for start, end in prose_spans(body):
            prose = _TEMPLATE_TAGS.sub(lambda tags: as_inline_code(tags[0]), body[start:end])
            shown += [body[position:start], prose]
            position = end
        for token in Lexer("".join(shown)).tokens():
            if token.kind == "comment" or token.syntax == "html":
                self.read(replace(token, start=tag.start))
            else:
                self._write(token.source)

    def _branch(self, block: _Block, holds: bool | None) -> None:
        is_skipped = block.is_decided or not holds
        self.hidden += is_skipped - block.is_hidden
        block.is_hidden, block.is_decided = is_skipped, block.is_decided or holds is not False
        if is_skipped:
            self.dropped.add("conditional parts")

    def _push(self, block: _Block) -> None:
        self.blocks[block.tag.key].append(block)
        self.depth += block.tag.name.lower() not in components.NEED_NO_END
        self.hidden += block.is_hidden

    def _close(self, tag: Token) -> None:
        if not self.blocks[tag.key]:
            if self._is_literal(tag):
                self._literal(tag)
            return
        block = self.blocks[tag.key].pop()
        self.depth -= block.tag.name.lower() not in components.NEED_NO_END
        self.hidden -= block.is_hidden
        if self.conditions and self.conditions[-1] is block:
            self.conditions.pop()
        if block.captured is not None:
            self.variables.assign(block.tag.arguments.strip("\"' "), "".join(self.outputs.pop()))
        if block.end:
            self._write(_indent_of(tag) + block.end)


def expand(
    text: str, dialect: Dialect, front_matter: Mapping[str, Any], indented_code: Sequence[Span]
) -> DocContent:
    tokens = list(Lexer(text).tokens())
    closed = {token.key for token in tokens if token.kind == "close"}
    page = _Page(text, dialect, Variables(front_matter), closed, indented_code)
    for token in tokens:
        page.read(replace(token, kind="text") if _is_plain(token, dialect) else token)
    return DocContent("".join(page.outputs[0]), {}, (*sorted(page.dropped),), (*page.margins,))


def _is_plain(token: Token, dialect: Dialect) -> bool:
    """The HTML reader has its own use for comments, and HTML has no attribute lists."""
    is_markdown = token.kind in ("attributes", "condition", "keys") or token.syntax == "colons"
    return dialect == "html" and (is_markdown or token.source.startswith("<!--"))


def _indent_of(tag: Token) -> str:
    return tag.source[: len(tag.source) - len(tag.source.lstrip(" \t"))]


def _without_raw_marks(code: str) -> str:
    """Jekyll needs them around code that shows Liquid, and its readers never see them."""
    return _RAW_MARK.sub("", code) if len(_RAW_MARK.findall(code)) > 1 else code
