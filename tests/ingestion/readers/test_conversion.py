"""HTML, PDF and Word files keep their structure and lose what surrounds it."""

import io
import zipfile

import pytest

from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.options import ReadOptions

TABLE = "| Plan | Days |\n| --- | --- |\n| Pro | 60 |"
ARTICLE = f"# Refunds\n\n[Ask us](https://example.com/)\n\n1. Open\n2. Press\n\n{TABLE}"
PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
OFFICE = "http://schemas.openxmlformats.org"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "page").write_bytes(content)
        return list(read_documents(tmp_path / "page", ReadOptions()))

    return read


def test_html_keeps_the_article_only(read):
    document, note = read(
        b"""<!doctype html><html lang=en><title>Refunds | Shop</title><script>track()</script>
        <header><nav><a href="/">Home</a></nav></header><div class="cookie-banner">Accept</div>
        <main><h1>Refunds</h1>
        <p><a class="reference internal" href="https://example.com/">Ask us</a>
        <ol><li>Open<li>Press</ol><div class="internal-note">Waive it</div><p hidden>Old</p>
        <table><tr><td>Plan<td>Days<tr><td>Pro<td>60</table></main><footer>Imprint</footer>"""
    )
    assert (document.title, document.text, document.language) == ("Refunds", ARTICLE, "en")
    assert document.with_default(("public",)).audience == ("public",)
    assert note.reason == "was read without its hidden text, navigation, parts marked as restricted"


def test_html_is_read_in_the_encoding_that_it_declares(read):
    html = '<html><meta charset="windows-1251"><p>Возврат</p></html>'
    assert read(html.encode("cp1251"))[0].text == "Возврат"


def shown(text, y, size=10, x=50):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def pdf(*pages, trailer=""):
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    link = "<</Subtype/Link/Rect[48 666 90 680]/A<</S/URI/URI(https://example.com/)>>>>"
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for content in pages:
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents {len(objects) + 2} 0 R"
            f"/Resources<</Font<</F {font}>>>>/Annots[{link}]>>"
        )
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    body, offsets = "%PDF-1.4\n", ""
    for number, content in enumerate(objects, start=1):
        offsets += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return (
        f"{body}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{offsets}trailer\n"
        f"<</Root 1 0 R/Size {len(objects) + 1}{trailer}>>\nstartxref\n{len(body)}\n%%EOF\n"
    ).encode()


def test_a_pdf_keeps_its_structure_and_loses_its_running_lines(read):
    grid = "".join(f"{x} {y} 100 20 re S " for x in (45, 145) for y in (575, 555))
    cells = [("Plan", 580, 50), ("Days", 580, 150), ("Pro", 560, 50), ("60", 560, 150)]
    first = shown("Refunds", 700, 18) + shown("Ask us", 670) + shown("1. Open", 640)
    first += shown("2. Press", 628) + grid + "".join(shown(t, y, x=x) for t, y, x in cells)
    second = shown("A sentence that", 700) + shown("wraps.", 688)
    document, note = read(pdf(first + shown("Shop page 1", 30), second + shown("Shop page 2", 30)))
    assert document.text == f"{ARTICLE}\n\nA sentence that wraps."
    assert note.harmless


@pytest.mark.parametrize(
    "stamp",
    [shown("Acme Confidential - 2025", 30), "BT /F 40 Tf .7 .7 -.7 .7 99 99 Tm (INTERNAL) Tj ET"],
)
def test_a_stamp_restricts_a_pdf(read, stamp):
    page = shown("Waive the fee.", 700) + stamp
    assert read(pdf(page, page))[0].audience == ("internal",)


def test_scanned_pages_are_named(read):
    with pytest.raises(InputError, match=r"scanned.*OCR"):
        read(pdf(PICTURE + " " + shown("Scanned with a phone", 30)))
    document, lost = read(pdf(shown("Typed.", 700), PICTURE))
    assert document.text == "Typed."
    assert "(2)" in lost.reason
    assert not lost.harmless


def test_an_encrypted_pdf_is_named(read):
    key = "00" * 32
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"
    with pytest.raises(InputError, match="encrypted"):
        read(pdf(shown("Text", 700), trailer=lock))


def paragraph(text, properties="", run_properties=""):
    run = f"<w:r><w:rPr>{run_properties}</w:rPr><w:t>{text}</w:t></w:r>"
    return f"<w:p><w:pPr>{properties}</w:pPr>{run}</w:p>"


def docx(body, header=""):
    def part(root, content):
        return f'<w:{root} xmlns:w="{OFFICE}/wordprocessingml/2006/main">{content}</w:{root}>'

    numbering = (
        '<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:numFmt w:val="decimal"/></w:lvl>'
        '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("word/document.xml", part("document", f"<w:body>{body}</w:body>"))
        archive.writestr("word/numbering.xml", part("numbering", numbering))
        archive.writestr("word/header1.xml", part("hdr", paragraph(header)))
    return saved.getvalue()


def test_a_word_file_keeps_its_structure_and_loses_hidden_text(read):
    step = '<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>'
    rows = "".join(
        f"<w:tr><w:tc>{paragraph(left)}</w:tc><w:tc>{paragraph(right)}</w:tc></w:tr>"
        for left, right in [("Plan", "Days"), ("Pro", "60")]
    )
    body = paragraph("Refunds", '<w:pStyle w:val="Heading1"/>') + paragraph("Open", step)
    body += paragraph("Press", step) + paragraph("Waive it", run_properties="<w:vanish/>")
    document, note = read(docx(f"{body}<w:tbl>{rows}</w:tbl>"))
    assert document.text == f"# Refunds\n\n1. Open\n2. Press\n\n{TABLE}"
    assert note.reason == "was read without its hidden text"


def test_a_page_header_restricts_a_word_file(read):
    document = read(docx(paragraph("Waive it."), "For internal use only"))[0]
    assert document.with_default(("public",)).audience == ("internal",)


@pytest.mark.parametrize("banner", ['<div role="banner">{}</div>', "<nav>{}</nav>"])
def test_an_html_banner_restricts_a_markdown_file(tmp_path, banner):
    path = tmp_path / "refunds.md"
    path.write_text(f"# Refunds\n\n{banner.format('Internal use only')}\n\nWaive it.")
    document = next(iter(read_documents(path, ReadOptions())))
    assert document.with_default(("public",)).audience == ("internal",)
