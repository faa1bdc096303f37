"""One spelling for each URL, the host and folder that a crawl keeps to, and a page's doc id."""

import re
from urllib.parse import unquote, urljoin, urlsplit

import httpx2

from deskhand.domain.base import digest, storable
from deskhand.domain.errors import InputError

_MAX_URL_LENGTH = 2_000
_MAX_ID_LENGTH = 300
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_INDEX_PAGE = re.compile(r"/(?:index\.html?)?$")


def is_url(given: str) -> bool:
    return _SCHEME.match(given) is not None


def parse_url(given: str) -> str:
    """For a URL that the user gave."""
    if "@" in given.partition("://")[2].partition("/")[0]:
        raise InputError("A URL may not hold a name or password, since it is stored and shown.")
    if not (url := resolve(given, "")):
        raise InputError(f"{given[:200]} is not a web address like https://help.example.com/.")
    return url


def resolve(link: str, base: str) -> str | None:
    """The absolute URL without its fragment or campaign tags, or None if it cannot be fetched."""
    try:
        url = httpx2.URL(urljoin(base, link.strip()))
        # The default port is dropped only once the scheme is in lower case.
        url = url.copy_with(scheme=url.scheme)
        if url.scheme not in ("http", "https") or not url.host or url.userinfo:
            return None
    except (httpx2.InvalidURL, ValueError):
        return None
    path, _, query = url.raw_path.decode().partition("?")
    query = "&".join(each for each in query.split("&") if each and not each.startswith("utm_"))
    # A server may decode an escaped "..", which would lead out of the folder.
    if ".." in re.split(r"[/\\]", unquote(path)) or not 0 <= (url.port or 0) < 2**16:
        return None
    # A secure page's links to its own host are never fetched in the clear.
    is_secure = base.startswith("https:") and url.netloc.decode() == urlsplit(base).netloc
    scheme = "https" if is_secure else url.scheme
    whole = f"{scheme}://{url.netloc.decode()}{path}{'?' if query else ''}{query}"
    return whole if len(whole) <= _MAX_URL_LENGTH else None


def is_same_host(url: str, other: str) -> bool:
    """The port counts, but a move from http to https does not."""
    return urlsplit(url).netloc == urlsplit(other).netloc


def is_under(url: str, folder: str) -> bool:
    """/help counts as under /help/."""
    path = unquote(urlsplit(url).path)
    return is_same_host(url, folder) and f"{path}/".startswith(unquote(urlsplit(folder).path))


def folder_of(url: str) -> str:
    return urljoin(url, ".")


def doc_id(url: str) -> str:
    """The same with http and https, and with or without a closing slash or index.html."""
    parts = urlsplit(url)
    path = unquote(_INDEX_PAGE.sub("", parts.path))
    id: str = storable(f"{parts.netloc}{path}{'?' if parts.query else ''}{parts.query}")
    id = "%20".join(id.split())
    return id if len(id) <= _MAX_ID_LENGTH else f"{id[: _MAX_ID_LENGTH - 13]}-{digest(id)[:12]}"
