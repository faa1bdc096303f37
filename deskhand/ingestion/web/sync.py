"""Keeps the docs of a site as the site has them, for the command line and for the workers."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial

from deskhand.context.search.indexing import version_of
from deskhand.domain.audience import INTERNAL, PUBLIC, Audience
from deskhand.domain.documents import SourceDocument
from deskhand.domain.models import Advance
from deskhand.domain.util.batching import batched
from deskhand.handlers.intake.skipped_rows import Skipped, without_options
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.service import IndexingResult, Ingestor
from deskhand.ingestion.web.crawler import Crawler
from deskhand.ingestion.web.fetcher import Fetcher
from deskhand.ingestion.web.outcome import Outcome, outcome_of
from deskhand.ingestion.web.urls import is_under
from deskhand.store.repositories.sites import Lease, SitePage, SiteStore

_DOCS_PER_COMMIT = 10
"""Few, since the lease is renewed only between commits."""

log = logging.getLogger(__name__)


@dataclass
class SiteUpdate:
    """What a crawl found, to be indexed."""

    lease: Lease
    folder: str | None = None
    pages: dict[str, SitePage] = field(default_factory=dict)
    documents: list[SourceDocument] = field(default_factory=list)
    """Unchanged ones too, since their audience may change."""
    notes: list[Skipped] = field(default_factory=list)

    @property
    def problem(self) -> str | None:
        faults = [each for each in self.notes if not each.harmless]
        more = f" (and {len(faults) - 1:,} more)" if len(faults) > 1 else ""
        return f"{faults[-1].place}: {without_options(faults[-1].reason)}{more}" if faults else None


class SiteSync:
    def __init__(self, sites: SiteStore, ingestor: Ingestor) -> None:
        self.sites, self._ingestor = sites, ingestor
        self._documents, self._settings = ingestor.document_store, ingestor.settings

    def refresh_next(self) -> bool:
        """Refreshes one site that is due, and returns whether there was one."""
        interval = self._settings.docs.refresh
        if not (interval and (lease := self.sites.lease_due(interval))):
            return False
        result = IndexingResult()
        with self.updating(lease) as update:
            self.crawl(update, prune=True, take_over=False)
            documents = self.with_audience(update, None)
            if unstated := sum(each.lacks_audience for each in documents):
                reason = f"nobody has said who may read {unstated:,} of its pages"
                update.notes.append(Skipped(lease.url, reason))
            self.index(update, documents, result)
        if update.problem:
            log.warning("The site %s was not refreshed in full. %s.", lease.url, update.problem)
        if any(counts := [result.counts[each] for each in ("added", "updated", "removed")]):
            log.info("Refreshed %s: %d added, %d updated, %d removed.", lease.url, *counts)
            result.log_notices(lease.tenant, lease.url)
        return True

    def lease(self, tenant: str, url: str, on_wait: Callable[[], None]) -> Lease:
        """A command takes over from a crawl, but waits while another process writes the docs."""
        if not (lease := self.sites.lease(tenant, url)):
            on_wait()
        while not lease:
            time.sleep(1)
            lease = self.sites.lease(tenant, url)
        return lease

    @contextmanager
    def updating(self, lease: Lease) -> Iterator[SiteUpdate]:
        update, problem = SiteUpdate(lease), None
        try:
            yield update
        except BaseException as error:
            problem = f"the crawl was cut short by {type(error).__name__}"
            raise
        finally:
            self.sites.release(lease, problem or update.problem)

    def crawl(
        self, update: SiteUpdate, *, prune: bool, take_over: bool, advance: Advance = lambda _: None
    ) -> None:
        """Without `take_over`, a page whose doc came from elsewhere is left to that origin."""
        lease, limits = update.lease, self._settings.docs
        known = self._known_pages(lease)
        options = ReadOptions(tenant=lease.tenant, day_first=self._settings.day_first)
        with closing(Fetcher(limits.crawl_time, partial(self.sites.renew, lease))) as fetcher:
            crawl = Crawler(
                fetcher, lease.url, lease.folder, known, options, limits.max_pages, advance
            ).run()
        outcome = outcome_of(crawl, known, prune=prune)
        if not take_over:
            self._leave_others_docs(lease, outcome)
        update.folder, update.pages, update.notes = crawl.folder, outcome.pages, outcome.notes
        update.documents = [*outcome.documents.values(), *self._kept_documents(lease, outcome)]

    def with_audience(self, update: SiteUpdate, given: Audience | None) -> list[SourceDocument]:
        """A doc that states none gets `given`, or the one last given, or the workspace's."""
        lease = update.lease
        audiences = self._documents.origin_audiences(lease.tenant)
        default = given or audiences.get(lease.url) or self._ingestor.default_audience
        restricted = self._restricted_elsewhere(update, default, audiences)
        documents = []
        for each in update.documents:
            url = each.url or ""
            if other := restricted.get(each.id):
                reason = f"is left to {other}, which was added for fewer readers"
                update.notes.append(Skipped(url, reason, harmless=True))
                update.pages[url] = update.pages[url].without_doc()
            else:
                documents.append(each.with_default(default))
        return documents

    def index(
        self,
        update: SiteUpdate,
        documents: list[SourceDocument],
        result: IndexingResult,
        given: Audience | None = None,
        advance: Advance = lambda _: None,
    ) -> None:
        """Leaves out the docs that have no audience, and remembers the one that is `given`."""
        lease, tenant = update.lease, update.lease.tenant
        accepted = [each for each in documents if not each.lacks_audience]
        self.sites.renew(lease, is_indexing=True)
        if not (update.folder and (accepted or lease.folder)):
            return
        self.sites.set_folder(lease, update.folder)
        if given:
            self._documents.set_origin_audience(tenant, lease.url, given)
        if gone := self._own_versions(lease).keys() - {e.doc_id for e in update.pages.values()}:
            result.counts["removed"] += len(self._documents.remove(tenant, gone))
        for batch in batched(accepted, _DOCS_PER_COMMIT):
            # A site shows its present state, even when an edit has been taken back.
            self._ingestor.add_documents(tenant, lease.url, batch, result, replace_newer=True)
            self.sites.renew(lease, is_indexing=True)
            advance(len(batch))
        # The validators are saved last, or after a crash a page would pass for indexed.
        versions = {each.id: version_of(each) for each in accepted}
        pages = (
            each.model_copy(update={"doc_version": versions.get(each.doc_id or "")})
            for each in update.pages.values()
        )
        self.sites.replace_pages(lease, pages)

    def remove(self, lease: Lease, *, keep_docs: bool) -> int:
        """Stops refreshing the site. Returns how many docs went with it."""
        ids = () if keep_docs else self._own_versions(lease)
        removed = self._documents.remove(lease.tenant, ids) if ids else []
        self.sites.delete(lease)
        return len(removed)

    def _own_versions(self, lease: Lease) -> dict[str, str]:
        stored = self._documents.stored(lease.tenant)
        return {id: each.version for id, each in stored.items() if each.origin == lease.url}

    def _known_pages(self, lease: Lease) -> dict[str, SitePage]:
        """A page's record is trusted only while its doc is the version that was saved with it."""
        own, known = self._own_versions(lease), {}
        for page in self.sites.pages(lease):
            is_current = page.doc_id is None or own.get(page.doc_id, "") == page.doc_version
            known[page.url] = page if is_current else page.without_doc()
        unrecorded = own.keys() - {each.doc_id for each in known.values()}
        for each in self._documents.documents(lease.tenant, unrecorded):
            if each.url:
                page = known.get(each.url) or SitePage(url=each.url)
                known[each.url] = page.model_copy(update={"doc_id": each.id})
        return known

    def _kept_documents(self, lease: Lease, outcome: Outcome) -> Iterator[SourceDocument]:
        kept = {
            page.doc_id: page.access
            for url, page in outcome.pages.items()
            if page.doc_id and page.access and url not in outcome.documents
        }
        for each in self._documents.documents(lease.tenant, kept):
            yield SourceDocument(**dict(each), access=kept[each.id])

    def _leave_others_docs(self, lease: Lease, outcome: Outcome) -> None:
        """Otherwise two sites that overlap would take a doc from each other for ever."""
        stored = self._documents.stored(lease.tenant, [e.id for e in outcome.documents.values()])
        for url, each in list(outcome.documents.items()):
            if each.id in stored and stored[each.id].origin != lease.url:
                outcome.pages[url] = outcome.pages[url].without_doc()
                del outcome.documents[url]

    def _restricted_elsewhere(
        self, update: SiteUpdate, audience: Audience | None, audiences: Mapping[str, Audience]
    ) -> dict[str, str]:
        """By doc id, the site inside this one that was added for fewer readers, and must stay so.

        A site in a deeper folder has all of that folder. One in the same folder has its own docs.
        """
        tenant, folder, found = update.lease.tenant, update.folder, dict[str, str]()
        if not folder or audience == (INTERNAL,):
            return found
        stored = self._documents.stored(tenant, [each.id for each in update.documents])
        for site in self.sites.sites(tenant):
            is_open = audiences.get(site.url, audience) in (audience, (PUBLIC,))
            if is_open or site.url == update.lease.url or not is_under(site.folder or "", folder):
                continue
            found |= {id: site.url for id, each in stored.items() if each.origin == site.url}
            if site.folder and not is_under(folder, site.folder):
                inside = (
                    each for each in update.documents if is_under(each.url or "", site.folder)
                )
                found |= {each.id: site.url for each in inside}
        return found
