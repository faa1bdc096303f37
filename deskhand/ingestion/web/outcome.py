"""Decides from a crawl which pages a site has now. In doubt, a page stays as it was."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from deskhand.domain.documents import SourceDocument
from deskhand.handlers.intake.skipped_rows import Skipped
from deskhand.ingestion.web.crawler import UNAVAILABLE, Crawl, State
from deskhand.ingestion.web.near_duplicates import are_near_duplicates, near_duplicates_among
from deskhand.store.repositories.sites import SitePage

_ONE_TEXT = "most of its pages now show nearly the same text, such as a sign-in or an error"


@dataclass
class Outcome:
    pages: dict[str, SitePage]
    """By URL. A doc that none of them names is to be removed."""
    documents: dict[str, SourceDocument] = field(default_factory=dict)
    """By URL, those that were read anew."""
    notes: list[Skipped] = field(default_factory=list)


def outcome_of(crawl: Crawl, known: Mapping[str, SitePage], *, prune: bool) -> Outcome:
    """Without `prune`, a page that is gone stays too."""
    if outage := _outage(crawl, known):
        advice = (
            "; its docs stay as they were. If the site has really moved or changed, remove it "
            f"with `deskhand docs remove {crawl.start}` and add it again"
        )
        return Outcome(
            dict(known), notes=[Skipped(crawl.start, outage + (advice if known else ""))]
        )
    is_closing = _is_mostly_unavailable(crawl, known)
    is_complete = not is_closing and _is_complete(crawl, known)
    outcome = Outcome({}, notes=[*crawl.notes, *_failures(crawl, known, is_complete)])
    for url, visit in crawl.visits.items():
        is_dropped = url in crawl.unlinked and is_complete
        if visit.state is State.READ and visit.page and not (is_dropped and prune):
            outcome.pages[url] = visit.page
            outcome.documents |= {url: visit.document} if visit.document else {}
        elif url in known:
            is_gone = is_dropped or visit.state in (State.GONE, State.EXCLUDED, State.MOVED)
            may_remove = not is_closing and (prune or visit.state is State.MOVED)
            if known[url].is_sitemap or not (is_gone and may_remove):
                outcome.pages[url] = known[url]
    outcome.pages |= {u: page for u, page in known.items() if u not in crawl.visits and page.doc_id}
    if crawl.stopped:
        reason = f"{crawl.stopped}; the pages that were not reached stay as they were"
        outcome.notes.append(Skipped(crawl.start, reason))
    _drop_duplicates(outcome, known)
    return outcome


def _outage(crawl: Crawl, known: Mapping[str, SitePage]) -> str | None:
    """Why nothing that the site answered can be believed."""
    pages = {url: v.page for url, v in crawl.visits.items() if v.page and not v.page.is_sitemap}
    docs = [url for url, page in known.items() if page.doc_id]
    if not pages:
        is_sole_page_gone = len(docs) == 1 and not crawl.stopped
        reasons = (f"{url} {v.reason}" for url, v in crawl.visits.items() if not v.page)
        if is_sole_page_gone and crawl.visits[docs[0]].state is State.GONE:
            return None
        return crawl.stopped or f"no page could be read: {next(reasons, 'none is listed')}"
    # A sign-in or maintenance page often comes with status 200, in place of every page.
    replaced = defaultdict[str, set[str]](set)
    earlier = {url: known[url].text_hash for url in pages if url in known}
    texts = set(earlier.values())
    for url, old in earlier.items():
        if pages[url].text_hash not in texts:
            replaced[pages[url].text_hash].add(old)
    if max(map(len, replaced.values()), default=0) > max(len(texts) / 2, 1):
        return _ONE_TEXT
    return _mass_loss(crawl, {url: known[url] for url in docs if url in crawl.visits}, known)


def _mass_loss(
    crawl: Crawl, docs: Mapping[str, SitePage], known: Mapping[str, SitePage]
) -> str | None:
    """`docs` are the known pages that have a doc and were visited."""
    unlinked = crawl.unlinked if _is_complete(crawl, known) else set()
    gone, failing, rewritten = set(), set(), {}
    for url, old in docs.items():
        visit = crawl.visits[url]
        if visit.state in UNAVAILABLE:
            failing.add(url)
        elif not (visit.page and visit.page.doc_id):
            gone.add(url)
        # Pages that were always alike, as those from one template are, have not been replaced.
        elif old.sketch and not are_near_duplicates(old.sketch, visit.page.sketch):
            rewritten[url] = visit.page.sketch
        elif url in unlinked and visit.state is State.READ:
            gone.add(url)
    alike = near_duplicates_among(rewritten)
    gone |= (rewritten.keys() & unlinked) - alike
    lost = len(gone) + len(alike)
    if not lost or lost + len(failing) <= max(len(docs) / 2, 1):
        return None
    return _ONE_TEXT if len(alike) > len(gone) else "most of its pages are gone at once"


def _is_mostly_unavailable(crawl: Crawl, known: Mapping[str, SitePage]) -> bool:
    """Counts the known pages apart from the start, which may stay open when the rest is closed."""
    states = [
        visit.state
        for url, visit in crawl.visits.items()
        if url in known and known[url].doc_id and url != crawl.start
    ]
    return 2 * sum(each in (*UNAVAILABLE, State.DIVERTED) for each in states) > len(states)


def _is_complete(crawl: Crawl, known: Mapping[str, SitePage]) -> bool:
    """Whether a page that it did not reach is really no longer listed or linked."""
    first = crawl.visits[crawl.start].page
    linked = {url: each for url, each in crawl.visits.items() if url not in crawl.unlinked}
    if crawl.stopped or not first:
        return False
    # A start page that has lost all of its links is more likely broken than the whole site.
    if len(crawl.unlinked) > 1 and all(each.page == first for each in linked.values()):
        return False
    return not any(
        visit.state is State.FAILED or (visit.state is State.REFUSED and url in known)
        for url, visit in linked.items()
    )


def _failures(crawl: Crawl, known: Mapping[str, SitePage], is_complete: bool) -> list[Skipped]:
    notes, reported = [], {each.place for each in crawl.notes}
    for url, visit in crawl.visits.items():
        if url in reported or (is_complete and url in crawl.unlinked):
            continue
        has_doc = url in known and known[url].doc_id
        if has_doc and visit.state in (*UNAVAILABLE, State.DIVERTED):
            notes.append(Skipped(url, f"{visit.reason}; its doc stays as it was"))
        elif visit.reason and visit.state in (*UNAVAILABLE, State.GONE):
            is_fault = visit.state is State.FAILED or url == crawl.start
            notes.append(Skipped(url, visit.reason, harmless=not is_fault))
    return notes


def _drop_duplicates(outcome: Outcome, known: Mapping[str, SitePage]) -> None:
    """Of the URLs that show one text, the one that has the doc keeps it, or else the shortest."""

    def preference(page: SitePage) -> tuple[bool, int, str]:
        return not (page.url in known and known[page.url].doc_id), len(page.url), page.url

    taken: set[str | None] = set()
    for page in sorted((e for e in outcome.pages.values() if e.doc_id), key=preference):
        names = {page.doc_id, page.text_hash or page.doc_id}
        if names & taken:
            outcome.pages[page.url] = page.without_doc()
            outcome.documents.pop(page.url, None)
        else:
            taken |= names
