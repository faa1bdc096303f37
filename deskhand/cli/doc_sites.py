"""Indexes and removes sites, for `docs add`, `docs sync` and `docs remove`."""

from deskhand.app.bootstrap import App
from deskhand.cli.doc_audiences import ask_audience, can_ask, lacking_audience
from deskhand.cli.output import Problems, counted, note, progress_bars
from deskhand.domain.audience import Audience
from deskhand.domain.documents import SourceDocument
from deskhand.domain.errors import InputError
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.service import IndexingResult
from deskhand.ingestion.web.sync import SiteSync
from deskhand.ingestion.web.urls import doc_id
from deskhand.store.repositories.sites import Lease, SiteStore


def add_site(
    app: App,
    tenant: str,
    url: str,
    audience: Audience | None,
    prune: bool,
    result: IndexingResult,
    problems: Problems,
) -> list[SourceDocument]:
    """Returns the site's docs."""
    sync = _site_sync(app)
    url = _stored_url(sync, tenant, url) or url
    with sync.updating(_lease(sync, tenant, url)) as update:
        with progress_bars() as bars:
            sync.crawl(update, prune=prune, take_over=True, advance=bars(f"Reading {url}", None))
        documents = sync.with_audience(update, audience)
        if (unstated := [each.id for each in documents if each.lacks_audience]) and can_ask():
            audience = ask_audience(url, unstated)
            documents = sync.with_audience(update, audience)
        elif unstated:
            update.notes.append(lacking_audience(url, unstated))
        if not (documents or update.problem or update.lease.folder):
            reason = "no page there has a text to index. Deskhand does not run JavaScript"
            update.notes.append(Skipped(url, reason))
        for each in update.notes:
            problems.report(each)
        accepted = [each for each in documents if not each.lacks_audience]
        with progress_bars() as bars:
            advance = bars(f"Indexing {counted(len(accepted), 'doc')}", len(accepted))
            sync.index(update, accepted, result, audience, advance)
    if accepted and not update.lease.folder and app.workspace.settings.docs.refresh:
        note(f"Running workers will refresh it. To stop that, run `deskhand docs remove {url}`.")
    return accepted


def remove_site(app: App, tenant: str, url: str, *, keep_docs: bool) -> int:
    """Returns how many docs were removed."""
    sync = _site_sync(app)
    if not (stored := _stored_url(sync, tenant, url)):
        raise InputError(
            f"There is no site {url}. `deskhand docs sites` shows the sites, "
            "and `deskhand docs list` the ids of their pages."
        )
    return sync.remove(_lease(sync, tenant, stored), keep_docs=keep_docs)


def _site_sync(app: App) -> SiteSync:
    return SiteSync(SiteStore(app.database, app.clock), app.ingestor)


def _stored_url(sync: SiteSync, tenant: str, url: str) -> str | None:
    """A closing slash more or less does not make another site, but https does."""
    sites = (each.url for each in sync.sites.sites(tenant))
    name = url.partition(":")[0], doc_id(url)
    return next((each for each in sites if (each.partition(":")[0], doc_id(each)) == name), None)


def _lease(sync: SiteSync, tenant: str, url: str) -> Lease:
    return sync.lease(tenant, url, lambda: note(f"Waiting for another process to index {url}…"))
