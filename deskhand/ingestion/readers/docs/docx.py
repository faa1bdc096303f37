"""A Word file as Markdown, by way of HTML."""

import io
import re
import zipfile
from dataclasses import replace

import mammoth

from deskhand.ingestion.readers.input_file import InputFile
from deskhand.text.markup.content import DocContent
from deskhand.text.markup.html import html_page

MAX_UNPACKED_SIZE = 200_000_000

_MARGIN_PART = re.compile(r"word/(?:header|footer)\d*\.xml")
_TEXT_OR_WATERMARK = re.compile(r'<w:t(?: [^<>]*+)?>([^<]*+)|string="([^"<]*+)"')
_HIDDEN = re.compile(rb'<w:vanish(?: w:val="(?:1|true|on)")? ?/>')
_TEXT = re.compile(rb"(<w:t(?: [^<>]*+)?>)[^<]*+")
_RUN_START = re.compile(rb"(?=<w:r[ >])")
_STYLES = "p[style-name='Title'] => h1:fresh"


def convert_docx(source: InputFile) -> DocContent:
    source.check_unpacked_size(MAX_UNPACKED_SIZE)
    with source.binary() as stream:
        try:
            archive = zipfile.ZipFile(stream)
            margins = _margins(archive)
            visible, hid_text = _without_hidden_text(archive)
            no_pictures = mammoth.images.img_element(lambda image: {})
            html = mammoth.convert_to_html(visible, style_map=_STYLES, convert_image=no_pictures)
        except Exception as error:
            # mammoth raises whatever its XML or zip reader raised.
            raise ValueError("the Word file is damaged; open it and save it again") from error
    dropped = ("hidden text",) if hid_text else ()
    return replace(html_page(html.value), margins=margins, dropped=dropped)


def _margins(archive: zipfile.ZipFile) -> tuple[str, ...]:
    """The paragraphs and watermarks of page headers and footers, which mammoth leaves out."""
    return tuple(
        "".join(text or watermark for text, watermark in _TEXT_OR_WATERMARK.findall(paragraph))
        for name in archive.namelist()
        if _MARGIN_PART.fullmatch(name)
        for paragraph in archive.read(name).decode(errors="replace").split("</w:p>")
    )


def _without_hidden_text(archive: zipfile.ZipFile) -> tuple[io.BytesIO, bool]:
    """mammoth would show the text that Word hides."""
    copy, changed = io.BytesIO(), False
    with zipfile.ZipFile(copy, "w") as visible:
        for name in dict.fromkeys(archive.namelist()):
            if name.endswith((".xml", ".rels")):
                content = archive.read(name)
                shown = b"".join(map(_emptied_if_hidden, _RUN_START.split(content)))
                changed = changed or shown != content
                visible.writestr(name, shown)
    return copy, changed


def _emptied_if_hidden(run: bytes) -> bytes:
    own_properties = run.partition(b"</w:r>")[0]
    return _TEXT.sub(rb"\1", run) if _HIDDEN.search(own_properties) else run
