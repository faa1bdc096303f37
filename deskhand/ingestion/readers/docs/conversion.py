"""Picks the converter for a doc's format, importing its library only when it is needed."""

import re

from deskhand.domain.documents import MAX_DOCUMENT_LENGTH
from deskhand.ingestion.readers.formats.detection import detect_format
from deskhand.ingestion.readers.input_file import UNDECODABLE, InputFile, is_undecodable
from deskhand.text.markup.content import DocContent
from deskhand.text.markup.front_matter import split_front_matter
from deskhand.text.markup.html import html_page
from deskhand.text.markup.markdown_page import looks_like_markdown, markdown_page
from deskhand.text.markup.templates import expand

MAX_FILE_SIZE = 50_000_000

_HTML_START = re.compile(r"\s*+<(?:p|div|h[1-6]|[ou]l|table|section|article|span)[ >]", re.I)
_TEMPLATE = re.compile(r"\{%|\{\{")
_RST = re.compile(r"^\.\. (?:[\w-]++::|_[\w -]++:)|(?<!\S):[a-z]++:`\S|>`_", re.MULTILINE)


def convert_cell(text: str, title: str = "") -> DocContent:
    """Help centres export HTML in a cell; scripts put whole Markdown files there."""
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise ValueError(f"the text is over {MAX_DOCUMENT_LENGTH:,} characters long; split it")
    if _HTML_START.match(text) and not looks_like_markdown(text):
        return _html(text, title)
    return _rst(text, title) if _is_rst(text) else markdown_page(text, title)


def convert_file(source: InputFile) -> DocContent:
    with source.binary() as stream:
        if stream.seek(MAX_FILE_SIZE) == MAX_FILE_SIZE and stream.read(1):
            raise ValueError(f"is larger than {MAX_FILE_SIZE // 10**6} MB; split it")
    kind = detect_format(source)
    if kind == "pdf":
        from deskhand.ingestion.readers.docs.pdf import convert_pdf

        return convert_pdf(source)
    if kind == "docx":
        from deskhand.ingestion.readers.docs.docx import convert_docx

        return convert_docx(source)
    if source.suffix in (".pdf", ".docx") and kind != "html":
        raise ValueError(f"is not a {source.suffix} file; save it again, or rename it")
    text = _whole_text(source)
    is_markdown = source.suffix in (".md", ".markdown", ".mdx")
    if kind == "html" and not (is_markdown and looks_like_markdown(text)):
        return _html(text, "")
    if source.suffix == ".rst" or (not is_markdown and _is_rst(text)):
        return _rst(text, "")
    return markdown_page(text, is_markdown=is_markdown)


def _html(text: str, title: str) -> DocContent:
    metadata, body = split_front_matter(text)
    source = expand(body, "html", metadata, ()) if _TEMPLATE.search(body) else DocContent(body)
    page = html_page(source.text, str(metadata.get("title") or title))
    return DocContent(
        page.text,
        {**page.metadata, "front matter": metadata} if metadata else page.metadata,
        tuple(sorted({*source.dropped, *page.dropped})),
        (*source.margins, *page.margins),
    )


def _is_rst(text: str) -> bool:
    return "```" not in text and _RST.search(text) is not None


def _rst(text: str, title: str) -> DocContent:
    from deskhand.text.markup.rst import rst_page

    return rst_page(text, title)


def _whole_text(source: InputFile) -> str:
    with source.text() as stream:
        text = stream.read(MAX_DOCUMENT_LENGTH + 1).lstrip("\ufeff")
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise ValueError(f"is over {MAX_DOCUMENT_LENGTH:,} characters long; split it")
    if is_undecodable(text):
        raise ValueError(UNDECODABLE)
    return text
