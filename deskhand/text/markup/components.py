"""The HTML that stands in for a site's component, be it JSX, a shortcode or a Liquid tag.

`<x-panel>` is a tab or a part that folds away, `<x-note>` a callout, and `<x-box>` any other block.
"""

import html
import re
from collections.abc import Mapping
from textwrap import dedent

from deskhand.text.markup.lexer import Token
from deskhand.text.markup.tags import ELEMENTS, is_for_staff, names, words_of

NEED_NO_END = names("br hr wbr p li tr td th dt dd")

_FLAGS = names("hidden open markdown controls allowfullscreen disabled checked")
_PANELS = names(
    "tab tabitem tabpanel tabpane details accordion accordionitem collapse collapsible expand "
    "expandable dropdown toggle spoiler disclosure"
)
_NOTES = names("note tip info warning caution danger important")
_CALLOUTS = names("hint callout alert admonition notice aside")
_LABELS = ("label", "title", "tabname", "header", "heading", "summary", "question", "name", "value")
_ANY_TAG = re.compile(r"</?([a-z][a-z0-9]*+)(?:\s[^<>]*+)?>")
_MARKDOWN_SYNTAX = re.compile(r"[^\w ]|_")


def is_markup(tag: Token, is_paired: bool, expects_components: bool) -> bool:
    """`FROM <table>`, `List<String>` and `a<b and c>d` are words, which must not be lost."""
    if tag.kind == "open" and is_restricted(tag) and (is_paired or tag.named):
        return True
    name, flags = tag.name.lower(), {each.lower() for each in tag.positional}
    if tag.is_element:
        is_plain_tag = not flags and (is_paired or name in NEED_NO_END)
        return is_plain_tag or bool(tag.named or tag.closes_itself or flags & _FLAGS)
    is_component = tag.name[0].isupper() or "-" in name
    is_expected = expects_components or name in _PANELS | _NOTES | _CALLOUTS | {"tabs"}
    return is_component and is_expected and (is_paired or tag.closes_itself)


def is_restricted(tag: Token) -> bool:
    if tag.syntax == "html":
        return is_for_staff(tag.name, tag.named)
    # `{% callout internal %}` names its kind first. A tab's first word is only its label.
    kind = "" if "tab" in tag.name else "".join(tag.positional[:1])
    kind = "" if " " in kind else kind.removesuffix(".html").removesuffix(".md")
    classes = (
        re.findall(r"\.([\w-]+)", tag.arguments) if tag.syntax == "colons" else kind.split("/")
    )
    return is_for_staff(tag.name, tag.named) or is_for_staff("", {"class": " ".join(classes)})


def element(name: str, attributes: Mapping[str, str]) -> str:
    """On one line, and with nothing in it that Markdown would read."""
    pairs = (f' {key}="{_escaped(" ".join(value.split()))}"' for key, value in attributes.items())
    return f"<{name}{''.join(pairs)}>"


def wrapper(tag: Token, is_block: bool) -> tuple[str, dict[str, str]]:
    """The element and attributes for a component that has content."""
    name, words = "".join(words_of(tag.name)), words_of(tag.name) or [""]
    label = next((tag.named[key] for key in _LABELS if tag.named.get(key)), "")
    title = tag.named.get("title", "")
    if tag.syntax == "colons" and not tag.named:
        label = title = tag.arguments.partition("{")[0].strip("[] ")
    if name in _PANELS or words[-1] in _PANELS:
        # Jekyll's tabs name their group first, and then their label.
        label = label or (tag.positional[-1 if name == "tab" else 0] if tag.positional else "")
        return "x-panel", {"data-label": label} if not label.startswith("{") else {}
    if name in _NOTES or name in _CALLOUTS or (tag.syntax == "colons" and title):
        return "x-note", {"data-label": title or (name.capitalize() if name in _NOTES else "")}
    target = tag.named.get("to") or tag.named.get("href")
    if title:
        return "x-note", {"data-label": f"[{title}]({target})" if target else title}
    if target:
        return "a", {"href": target}
    return "x-box" if is_block else "span", {}


def lone_tag(tag: Token) -> str:
    """What a component without content shows. Most are pictures and widgets, and show no words."""
    name, first = tag.name.lower(), tag.positional[0] if tag.positional else ""
    if tag.syntax != "html" and name in ("ref", "relref", "link", "post_url"):
        path = tag.named.get("path", first)
        return path if tag.syntax == "hugo" else f"/{path.lstrip('/')}"
    target = tag.named.get("href") or tag.named.get("url") or tag.named.get("page")
    if target and name in ("embed", "page-ref", "card", "linkcard", "button"):
        label = tag.named.get("title") or tag.named.get("text") or target
        return f"{element('a', {'href': target})}{_escaped(label)}</a>"
    if "check" in words_of(f"{tag.name} {tag.arguments}") and "icon" in name:
        return element("i", {"class": "check"}) + "</i>"
    return ""


def verbatim(tag: Token) -> str:
    """The code in `<pre>`, `{% highlight %}` and their like."""
    name, code = tag.name.lower(), tag.body or ""
    if name in ("script", "style", "svg"):
        return ""
    if tag.syntax == "html":
        if code.strip().startswith("{`") and code.strip().endswith("`}"):
            code = code.strip()[2:-2]
        elif name == "codeblock" and re.match(r"\s*+\{[A-Za-z_]", code):
            # A script works out this code when the site is built.
            return ""
        elif name != "codeblock":
            code = html.unescape(_ANY_TAG.sub(_unless_formatting, code))
    if name == "code" and "\n" not in code.strip():
        return f"<code>{_escaped(code)}</code>"
    code = dedent(code).strip("\n")
    return f"<pre>{_escaped(code)}</pre>"


def _unless_formatting(tag: re.Match[str]) -> str:
    return "\n" if tag[1] == "br" else "" if tag[1] in ELEMENTS - {"script"} else tag[0]


def _escaped(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda mark: f"&#{ord(mark[0])};", text)
