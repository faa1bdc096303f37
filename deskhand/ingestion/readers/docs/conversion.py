"""Picks the converter for a doc's format, importing its library only when it is needed."""

import re
from dataclasses import replace

from deskhand.domain.documents import MAX_DOCUMENT_LENGTH
from deskhand.ingestion.readers.formats.detection import detect_format
from deskhand.ingestion.readers.input_file import UNDECODABLE, InputFile, is_undecodable
from deskhand.text.markup.content import DocContent, markdown_page
from deskhand.text.markup.front_matter import split_front_matter

MAX_FILE_SIZE = 50_000_000

_HTML_START = re.compile(r"\s*+<(?:p|div|h[1-6]|[ou]l|table|section|article|span)[ >]", re.I)


def convert_cell(text: str) -> DocContent:
    """Help centres export HTML in a cell; scripts put whole Markdown files there."""
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise ValueError(f"the text is over {MAX_DOCUMENT_LENGTH:,} characters long; split it")
    if _HTML_START.match(text):
        from deskhand.text.markup.html import html_page

        return html_page(text)
    return markdown_page(text) if text.startswith(("---\n", "---\r\n")) else DocContent(text)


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
    if kind == "html":
        from deskhand.text.markup.html import html_page

        metadata, body = split_front_matter(text)
        page = html_page(body)
        return replace(page, metadata={**page.metadata, "front matter": metadata})
    return markdown_page(text)


def _whole_text(source: InputFile) -> str:
    with source.text() as stream:
        text = stream.read(MAX_DOCUMENT_LENGTH + 1).lstrip("\ufeff")
    if len(text) > MAX_DOCUMENT_LENGTH:
        raise ValueError(f"is over {MAX_DOCUMENT_LENGTH:,} characters long; split it")
    if is_undecodable(text):
        raise ValueError(UNDECODABLE)
    return text
