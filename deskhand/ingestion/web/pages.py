"""What a fetched page holds: its links, its instructions to robots, and its doc."""

import codecs
import hashlib
import re
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from email.message import Message
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urljoin, urlsplit

import httpx2
from bs4 import BeautifulSoup, Tag

from deskhand.domain.base import digest
from deskhand.domain.documents import SourceDocument
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.docs.addresses import Site, with_working_links
from deskhand.ingestion.readers.docs.audience import find_restricted_path
from deskhand.ingestion.readers.docs.reader import read_documents
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.web.fetcher import AGENT, Response
from deskhand.ingestion.web.urls import doc_id, resolve

_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "text/x-markdown": ".md",
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
}
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream", "binary/octet-stream")
_ROBOTS_AGENT = re.compile(r"\s*([\w-]+)\s*:")
_ROBOTS_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview")
_REFRESH = re.compile(r"\s*0\s*[;,]\s*url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_MAX_SIGN_IN_WORDS = 150


@dataclass(frozen=True)
class Outline:
    """What the crawler needs of a page, apart from its doc."""

    text_hash: str
    base: str
    """The URL that its links are relative to."""
    links: tuple[str, ...] = ()
    is_noindex: bool = False
    is_sign_in: bool = False
    forwards_to: str | None = None
    """A static site has no other way to redirect than <meta http-equiv="refresh">."""


class _ServedSite(Site):
    """No generator is left to rewrite these links, so they lead where a browser takes them."""

    def link(self, target: str, path: str | None, url: str | None, urls: Mapping[str, str]) -> str:
        return urljoin(self.base_url, target)


def doc_suffix(url: str, headers: httpx2.Headers) -> str | None:
    """The suffix that the readers know this kind of page by, or None if it is no doc."""
    kind = headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind not in _VAGUE_TYPES:
        return _SUFFIXES.get(kind)
    suffix = PurePosixPath(urlsplit(url).path).suffix.lower()
    return suffix if suffix in (*_SUFFIXES.values(), ".mdx", ".markdown") else None


def outline_of(response: Response, suffix: str) -> Outline:
    rules = _robots_rules(response.headers.get_list("x-robots-tag"))
    if suffix != ".html":
        text_hash = hashlib.sha256(response.body).hexdigest()
        return Outline(text_hash, response.url, is_noindex="noindex" in rules)
    with warnings.catch_warnings(action="ignore"):
        soup = BeautifulSoup(response.body, "lxml", from_encoding=_charset(response))
    metas = soup.select(f'meta[name="robots" i], meta[name="{AGENT}" i]')
    rules |= _robots_rules(str(each.get("content", "")) for each in metas)
    declared = soup.select_one("base[href]")
    base = (declared and resolve(str(declared["href"]), response.url)) or response.url
    anchors = [] if "nofollow" in rules else soup.select('a[href]:not([rel~="nofollow" i])')
    hrefs = dict.fromkeys(str(each["href"]).partition("#")[0] for each in anchors)
    refresh = soup.select_one('head > meta[http-equiv="refresh" i][content]')
    forward = refresh and _REFRESH.match(str(refresh["content"]))
    words = soup.get_text(" ").split()
    return Outline(
        digest(words),
        base,
        tuple(dict.fromkeys(url for each in hrefs if (url := resolve(each, base)))),
        "noindex" in rules,
        len(words) < _MAX_SIGN_IN_WORDS and _asks_for_password(soup),
        resolve(forward[1], base) if forward else None,
    )


def _robots_rules(values: Iterable[str]) -> set[str]:
    rules: set[str] = set()
    for value in map(str.lower, values):
        named = _ROBOTS_AGENT.match(value)
        if not named or named[1] in (AGENT.lower(), *_ROBOTS_RULES_WITH_VALUES):
            rules.update(re.split(r"[\s,]+", re.sub(r"max-[\w-]+\s*:\s*\S+|^\s*\w+:", "", value)))
    return rules | {"noindex", "nofollow"} if "none" in rules else rules


def _asks_for_password(soup: Tag) -> bool:
    """A sign-in box that every page has in its margin does not count."""
    margins = 'header, nav, aside, footer, dialog, [role="dialog"], [hidden], [aria-hidden="true"]'
    return any(not each.css.closest(margins) for each in soup.select('input[type="password" i]'))


def read_page(
    response: Response, suffix: str, base: str, options: ReadOptions
) -> tuple[SourceDocument | None, list[Skipped]]:
    """The page goes through the same readers as a file. Returns their notes too."""
    url = response.url
    path = PurePosixPath(unquote(urlsplit(url).path).replace("\0", ""))
    # The readers make a title of the file's name, if the page has none.
    stem = "index" if urlsplit(url).path.endswith("/") else path.stem[:50].lstrip(".") or "index"
    options = replace(options, encoding=_charset(response))
    with tempfile.TemporaryDirectory(prefix="deskhand-") as folder:
        file = Path(folder, stem + suffix)
        file.write_bytes(response.body)
        try:
            site, items = _ServedSite(base), list(read_documents(file, options))
        except InputError as error:
            return None, [Skipped(url, str(error).removeprefix(f"{file}: "))]
    notes = [replace(each, place=url) for each in items if isinstance(each, Skipped)]
    documents = [each for each in items if isinstance(each, SourceDocument)]
    if len(documents) != 1:
        return None, notes or [Skipped(url, "holds data, and not one article", harmless=True)]
    [document] = documents
    segments = Path("/site", *(each[:200] for each in path.parts[1:]))
    hint = find_restricted_path(segments, Path("/site")) or document.access.hint
    # The reader took the temporary file for the page that a bare #anchor points into.
    text = document.text.replace(f"]({document.url}#", f"]({url}#")
    changes = {
        "id": doc_id(url),
        "url": url,
        "text": with_working_links(text, None, url, site, {}),
        "access": replace(document.access, hint=hint),
    }
    # Every page of a site has menus around it, so a note about each would hide the others.
    return document.model_copy(update=changes), [each for each in notes if not each.harmless]


def _charset(response: Response) -> str | None:
    header = Message()
    header["content-type"] = response.headers.get("content-type", "")
    try:
        name = codecs.lookup(header.get_content_charset() or "").name
    except (LookupError, ValueError):
        return None
    # Browsers read these two as Windows-1252, and pages rely on that.
    return "cp1252" if name in ("iso8859-1", "ascii") else name
