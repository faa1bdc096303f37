"""Writes cleaned HTML as plain Markdown, with tabs and accordions under headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from bs4 import Tag
from bs4.element import NavigableString
from markdownify import MarkdownConverter

from deskhand.text.markup.tags import TAG, as_inline_code, words_of

# A heading's level depends on the panels around it, so the converter only marks these lines.
_HEADING, _PANEL, _PANEL_END = "\x01", "\x02", "\x03"
_MARKS = re.compile(f"[{_HEADING}-{_PANEL_END}]")
_STRAY_MARK = re.compile(f"[{_HEADING}-{_PANEL_END}]\\d?")
_NESTED = {"li", "blockquote", "_inline", "a", "b", "strong", "em", "i", "pre", "code"}
_TAGS = re.compile(f"(?:{TAG.pattern})++")
_SPACES = re.compile(r"[ \t\r\n]{20,}+")
_STARTS_BLOCK = re.compile(r"[-*+>|] |\d++[.)] |```|[\x01-\x03]")
_LANGUAGE = re.compile(r"language-([\w+#-]+)")
_MAX_COLUMN_SPAN = 20
_MAX_REPEATED_HEADING = 300
_UNTITLED = "General"


class _Converter(MarkdownConverter):
    def process_text(self, el: NavigableString, parent_tags: set[str]) -> str:
        # markdownify takes quadratic time on a long run of spaces.
        if "pre" not in parent_tags and _SPACES.search(el):
            text = _SPACES.sub(lambda run: "\n" if "\n" in run[0] else " ", el)
        else:
            text = super().process_text(el, parent_tags)  # type: ignore[misc]
        text = _MARKS.sub("", text)
        if "_noformat" in parent_tags:
            return text
        # A tag that the page shows to its readers is code.
        return _TAGS.sub(lambda tags: as_inline_code(tags[0]), text) if "<" in text else text

    def process_tag(self, node: Tag, parent_tags: set[str]) -> str:
        text: str = super().process_tag(node, parent_tags)  # type: ignore[misc]
        is_panel = node.name == "x-panel" or node.has_attr("data-panel")
        if not is_panel and node.name not in ("x-note", "x-box", "details", "summary", "dd"):
            return text
        text = text.strip()
        label = _label(node) if is_panel or node.name == "x-note" else ""
        if label and text and is_panel and not parent_tags & _NESTED:
            level = min(_number(node.get("data-panel"), 0), 6)
            text = f"{_PANEL}{level}{label}\n\n{text}\n\n{_PANEL_END}"
        elif " " in label and not text:
            text = label
        elif label and text:
            # On a line of its own, a bold label would be taken for a heading.
            label = label.replace("**", "") + ("" if label.endswith((*".:!?",)) else ":")
            text = f"**{label}**" + ("\n\n" if _STARTS_BLOCK.match(text) else " ") + text
        return f" {text} " if "_inline" in parent_tags else f"\n\n{text}\n\n" if text else ""

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: set[str]) -> str:  # noqa: N802
        words = " ".join(text.split())
        if "_inline" in parent_tags or not words:
            return words
        level = min(max(n, 1), 6)
        mark = f"{'#' * level} " if parent_tags & _NESTED else f"{_HEADING}{level}"
        return f"\n\n{mark}{words}\n\n"

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A picture cannot be quoted. In a table, its description is often the cell's value."""
        is_cell = el.parent is not None and el.parent.name == "td" and len(el.parent.contents) == 1
        return _MARKS.sub("", str(el.get("alt") or "")) if is_cell else ""

    def convert_i(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """An icon font's tick is the value of a table's cell."""
        if not text.strip() and "td" in parent_tags and "check" in words_of(str(el.get("class"))):
            return "✓"
        return str(super().convert_i(el, text, parent_tags))  # type: ignore[misc]

    def convert_sup(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """A footnote's number must not become part of the figure before it."""
        return f"^{text}" if text[:1].isdigit() else text

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        target, words = _MARKS.sub("", str(el.get("href") or "")).strip(), " ".join(text.split())
        if not words or not target or "_noformat" in parent_tags or "a" in parent_tags:
            return text
        if target.lower().startswith(("javascript:", "data:")):
            return text
        for mark in " ()<>\n":
            target = target.replace(mark, f"%{ord(mark):02X}")
        before, after = (" " if end.isspace() else "" for end in (text[0], text[-1]))
        return f"{before}[{words}]({target}){after}"

    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        code = text.strip("\n")
        if not code.strip() or "_inline" in parent_tags:
            return as_inline_code(" ".join(code.split())) if code.strip() else ""
        language = _LANGUAGE.search(str((el.code or el).get("class")))
        fence = "`" * max(3, max(map(len, re.findall("`+", code)), default=0) + 1)
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n"

    def convert_dd(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """markdownify counts the items before each one, which is quadratic."""
        bullet = f"{el['data-number']}. " if el.has_attr("data-number") else "- "
        lines = text.strip().split("\n")
        indented = (" " * len(bullet) + line if line else "" for line in lines[1:])
        return "\n".join([bullet + lines[0], *indented, ""]) if lines[0] else ""

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        cell = " ".join(text.split()).replace("|", r"\|")
        return f" {cell} |" + " |" * (min(_number(el.get("colspan"), 1), _MAX_COLUMN_SPAN) - 1)

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        row = f"|{text.rstrip()}\n"
        if not el.has_attr("data-header"):
            return row
        return row + "|" + " --- |" * (row.count("|") - row.count(r"\|") - 1) + "\n"


@dataclass
class _Outline:
    """Gives each heading its level, and returns to the enclosing section after a panel."""

    section: tuple[int, str]
    enclosing: list[tuple[tuple[int, str], int | None, int]] = field(default_factory=list)
    floor: int = 1
    """The highest level that a heading may have in this panel."""
    shift: int | None = 0
    """How far the headings of this panel move down. The first of them settles it."""
    has_left_panel: bool = False
    last_panel: int = 0

    def lines(self, marked: str) -> Iterator[str]:
        for line in marked.split("\n"):
            bare = line.lstrip(" ")
            mark = bare[:1]
            if mark == _PANEL:
                level = max(int(bare[1]) or self.section[0] + 1, self.floor)
                self.enclosing.append((self.section, self.shift, self.floor))
                self.shift, self.floor = None, level + 1
                yield from self._subheading(level, bare[2:])
            elif mark == _PANEL_END and self.enclosing:
                self.last_panel = self.floor - 1
                self.section, self.shift, self.floor = self.enclosing.pop()
                self.has_left_panel = True
            elif mark == _HEADING:
                self.shift = self.floor - int(bare[1]) if self.shift is None else self.shift
                yield from self._subheading(max(int(bare[1]) + self.shift, self.floor), bare[2:])
            else:
                if self.has_left_panel and line.strip("- "):
                    yield self._heading(*self.section) + "\n"
                yield _STRAY_MARK.sub("", line)

    def _subheading(self, level: int, words: str) -> Iterator[str]:
        if self.has_left_panel and level > self.last_panel:
            yield self._heading(*self.section) + "\n"
        yield self._heading(level, words)

    def _heading(self, level: int, words: str) -> str:
        self.section, self.has_left_panel = (level, words[:_MAX_REPEATED_HEADING]), False
        return f"{'#' * min(level, 6)} {words}"


def to_markdown(content: Tag, title: str) -> str:
    """`title` heads the text that follows a panel, where no heading came before."""
    _number_items(content)
    for table in content.find_all("table"):
        if header := table.find("tr"):
            header["data-header"] = ""
    options: dict[str, Any] = {"escape_underscores": False, "escape_asterisks": False}
    try:
        marked = _Converter(**options).process_tag(content, set())
    except RecursionError as error:
        raise ValueError("its tags are nested too deeply; close them") from error
    outline = _Outline((1, " ".join(title.split())[:_MAX_REPEATED_HEADING] or _UNTITLED))
    return "\n".join(_tidy(outline.lines(marked.replace("\xa0", " ")))).strip()


def _tidy(lines: Iterator[str]) -> Iterator[str]:
    """One blank line at most, except in code."""
    fence, was_blank = "", False
    for line in lines:
        bare = line.strip("> ")
        if fence or line.strip() or not was_blank:
            yield line
        was_blank = not line.strip()
        if fence:
            fence = "" if bare == fence else fence
        elif bare.startswith("```") and "`" not in bare.lstrip("`"):
            fence = bare[: len(bare) - len(bare.lstrip("`"))]


def _number_items(content: Tag) -> None:
    for steps in content.find_all("ol"):
        number = _number(steps.get("start"), 1) - 1
        for item in steps.find_all("li", recursive=False):
            number = max(_number(item.get("value"), 0), number + 1)
            item["data-number"] = str(number)


def _number(value: object, default: int) -> int:
    return int(str(value)) if re.fullmatch(r"[0-9]{1,9}", str(value)) else default


def _label(node: Tag) -> str:
    return " ".join(_MARKS.sub("", str(node.get("data-label") or "")).split())
