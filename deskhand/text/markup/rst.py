"""reStructuredText, with Sphinx's roles and directives, as the readers of its site see it."""

import html
import io
import re
from typing import Any, ClassVar

from docutils import nodes
from docutils.core import publish_parts
from docutils.parsers.rst import Directive, directives
from docutils.writers.html5_polyglot import HTMLTranslator, Writer

from deskhand.text.markup.components import element
from deskhand.text.markup.conditions import sphinx_condition
from deskhand.text.markup.content import DocContent, is_label
from deskhand.text.markup.front_matter import split_front_matter
from deskhand.text.markup.html import html_fragment

MAX_RST_LENGTH = 300_000
MAX_MARKS_IN_A_PARAGRAPH = 1_000

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "embed_stylesheet": False,
    "stylesheet_path": [],
    "doctitle_xform": False,
    "docinfo_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "report_level": 1,
    "halt_level": 5,
    "traceback": True,
}
_ROLE = re.compile(r":([\w:.+-]+):`(.+)`", re.DOTALL)
_PANELS = ("tab", "group-tab", "tab-item", "dropdown", "collapse", "toggle")
_BOXES = ("tabs", "tab-set", "glossary", "hlist", "grid", "grid-item", "centered")
_NOTES = {
    "seealso": "See also",
    "versionadded": "New in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
    **dict.fromkeys(("card", "grid-item-card", "option", "envvar", "confval", "describe"), ""),
}


class _AnyOptions(dict[str, Any]):
    def __missing__(self, key: str) -> Any:
        return directives.unchanged

    def __bool__(self) -> bool:
        return True


class _SphinxBlock(Directive):
    has_content = True
    optional_arguments = 1
    final_argument_whitespace = True
    option_spec: ClassVar[dict[str, Any]] = _AnyOptions()

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        # docutils takes the lines right under a directive for more of its argument.
        label, _, rest = "".join(self.arguments).partition("\n")
        if name in ("code-block", "sourcecode", "code-tab"):
            code = "\n".join(self.content)
            block = nodes.literal_block(code, code)
            tab = {"data-label": label.partition(" ")[2] or label}
            return [_box("x-panel", tab, block) if name == "code-tab" else block]
        if name == "seealso":
            label, rest = "", f"{label}\n{rest}"
        attributes = {"class": self.options.get("class", "")}
        if name == "only":
            attributes = {} if sphinx_condition(label) else {"hidden": ""}
        elif name not in _BOXES:
            attributes["data-label"] = f"{_NOTES.get(name, '')} {label}"
        box = _box("x-panel" if name in _PANELS else "x-note", attributes)
        if rest.strip():
            box += nodes.paragraph("", "", *self.state.inline_text(rest, self.lineno)[0])
        self.state.nested_parse(self.content, self.content_offset, box)
        return [box]


def _box(name: str, attributes: dict[str, str], *children: nodes.Node) -> nodes.container:
    return nodes.container("", *children, element=name, html=element(name, attributes))


class _Translator(HTMLTranslator):
    def __init__(self, document: nodes.document) -> None:
        super().__init__(document)
        self.fields: dict[str, str] = {}
        self.margins: list[str] = []
        self.dropped: set[str] = set()

    def visit_container(self, node: nodes.container) -> None:
        self.body.append(node.get("html") or element("x-box", {"class": " ".join(node["classes"])}))

    def depart_container(self, node: nodes.container) -> None:
        self.body.append(f"</{node.get('element', 'x-box')}>")

    def visit_admonition(self, node: nodes.Element) -> None:
        title = node.pop(0).astext() if node.children and isinstance(node[0], nodes.title) else ""
        attributes = {"data-label": title, "class": " ".join(node["classes"])}
        self.body.append(element("x-note", attributes))

    def depart_admonition(self, node: nodes.Element | None = None) -> None:
        self.body.append("</x-note>")

    def visit_literal(self, node: nodes.literal) -> None:
        self.body.append(f"<code>{html.escape(node.astext())}</code>")
        raise nodes.SkipNode

    def visit_image(self, node: nodes.Element) -> None:
        """The HTML writer would open the file, to measure or embed it."""
        raise nodes.SkipNode

    visit_figure = visit_image

    def visit_comment(self, node: nodes.Element, *_: Any) -> None:
        self.dropped.add("comments")
        if is_label(node.astext()) or not self.body:
            self.margins.append(node.astext())
        raise nodes.SkipNode

    def visit_meta(self, node: nodes.Element) -> None:
        self.fields[node.get("name", "")] = node.get("content", "")
        raise nodes.SkipNode

    def visit_field(self, node: nodes.field) -> None:
        name, value = node[0].astext(), node[1].astext()
        self.margins.append(f"{name}: {value}")
        if isinstance(node.parent.parent, nodes.document):
            self.fields[name] = value
            raise nodes.SkipNode
        super().visit_field(node)

    def visit_system_message(self, node: nodes.system_message) -> None:
        if node.next_node(nodes.literal_block) and node["level"] > 1:
            self.dropped.add("directives that could not be read")
        raise nodes.SkipNode

    def visit_section(self, node: nodes.section) -> None:
        if "system-messages" in node["classes"]:
            raise nodes.SkipNode
        super().visit_section(node)

    def visit_problematic(self, node: nodes.problematic) -> None:
        """docutils knows neither Sphinx's roles nor what a site's configuration defines."""
        written = node.astext()
        if role := _ROLE.fullmatch(written):
            self.body.append(_role(role[1].rpartition(":")[2], " ".join(role[2].split())))
        elif len(written) > 2 and written.startswith("|"):
            self.body.append(html.escape("{{" + written.strip("|_") + "}}"))
        else:
            self.body.append(html.escape(written.removesuffix("_").strip("`")))
        raise nodes.SkipNode


def _role(name: str, text: str) -> str:
    label, bracket, target = text.removesuffix(">").rpartition(" <")
    if not bracket or not text.endswith(">"):
        label, target = text.lstrip("~!"), text
    if name in ("doc", "ref"):
        words = label if bracket else re.sub("[-_]", " ", label.rpartition("/")[2])
        address = f"{target}.rst" if name == "doc" else f"ref:{target}"
        return f"{element('a', {'href': address})}{html.escape(words)}</a>"
    if name in ("guilabel", "menuselection"):
        label = re.sub(r"&(?=\w)", "", label).replace("-->", ">")
    if name in ("file", "samp", "command", "kbd", "envvar", "option"):
        return f"<code>{html.escape(label)}</code>"
    return "" if "raw" in name or "icon" in name else html.escape(label)


def rst_page(text: str, title: str = "") -> DocContent:
    metadata, body = split_front_matter(text)
    _check_size(body)
    for name in (*_PANELS, *_BOXES, *_NOTES, "only", "code-block", "sourcecode", "code-tab"):
        directives.register_directive(name, _SphinxBlock)
    writer = Writer()
    writer.translator_class = _Translator
    try:
        settings = _SETTINGS | {"warning_stream": io.StringIO()}
        parts = publish_parts(body, writer=writer, settings_overrides=settings)
    except Exception as error:
        # docutils raises whatever went wrong inside it, such as a RecursionError.
        raise ValueError("its reStructuredText cannot be read; check it with Sphinx") from error
    found: _Translator = writer.visitor  # type: ignore[assignment]
    page = html_fragment(parts["body"], str(metadata.get("title") or title))
    dropped = tuple(sorted({*page.dropped, *found.dropped}))
    return DocContent(page.text, found.fields | metadata, dropped, (*found.margins, *page.margins))


def _check_size(text: str) -> None:
    """docutils takes quadratic time on these."""
    if len(text) > MAX_RST_LENGTH:
        raise ValueError(f"is over {MAX_RST_LENGTH:,} characters of reStructuredText; split it")
    if max(map(len, text.split("\n"))) > 10_000:
        raise ValueError("has a line of over 10,000 characters; wrap it")
    for paragraph in re.split(r"\n[ \t]*+\n", text):
        if sum(map(paragraph.count, "*`_")) > MAX_MARKS_IN_A_PARAGRAPH:
            raise ValueError(
                f"has over {MAX_MARKS_IN_A_PARAGRAPH:,} of * ` and _ in one paragraph; split it"
            )
