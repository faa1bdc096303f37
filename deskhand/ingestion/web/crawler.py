"""Visits a site's pages by its sitemaps and links, and records what each URL answered."""

import mimetypes
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from urllib.parse import urljoin, urlsplit

import httpx2

from deskhand.domain.documents import SourceDocument
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.web.fetcher import (
    MAX_REDIRECTS,
    RELEASE,
    CrawlStoppedError,
    Fetcher,
    FetchError,
    Response,
)
from deskhand.ingestion.web.near_duplicates import sketch_of
from deskhand.ingestion.web.pages import doc_suffix, outline_of, read_page
from deskhand.ingestion.web.sitemaps import MAX_SITEMAP_BYTES, read_sitemap
from deskhand.ingestion.web.urls import folder_of, is_same_host, is_under
from deskhand.store.repositories.sites import SitePage

MAX_PAGE_BYTES = 20_000_000

_MAX_SITEMAPS = 200
_MAX_FAILURES_IN_A_ROW = 10
_REQUESTS_PER_PAGE = 3
"""Redirects and dead links are not pages, but there must be an end to them too."""
_MEDIA = ("image/", "audio/", "video/", "font/")


class State(Enum):
    READ = auto()
    """It was read now, or has not changed."""
    MOVED = auto()
    DIVERTED = auto()
    """It redirects for the time being."""
    GONE = auto()
    EXCLUDED = auto()
    """It is closed to robots, or is no kind of doc."""
    REFUSED = auto()
    """Unavailable, as is usual for some links of a healthy site, such as "Your account"."""
    FAILED = auto()


UNAVAILABLE = (State.FAILED, State.REFUSED)


@dataclass(frozen=True)
class Visit:
    state: State
    reason: str = ""
    page: SitePage | None = None
    """For a redirect, the page that it leads to."""
    document: SourceDocument | None = None
    """None if the page has not changed, or yields no doc."""


@dataclass
class Crawl:
    start: str
    folder: str | None
    visits: dict[str, Visit] = field(default_factory=dict)
    unlinked: set[str] = field(default_factory=set)
    """Known pages that were visited although nothing leads to them any more."""
    notes: list[Skipped] = field(default_factory=list)
    stopped: str | None = None
    """Why it ended early."""


class Crawler:
    """Makes one crawl. `known` are the pages of the last one, and `folder` is from the first."""

    def __init__(
        self,
        fetcher: Fetcher,
        start: str,
        folder: str | None,
        known: Mapping[str, SitePage],
        options: ReadOptions,
        max_pages: int,
        advance: Callable[[int], None],
    ) -> None:
        self._fetcher, self._known, self._options = fetcher, known, options
        self._max_pages, self._advance = max_pages, advance
        self._crawl = Crawl(start, folder)
        self._page_count = self._failures_in_a_row = 0

    def run(self) -> Crawl:
        try:
            self._follow_start()
            self._revisit_unlinked()
        except CrawlStoppedError as error:
            self._crawl.stopped = str(error)
        return self._crawl

    def _follow_start(self) -> None:
        crawl = self._crawl
        named_sitemaps = self._fetcher.read_robots(crawl.start)
        first = self._visit(crawl.start, maybe_sitemap=True)
        if not first.page:
            # A start page that was deleted is no reason to leave the others unchecked.
            if first.state is State.GONE and crawl.folder:
                return
            raise CrawlStoppedError(f"{crawl.start} {first.reason}")
        if first.page.is_sitemap:
            listed = self._listed([crawl.start])
            if not any(is_same_host(each, crawl.start) for each in listed):
                example = f", only others such as {listed[0]}" if listed else ""
                raise CrawlStoppedError(f"the sitemap lists no page on its own host{example}")
            crawl.folder = crawl.folder or _sitemap_folder(crawl.start, listed)
            self._visit_all(listed, follow_links=False)
        else:
            crawl.folder = crawl.folder or _page_folder(crawl.start, first.page)
            self._visit_all([crawl.start, *self._listed(named_sitemaps)], follow_links=True)

    def _listed(self, sitemaps: Iterable[str]) -> list[str]:
        queue, seen, listed = deque(sitemaps), set[str](), dict[str, None]()
        while queue:
            if (url := queue.popleft()) in seen or not is_same_host(url, self._crawl.start):
                continue
            seen.add(url)
            if len(seen) > _MAX_SITEMAPS:
                raise CrawlStoppedError(f"it has over {_MAX_SITEMAPS} sitemaps; name one of them")
            visit = self._visit(url, maybe_sitemap=True)
            if visit.page and visit.page.is_sitemap:
                listed |= dict.fromkeys(visit.page.links)
                queue += visit.page.sitemaps
            elif visit.state is not State.FAILED:
                # A sitemap's failure counts only if it used to work, and so may list live pages.
                state = State.FAILED if url in self._known else State.REFUSED
                self._crawl.visits[url] = Visit(state, visit.reason or "is not a sitemap")
        return list(listed)

    def _visit_all(self, urls: Iterable[str], *, follow_links: bool) -> None:
        queue = deque(dict.fromkeys(urls))
        seen = set(queue)
        while queue:
            if not self._is_wanted(url := queue.popleft()):
                continue
            if url not in self._crawl.visits:
                self._check_page_limit()
            visit = self._visit(url)
            # If a page is unavailable, follow the links that it had in the last crawl.
            page = visit.page or (self._known.get(url) if visit.state in UNAVAILABLE else None)
            if follow_links and page:
                queue += (each for each in page.links if each not in seen)
                seen.update(page.links)

    def _revisit_unlinked(self) -> None:
        """Their answers show whether they were withdrawn, or the whole site is unavailable."""
        crawl = self._crawl
        reached = set(crawl.visits)
        for url, page in self._known.items():
            if page.doc_id and url not in crawl.visits:
                self._visit(url)
        crawl.unlinked = crawl.visits.keys() - reached

    def _is_wanted(self, url: str) -> bool:
        kind = mimetypes.guess_type(urlsplit(url).path)[0] or ""
        return is_under(url, self._folder) and not kind.startswith(_MEDIA)

    @property
    def _folder(self) -> str:
        return self._crawl.folder or folder_of(self._crawl.start)

    def _check_page_limit(self) -> None:
        most_requests = _REQUESTS_PER_PAGE * self._max_pages + _MAX_SITEMAPS
        if self._page_count >= self._max_pages or len(self._crawl.visits) >= most_requests:
            raise CrawlStoppedError(
                f"the crawl reached its limit of {self._max_pages:,} pages, "
                "which is `max_pages` under [docs]"
            )

    def _visit(self, url: str, *, maybe_sitemap: bool = False, hops: int = 0) -> Visit:
        if url in self._crawl.visits:
            return self._crawl.visits[url]
        if self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
            raise CrawlStoppedError(f"{_MAX_FAILURES_IN_A_ROW} requests in a row failed")
        if not self._fetcher.allows(url):
            visit = Visit(State.EXCLUDED, "is closed to Deskhand by robots.txt")
        else:
            try:
                visit = self._fetch(url, maybe_sitemap, hops)
            except FetchError as error:
                visit = Visit(State.FAILED, str(error))
            failed = visit.state is State.FAILED
            self._failures_in_a_row = self._failures_in_a_row + 1 if failed else 0
        if visit.state is State.READ and visit.page and not visit.page.is_sitemap:
            self._page_count += 1
            self._advance(1)
        self._crawl.visits[url] = visit
        return visit

    def _fetch(self, url: str, maybe_sitemap: bool, hops: int) -> Visit:
        known = self._known.get(url)
        conditions = _conditions(known)
        response = self._fetcher.get(url, conditions, partial(_size_limit, url, maybe_sitemap))
        answer = f"answered with status {response.status}"
        if response.status == 304 and conditions:
            return Visit(State.READ, page=known)
        if response.is_redirect:
            state = State.MOVED if response.status in (301, 308) else State.DIVERTED
            return self._follow(state, response.redirect_target(), maybe_sitemap, hops)
        if response.status in (404, 410):
            return Visit(State.GONE, answer)
        if response.status in (401, 403):
            return Visit(State.REFUSED, f"{answer}, so it may need a sign-in")
        if response.status != 200:
            is_final = 400 <= response.status < 500 and response.status != 408
            return Visit(State.REFUSED if is_final else State.FAILED, answer)
        if response.is_cut:
            reason = f"is larger than {len(response.body) // 10**6} MB"
            self._crawl.notes.append(Skipped(url, reason))
            return Visit(State.REFUSED, reason)
        return self._read(response, maybe_sitemap, hops)

    def _follow(self, state: State, target: str, maybe_sitemap: bool, hops: int) -> Visit:
        if not is_same_host(target, self._crawl.start):
            return Visit(State.REFUSED, f"redirects to another host, at {target}")
        is_sitemap = maybe_sitemap and urlsplit(target).path.endswith((".xml", ".gz"))
        if not (is_sitemap or is_under(target, self._folder)):
            return Visit(State.REFUSED, f"redirects out of {self._folder}, to {target}")
        if hops >= MAX_REDIRECTS:
            return Visit(State.REFUSED, "redirects too many times")
        end = self._visit(target, maybe_sitemap=maybe_sitemap, hops=hops + 1)
        if not end.page:
            is_lost = state is State.DIVERTED and end.state is not State.FAILED
            return Visit(State.REFUSED if is_lost else end.state, end.reason)
        return Visit(state, f"redirects to {target}", end.page)

    def _read(self, response: Response, maybe_sitemap: bool, hops: int) -> Visit:
        url, headers = response.url, response.headers
        page = SitePage(
            url=url,
            etag=headers.get("etag"),
            last_modified=headers.get("last-modified"),
            read_with=RELEASE,
        )
        if maybe_sitemap and (sitemap := read_sitemap(response.body, url)):
            lists = {"is_sitemap": True, "links": sitemap.pages, "sitemaps": sitemap.sitemaps}
            return Visit(State.READ, page=page.model_copy(update=lists))
        if maybe_sitemap and url in self._known and self._known[url].is_sitemap:
            return Visit(State.FAILED, "is no longer a sitemap")
        if not (suffix := doc_suffix(url, headers)):
            return Visit(State.EXCLUDED, "is not a sitemap, nor HTML, Markdown, PDF or DOCX")
        outline = outline_of(response, suffix)
        if outline.is_sign_in:
            return Visit(State.REFUSED, "asks for a password")
        if outline.forwards_to and outline.forwards_to != url:
            return self._follow(State.MOVED, outline.forwards_to, maybe_sitemap, hops)
        links = tuple(each for each in outline.links if is_under(each, self._folder))
        page = page.model_copy(update={"links": links, "text_hash": outline.text_hash})
        if outline.is_noindex:
            self._crawl.notes.append(Skipped(url, "is marked noindex", harmless=True))
            return Visit(State.READ, page=page)
        document, notes = read_page(response, suffix, outline.base, self._options)
        self._crawl.notes += notes
        if document:
            about = {"doc_id": document.id, "access": document.access}
            page = page.model_copy(update=about | {"sketch": sketch_of(document.text)})
        # A fault is reported by each crawl until it is mended.
        is_faulty = not all(each.harmless for each in notes)
        return Visit(State.READ, "", page.without_validators() if is_faulty else page, document)


def _conditions(known: SitePage | None) -> dict[str, str]:
    if not known or known.read_with != RELEASE:
        return {}
    given = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
    return {name: value for name, value in given.items() if value}


def _size_limit(url: str, maybe_sitemap: bool, headers: httpx2.Headers) -> int:
    if doc_suffix(url, headers):
        return MAX_PAGE_BYTES
    return MAX_SITEMAP_BYTES if maybe_sitemap else 0


def _page_folder(start: str, page: SitePage) -> str:
    """/help is a folder itself if it leads to anything under /help/, and otherwise a page of /."""
    own = start.partition("?")[0].removesuffix("/") + "/"
    inside = (each for each in (page.url, *page.links) if is_under(each, own))
    is_folder = any(urlsplit(each).path != urlsplit(start).path for each in inside)
    return own if is_folder else folder_of(start)


def _sitemap_folder(start: str, listed: list[str]) -> str:
    """Some sites keep their sitemaps in a folder of their own, which holds no pages."""
    own = folder_of(start)
    return own if any(is_under(each, own) for each in listed) else urljoin(start, "/")
