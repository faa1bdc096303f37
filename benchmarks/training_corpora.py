"""Turns unpacked Debian packages into the docs that answer_training/ asks about."""

import re
from collections.abc import Iterator
from pathlib import Path

from bs4 import BeautifulSoup, Comment, Tag
from markdownify import markdownify

MIN_WORDS = 30
MALLARD_TO_HTML = {
    "title": "h2",
    "steps": "ol",
    "list": "ul",
    "terms": "ul",
    "item": "li",
    "gui": "b",
    "cmd": "code",
    "file": "code",
    "screen": "pre",
    "link": "span",
}
NAVIGATION = "#banner, #title, .docnav, .toc, .navheader, .navfooter, img"


def _drop(body: Tag, selector: str) -> None:
    for tag in body.select(selector):
        tag.extract()


def _markdown(body: Tag) -> str:
    for string in body.find_all(string=True):
        if isinstance(string, Comment):
            string.extract()
        elif not string.find_parent("pre"):
            string.replace_with(re.sub(r"\s+", " ", string))
    text = markdownify(
        str(body),
        heading_style="ATX",
        bullets="-",
        strip=["a", "img"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"[ \t]+\n", "\n", text)).strip()


def gnome(unpacked: Path) -> Iterator[dict[str, str]]:
    for path in sorted(unpacked.glob("usr/share/help/C/gnome-help/*.page")):
        source = re.sub(rb"<!--.*?-->", b"", path.read_bytes(), flags=re.DOTALL)
        page = BeautifulSoup(source, "xml").select("page")[0]
        _drop(page, "info, comment, media, links, include")
        title = " ".join(page.select("title")[0].extract().get_text().split())
        for sequence in page.find_all(["keyseq", "guiseq"]):
            joiner = "+" if sequence.name == "keyseq" else " > "
            sequence.string = joiner.join(sequence.stripped_strings)
        for link in page.find_all("link"):
            link.string = str(link.get_text() or link.get("href") or link.get("xref", ""))
        for term in page.select("item > title, td title"):
            term.name = "p"
        for tag in page.find_all(list(MALLARD_TO_HTML)):
            tag.name = MALLARD_TO_HTML[tag.name]
        text = _markdown(page)
        if len(text.split()) >= MIN_WORDS:
            yield {"id": path.stem, "title": title, "text": text}


def libreoffice(unpacked: Path) -> Iterator[dict[str, str]]:
    """The guides to Writer and Calc."""
    root = unpacked / "usr/share/libreoffice/help/en-US/text"
    for app in ("writer", "calc"):
        for path in sorted(root.glob(f"s{app}/guide/*.html")):
            page = BeautifulSoup(path.read_bytes(), "lxml")
            body = page.select("#DisplayArea")[0]
            _drop(body, ".relatedtopics, .noteicon, meta, h1, span[id^=MAC]")
            text = _markdown(body).split("Related Topics")[0].rstrip("# \n")
            if path.stem != "main" and len(text.split()) >= MIN_WORDS:
                yield {
                    "id": f"{app}-{path.stem}",
                    "title": page.select("title")[0].get_text().strip(),
                    "text": text,
                }


def handbook(unpacked: Path) -> Iterator[dict[str, str]]:
    """Chapters 1 to 12 of the Debian Administrator's Handbook, and the Debian FAQ."""
    root = unpacked / "usr/share/doc"
    for name, pages in (
        ("hb", "debian-handbook/html/en-US/*.html"),
        ("faq", "debian/FAQ/*.en.html"),
    ):
        for page in sorted(root.glob(pages)):
            soup = BeautifulSoup(page.read_text(encoding="utf-8").partition("?>")[2], "lxml")
            heading = " ".join(soup.select("title")[0].get_text().split())
            numbered = re.match(r"(?:Chapter )?(\d+)[.\d]* (.+)", heading)
            if not numbered or (name == "hb" and int(numbered[1]) > 12):
                continue
            for tag in soup.select(NAVIGATION):
                tag.extract()
            soup.select("h1, h2")[0].extract()
            for tag in soup.select("h1, h2, h3, h4, h5"):
                tag.string = re.sub(r"^[\d.]+ ", "", " ".join(tag.get_text().split()))
                tag.name = f"h{max(2, int(tag.name[1]) - (name == 'hb'))}"
            text = markdownify(
                str(soup.body),
                heading_style="ATX",
                strip=["a"],
                wrap=True,
                wrap_width=None,
                escape_underscores=False,
                escape_asterisks=False,
            )
            yield {
                "id": f"{name}-{page.name.removeprefix('sect.').split('.')[0]}",
                "title": numbered[2],
                "text": re.sub(r"\n{3,}", "\n\n", text.replace("\xa0", " ")).strip(),
            }
