"""Finds the doc that a link points at."""

import posixpath
import re
from urllib.parse import unquote, urljoin, urlsplit

from deskhand.domain.documents import DocumentInfo

_EXTENSION = re.compile(r"\.(?:md|markdown|mdx|html?|pdf|docx|txt|csv)$", re.IGNORECASE)


def names_of(info: DocumentInfo) -> list[str]:
    return [f"id:{info.id}", *([_address("", info.url)] if info.url else [])]


def names_meant(source: DocumentInfo, link: str) -> list[str]:
    """One for each way of reading the link, the most literal way first."""
    path = unquote(re.split(r"[#?]", link, maxsplit=1)[0])
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(source.id), path))
    paths = [each.strip("/") for each in (beside, path)] if path else []
    return [
        _address(source.url or "", link),
        *(f"id:{form}" for each in paths for form in (each, _EXTENSION.sub("", each))),
    ]


def _address(base: str, link: str) -> str:
    """The same for every spelling of one page's address."""
    try:
        parts = urlsplit(urljoin(base, link))
    except ValueError:
        return f"url:{link}"
    host = parts.netloc.lower().removeprefix("www.")
    return f"url:{host}{unquote(parts.path).rstrip('/')}?{parts.query}"
