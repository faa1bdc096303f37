"""Where each doc is published, and its links as addresses that work from anywhere."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, unquote, urljoin, urlsplit

from deskhand.domain.errors import InputError
from deskhand.text.markup.tags import prose_spans

_SOURCE_SUFFIX = re.compile(r"\.(?:md|mdx|markdown|rst)$", re.IGNORECASE)
_INDEX = re.compile(r"(?:^|(?<=/))(?:_?index(?:\.html?)?|readme)$", re.IGNORECASE)
_TARGET = re.compile(r"(?<=\]\()(?:[^\s()<>]|\([^\s()]{0,100}\)){1,2000}+(?=[ )])")
_ABSOLUTE = re.compile(r"[a-z][a-z0-9+.-]*+:", re.IGNORECASE)
_ENDING = re.compile(r"(?=[#?])")


@dataclass(frozen=True)
class Site:
    base_url: str
    """The address of the folder that the user named."""

    def __post_init__(self) -> None:
        if not is_web_address(self.base_url):
            raise InputError("the base URL is not a web address; write it as https://HOST/PATH")

    def url(self, path: str | None, stated: str | None, slug: str | None) -> str | None:
        """`path` is the doc's file under the folder. A row of a table has none."""
        if stated:
            return stated if _ABSOLUTE.match(stated) else self._from_root(stated)
        if slug:
            return self._from_root(posixpath.join(quote(posixpath.dirname(path or "")), slug))
        return self._under_base(quote(_page(path))) if path else None

    def link(self, target: str, path: str | None, url: str | None, urls: Mapping[str, str]) -> str:
        """`urls` has the address of each file that was read, by its path."""
        name, ending = [*_ENDING.split(target, maxsplit=1), ""][:2]
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(path or ""), unquote(name)))
        file = beside.lstrip("/")
        known = (urls.get(file + suffix) for suffix in ("", ".md", ".mdx", ".rst"))
        if name and (found := next(filter(None, known), None)):
            return found + ending
        if _SOURCE_SUFFIX.search(name):
            # Hugo names a page from the top of the site, and Jekyll from the folder above that.
            from_top = file.partition("/")[2] if name.startswith("/") else unquote(name)
            return (urls.get(from_top) or self._under_base(quote(_page(file)))) + ending
        if name.startswith("/") and _SOURCE_SUFFIX.search(path or ""):
            return self._from_root(target)
        return urljoin(url or self._under_base(""), target)

    def _from_root(self, path: str) -> str:
        """A site generator puts its base before a path, unless the writer did."""
        prefix = urlsplit(self.base_url).path.rstrip("/") + "/"
        return urljoin(self.base_url, path) if path.startswith(prefix) else self._under_base(path)

    def _under_base(self, path: str) -> str:
        return urljoin(self.base_url.rstrip("/") + "/", "./" + path.lstrip("/"))


def with_working_links(
    text: str, path: str | None, url: str | None, site: Site | None, urls: Mapping[str, str]
) -> str:
    def resolve(link: re.Match[str]) -> str:
        target = link[0]
        try:
            if _ABSOLUTE.match(target) or "{" in target:
                return target
            if target.startswith("//"):
                return f"https:{target}"
            if site:
                return site.link(target, path, url, urls)
            # The doc's own address tells where its site starts, but not where the site's files go.
            is_certain = target.startswith(("/", "#")) and not _SOURCE_SUFFIX.search(path or target)
            return urljoin(url, target) if url and is_web_address(url) and is_certain else target
        except ValueError:
            return target

    position, pieces = 0, []
    for start, end in prose_spans(text) if "](" in text else ():
        pieces += [text[position:start], _TARGET.sub(resolve, text[start:end])]
        position = end
    return "".join(pieces) + text[position:]


def is_web_address(url: str) -> bool:
    return re.match(r"https?://[^\s/?#\[\]]++(?:/\S*+)?\Z", url, re.IGNORECASE) is not None


def _page(path: str) -> str:
    if path.lower().endswith(".rst"):
        return f"{path[:-4]}.html"
    return _INDEX.sub("", _SOURCE_SUFFIX.sub("", path))
