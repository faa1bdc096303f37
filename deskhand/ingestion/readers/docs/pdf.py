"""A PDF's text as Markdown, with headings, steps and tables recovered from the layout."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError

from deskhand.ingestion.readers.input_file import InputFile
from deskhand.text.markup.content import DocContent

MAX_PAGES = 2_000

_MARGIN_SHARE = 0.1
_HEADING_SCALE = 1.12
_PARAGRAPH_GAP = 0.7
_MAX_STAMP_WORDS = 8
_ITEM = re.compile(r"(?:\d{1,2}[.)]|-) |\d{1,2} [A-Z][a-z]")
_BULLET = re.compile(r"^(?:[•◦▪●\uf0b7]|\(cid:127\)) ?")
_DIGITS = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(r"\W{0,2}(?:page )?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?\W{0,2}", re.I)
_UNMAPPED_GLYPH = re.compile(r"\(cid:\d+\)")

# It logs every oddity of a font, which a user can do nothing about.
logging.getLogger("pdfminer").setLevel(logging.ERROR)


@dataclass(frozen=True)
class _Line:
    text: str
    top: float
    bottom: float
    size: float = 0
    """Zero for a table, which is one line here."""
    in_margin: bool = False


def convert_pdf(source: InputFile) -> DocContent:
    pages, scanned, stamps = _read(source)
    if pages and len(scanned) == len(pages):
        raise ValueError("is scanned, or its text cannot be extracted; run OCR on it first")
    running = _running_lines(pages)
    kept = [[line for line in page if line not in running] for page in pages]
    lost = None
    if scanned:
        numbers = ", ".join(map(str, scanned[:20]))
        lost = f"pages with only a picture were left out ({numbers}); run OCR on the file"
    margins = {line.text for page in pages for line in page if line.in_margin}
    return DocContent(
        "".join(_markdown(kept)).strip(),
        dropped=("page headers and footers",) if running else (),
        margins=(*margins, *stamps),
        lost=lost,
    )


def _read(source: InputFile) -> tuple[list[list[_Line]], list[int], set[str]]:
    pages, scanned, stamps = [], [], set()
    with source.binary() as stream:
        try:
            with pdfplumber.open(stream) as pdf:  # type: ignore[arg-type]
                count = len(pdf.pages)
                for page in pdf.pages if count <= MAX_PAGES else ():
                    stamps.add("".join(char["text"] for char in page.chars if _is_tilted(char)))
                    lines = _lines(page.filter(lambda item: not _is_tilted(item)))
                    if _is_scan(page, lines):
                        scanned.append(page.page_number)
                    pages.append([] if page.page_number in scanned[-1:] else lines)
                    page.close()
        except Exception as error:
            # pdfminer raises nearly anything on a damaged file.
            if any(isinstance(cause, PDFEncryptionError) for cause in (error, *error.args)):
                raise ValueError("is encrypted; save a copy without a password") from error
            raise ValueError("the PDF is damaged; open it and save it again") from error
    if count > MAX_PAGES:
        raise ValueError(f"has more than {MAX_PAGES:,} pages; split it")
    return pages, scanned, stamps


def _is_tilted(item: dict[str, Any]) -> bool:
    """A watermark runs across the page at an angle."""
    across, up = item.get("matrix", (1, 0))[:2]
    return bool(min(abs(across), abs(up)) > 0.2 * max(abs(across), abs(up)))


def _is_scan(page: Any, lines: list[_Line]) -> bool:
    text = " ".join(line.text for line in lines)
    if len(_UNMAPPED_GLYPH.findall(text)) > len(text) / 20:
        return True
    pictured = sum(image["width"] * image["height"] for image in page.images)
    if not text:
        return bool(pictured)
    return len(text.split()) <= _MAX_STAMP_WORDS and pictured > page.width * page.height / 2


def _lines(page: Any) -> list[_Line]:
    lines = []
    for table in page.find_tables():
        rows = table.extract()
        if len(rows) > 1 and len(rows[0]) > 1:
            lines.append(_Line(_table(rows), table.bbox[1], table.bbox[3]))
            page = page.outside_bbox(table.bbox, strict=False)
    margin = page.height * _MARGIN_SHARE
    for line in page.extract_text_lines(x_tolerance_ratio=0.15, use_text_flow=True):
        size = _size_of_letters(line["chars"])
        in_margin = line["bottom"] < margin or line["top"] > page.height - margin
        text = _BULLET.sub("- ", _with_links(line, page.hyperlinks))
        found = _Line(text, line["top"], line["bottom"], size, in_margin)
        # Text keeps the order in which it was written, so columns stay apart.
        below = (i for i, other in enumerate(lines) if not other.size and other.top > found.top)
        lines.insert(len(lines) if in_margin else next(below, len(lines)), found)
    return lines


def _size_of_letters(chars: list[dict[str, Any]]) -> float:
    """Bullets and step numbers are often set larger than their text."""
    letters = [char for char in chars if char["text"].isalpha()] or chars
    return median_low(round(float(char["size"]), 1) for char in letters)


def _with_links(line: dict[str, Any], links: list[dict[str, Any]]) -> str:
    text: str = line["text"]
    middle = (line["top"] + line["bottom"]) / 2
    for link in links:
        if not link["top"] <= middle <= link["bottom"] or link["uri"] in text:
            continue
        inside = (c for c in line["chars"] if link["x0"] <= (c["x0"] + c["x1"]) / 2 <= link["x1"])
        label = " ?".join(re.escape(char["text"]) for char in inside if char["text"].strip())
        if label and (found := re.search(label, text)):
            text = f"{text[: found.start()]}[{found[0]}]({link['uri']}){text[found.end() :]}"
    return text


def _table(rows: list[list[str | None]]) -> str:
    cells = [[" ".join((cell or "").split()).replace("|", r"\|") for cell in row] for row in rows]
    cells.insert(1, ["---"] * len(cells[0]))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _running_lines(pages: list[list[_Line]]) -> set[_Line]:
    """Page numbers, and what stands in the margin of most pages."""
    in_margins = [[line for line in page if line.in_margin] for page in pages]
    pages_with = Counter(text for page in in_margins for text in set(map(_pattern, page)))
    return {
        line
        for page in in_margins
        for line in page
        if pages_with[_pattern(line)] > max(1, len(pages) / 2) or _PAGE_NUMBER.fullmatch(line.text)
    }


def _pattern(line: _Line) -> str:
    """Only a page number may differ; "Step 1" and "Step 2" are different headings."""
    return _DIGITS.sub("", line.text) if "page" in line.text.lower() else line.text


def _markdown(pages: list[list[_Line]]) -> Iterator[str]:
    sizes: Counter[float] = Counter()
    for page in pages:
        for line in page:
            sizes[line.size] += len(line.text) if line.size else 0
    body = max(sizes, key=lambda size: sizes[size], default=0)
    headings = sorted((size for size in sizes if size > body * _HEADING_SCALE), reverse=True)
    for page in pages:
        for previous, line in zip([None, *page], page, strict=False):
            if previous and _continues(previous, line):
                yield "\n" if _ITEM.match(line.text) else " "
            elif line.size in headings:
                yield f"\n\n{'#' * min(headings.index(line.size) + 1, 6)} "
            else:
                yield "\n\n"
            yield line.text


def _continues(previous: _Line, line: _Line) -> bool:
    gap = line.top - previous.bottom
    return line.size == previous.size and -line.size < gap < line.size * _PARAGRAPH_GAP
