"""Finds the doc that a link points at."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote, urljoin, urlsplit

from deskhand.domain.documents import DocumentInfo

_EXTENSION = re.compile(r"\.(?:md|markdown|mdx|html?|pdf|docx|txt|csv)$", re.IGNORECASE)


class LinkTargets:
    def __init__(self, documents: Sequence[DocumentInfo]) -> None:
        self._positions: dict[str, list[int]] = defaultdict(list)
        for position, info in enumerate(documents):
            self._positions[f"id:{info.id}"].append(position)
            if info.url:
                self._positions[_address("", info.url)].append(position)

    def readings(self, source: DocumentInfo, link: str) -> list[list[int]]:
        """The docs that each way of reading the link leads to, the most literal way first."""
        path = unquote(re.split(r"[#?]", link, maxsplit=1)[0])
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source.id), path))
        names = [each.strip("/") for each in (beside, path)] if path else []
        keys = [
            _address(source.url or "", link),
            *(f"id:{form}" for name in names for form in (name, _EXTENSION.sub("", name))),
        ]
        return [self._positions[key] for key in keys if key in self._positions]


def _address(base: str, link: str) -> str:
    """The same for every spelling of one page's address."""
    try:
        parts = urlsplit(urljoin(base, link))
    except ValueError:
        return f"url:{link}"
    host = parts.netloc.lower().removeprefix("www.")
    return f"url:{host}{unquote(parts.path).rstrip('/')}?{parts.query}"
