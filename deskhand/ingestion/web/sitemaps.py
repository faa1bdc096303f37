"""Reads a sitemap or a sitemap index, in XML or as a list of URLs, gzipped or not."""

import gzip
import io
import re
import zlib
from typing import NamedTuple

from lxml import etree

from deskhand.ingestion.web.fetcher import FetchError
from deskhand.ingestion.web.urls import resolve

MAX_SITEMAP_BYTES = 52_428_800
MAX_SITEMAP_URLS = 50_000
"""Both limits are those of the sitemap protocol."""

_ROOT = re.compile(
    rb"(?:\s|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE[^>]*+>)*+<(?:\w+:)?(urlset|sitemapindex)\b", re.DOTALL
)
_URL_LINES = re.compile(rb"(?:https?://\S++\s*+)++")


class Sitemap(NamedTuple):
    pages: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()


def read_sitemap(body: bytes, url: str) -> Sitemap | None:
    """None if it is something else."""
    body = _unpacked(body).removeprefix(b"\xef\xbb\xbf").strip()
    if _URL_LINES.fullmatch(body):
        return Sitemap(_resolved(body.decode("utf-8", "replace").split(), url))
    if not (root := _ROOT.match(body[:10_000])):
        return None
    try:
        entries = etree.fromstring(body, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise FetchError(f"is a damaged sitemap ({error})") from None
    # An image's <loc> lies one level deeper.
    listed = _resolved([each.text for each in entries.findall("*/{*}loc") if each.text], url)
    return Sitemap(pages=listed) if root[1] == b"urlset" else Sitemap(sitemaps=listed)


def _resolved(links: list[str], base: str) -> tuple[str, ...]:
    if len(links) > MAX_SITEMAP_URLS:
        raise FetchError(f"lists more than {MAX_SITEMAP_URLS:,} URLs; split it")
    return tuple(url for each in links if (url := resolve(each, base)))


def _unpacked(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        return body
    try:
        unpacked = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_SITEMAP_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise FetchError("is damaged gzip data") from None
    if len(unpacked) > MAX_SITEMAP_BYTES:
        raise FetchError(f"unpacks to more than {MAX_SITEMAP_BYTES // 2**20} MiB; split it")
    return unpacked
