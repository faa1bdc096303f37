"""What a crawl asks for, and which pages it makes of the answers. No database is involved."""

import gzip
from contextlib import closing
from datetime import timedelta
from itertools import pairwise
from uuid import uuid4

import pytest

from deskhand.domain.errors import InputError
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.ingestion.web.crawler import MAX_PAGE_BYTES, Crawler
from deskhand.ingestion.web.fetcher import Fetcher
from deskhand.ingestion.web.outcome import outcome_of
from deskhand.ingestion.web.sitemaps import MAX_SITEMAP_BYTES
from deskhand.ingestion.web.urls import doc_id, parse_url, resolve
from tests.support.website import Website, article, redirect, sitemap, typed

ALL = {"", "returns", "labels", "shipping", "billing"}
SIGN_IN = '<html><body><h1>Sign in</h1><form><input type="password"></form></body></html>'


class Crawls:
    """Crawls again and again, each time knowing what the last one found."""

    def __init__(self, site, path="/help/"):
        self.site, self.start, self.folder, self.known = site, site.url + path, None, {}

    def __call__(self, max_pages=100, seconds=60):
        self.site.requests.clear()
        with closing(Fetcher(timedelta(seconds=seconds), lambda: None)) as fetcher:
            crawl = Crawler(
                fetcher,
                self.start,
                self.folder,
                self.known,
                ReadOptions(),
                max_pages,
                lambda _: None,
            ).run()
        self.outcome = outcome_of(crawl, self.known, prune=True)
        self.folder, self.known = crawl.folder, self.outcome.pages
        self.faults = " ".join(e.reason for e in self.outcome.notes if not e.harmless)
        ids = (each.doc_id for each in self.known.values() if each.doc_id)
        return {each.removeprefix(self.site.host).removeprefix("/help").strip("/") for each in ids}

    def document(self, path):
        return self.outcome.documents[self.site.url + path]


@pytest.fixture
def crawl(site):
    return Crawls(site)


def test_links_are_followed_and_each_page_is_fetched_once(site, crawl):
    assert crawl() == ALL
    assert sorted(site.paths()) == sorted([*site.pages, "/robots.txt"])
    returns = crawl.document("/help/returns")
    assert (returns.id, returns.url) == (f"{site.host}/help/returns", f"{site.url}/help/returns")
    assert returns.title == "Returns"


def test_the_crawl_keeps_to_its_host_and_folder(site, crawl):
    with closing(Website()) as other:
        links = ("/blog", "/helpers", "%2e%2e/blog", "away", "out", "loop", "mailto:a@example.com")
        site.pages |= {
            "/robots.txt": f"Sitemap: {other.url}/sitemap.xml",
            "/help/labels": article("Labels", f"{other.url}/help/x", "http://[", "a.png", *links),
            "/help/away": redirect(f"{other.url}/help/x"),
            "/help/out": redirect("/blog"),
            "/help/loop": redirect("/help/loop"),
        }

        assert crawl() == ALL
        assert other.requests == []
    assert set(site.paths()) == set(site.pages)
    assert not crawl.faults


@pytest.mark.parametrize("start", ["/help", "/help/returns"])
def test_the_folder_of_a_start_with_no_closing_slash(site, start):
    site.pages |= {
        "/help": redirect("/help/", 301),
        "/help/labels": article("Labels", "/help/", "/blog"),
    }

    assert Crawls(site, start)() == ALL
    assert "/blog" not in site.paths()


def test_robots_txt_is_obeyed(site, crawl):
    site.pages |= {
        "/robots.txt": (
            "User-agent: *\nDisallow: /\n\nUser-agent: deskhand\nDisallow: /*/bill\n"
            f"Crawl-delay: 0.05\nSitemap: {site.url}/map.xml"
        ),
        "/map.xml": sitemap(f"{site.url}/help/orphan", f"{site.url}/blog"),
        "/help/orphan": article("Orphans", "old"),
        "/help/old": redirect("billing"),
    }

    assert crawl() == ALL - {"billing"} | {"orphan"}
    assert not {"/help/billing", "/blog"} & set(site.paths())
    assert min(b.at - a.at for a, b in pairwise(site.requests)) >= 0.05


def test_noindex_and_nofollow_are_obeyed(site, crawl):
    meta = '<meta name="ROBOTS" content="{}">'.format
    site.pages |= {
        "/help/returns": article("Returns", "labels", head=meta("NOINDEX, follow")),
        "/help/labels": article("Labels", "x", head=meta("max-image-preview: none, nofollow")),
        "/help/billing": typed(article("Billing"), "text/html", **{"X-Robots-Tag": "none"}),
        "/help/shipping": typed(article("Post"), "text/html", **{"X-Robots-Tag": "other: noindex"}),
    }

    assert crawl() == {"", "labels", "shipping"}
    assert "/help/x" not in site.paths()


def test_a_sitemap_index_gives_only_the_pages_that_it_lists(site):
    packed = gzip.compress(sitemap(f"{site.url}/help/returns").encode())
    site.pages |= {
        "/maps/all.xml": sitemap(
            *(f"{site.url}/maps/{e}" for e in ("a.gz", "b", "all.xml")), index=True
        ),
        "/maps/a.gz": typed(packed, "application/gzip"),
        "/maps/b": typed(f"{site.url}/help/billing\n{site.url}/help/shipping\n", "text/plain"),
    }
    crawl = Crawls(site, "/maps/all.xml")
    assert crawl() == {"returns", "billing", "shipping"}

    site.pages["/maps/b"] = typed(f"{site.url}/help/billing", "text/plain")
    assert crawl() == {"returns", "billing"}

    for broken in (500, 404, SIGN_IN, typed(packed[:-9], "application/gzip"), "<urlset><url>"):
        site.pages["/maps/a.gz"] = broken
        assert crawl() == {"returns", "billing"}
        assert crawl.faults
    for broken in (404, sitemap(), article("Back soon")):
        site.pages["/maps/all.xml"] = broken
        assert crawl() == {"returns", "billing"}


def test_an_unchanged_page_is_not_downloaded_and_still_yields_its_links(site, crawl):
    dated = {"Last-Modified": "Mon, 01 Jun 2026 10:00:00 GMT"}
    site.pages["/help/returns"] = typed(site.pages["/help/returns"], "text/html", **dated)
    crawl()
    site.pages["/help/labels"] = article("New labels")

    assert crawl() == ALL
    assert site.paths(200) == ["/help/labels"]
    assert len(site.paths(304)) == 4


@pytest.mark.parametrize(
    "answer",
    [
        404,
        410,
        redirect("shipping", 301),
        article("A", head='<meta name="robots" content="noindex">'),
    ],
)
def test_a_page_that_is_gone_is_dropped_with_those_that_only_it_led_to(site, crawl, answer):
    crawl()
    site.pages["/help/returns"] = answer

    assert crawl() == ALL - {"returns", "labels"}


@pytest.mark.parametrize("answer", [500, 401, 403, SIGN_IN, redirect("/login")])
def test_nothing_unlinked_is_dropped_while_a_page_fails(site, crawl, answer):
    crawl()
    site.pages |= {"/help/returns": answer, "/help/": article("Help", "returns", "shipping")}

    assert crawl() == ALL
    assert "stays as it was" in crawl.faults


@pytest.mark.parametrize("keeps_start", [False, True])
@pytest.mark.parametrize(
    "answer",
    [
        503,
        401,
        SIGN_IN,
        article("Back soon"),
        "",
        redirect("sso"),
        redirect("sso", 301),
        redirect("/"),
    ],
)
def test_a_closed_site_loses_nothing(site, crawl, answer, keeps_start):
    crawl()
    start = article("Welcome", "sso") if keeps_start else answer
    site.pages = dict.fromkeys(site.pages, answer) | {"/help/": start, "/help/sso": article("SSO")}

    assert crawl() >= ALL
    assert crawl.faults
    assert not {f"{site.url}/help/{each}" for each in ALL - {""}} & set(crawl.outcome.documents)


@pytest.mark.parametrize("robots", [404, 500, "User-agent: *\nDisallow: /"])
def test_a_site_that_has_nothing_to_give_loses_nothing(site, crawl, robots):
    crawl()
    site.pages = {"/robots.txt": robots}

    assert crawl() == ALL
    assert "stay as they were" in crawl.faults
    assert robots == 404 or site.paths() == ["/robots.txt"]


def test_a_start_page_that_has_lost_every_link_drops_nothing(site, crawl):
    crawl()
    site.pages["/help/"] = article("Back soon")

    assert crawl() == ALL


def test_limits_end_a_crawl_and_drop_nothing(site, crawl):
    assert crawl(max_pages=2) == {"", "returns"}
    assert crawl(max_pages=5) == ALL
    assert not crawl.faults
    assert crawl(max_pages=2) == ALL
    assert "max_pages" in crawl.faults
    site.pages["/robots.txt"] = "User-agent: *\nCrawl-delay: 3600"
    assert crawl() == ALL
    assert "crawl_time" in crawl.faults


def test_what_is_too_large_is_refused(site, crawl):
    packed = gzip.compress(b" " * (MAX_SITEMAP_BYTES + 1), 1)
    site.pages |= {
        "/help/billing": typed(packed, "text/html", **{"Content-Encoding": "gzip"}),
        "/robots.txt": f"Sitemap: {site.url}/map.gz",
        "/map.gz": typed(packed, "application/gzip"),
    }

    assert crawl() == ALL - {"billing"}
    assert f"larger than {MAX_PAGE_BYTES // 10**6} MB" in crawl.faults
    assert "unpacks to more than" in crawl.faults


def test_a_busy_site_is_asked_again(site, crawl):
    answers = iter([(429, {"Retry-After": "0"}, ""), article("Billing")])
    site.pages["/help/billing"] = lambda: next(answers)

    assert crawl() == ALL


def test_one_text_makes_one_doc_and_outlives_its_first_url(site, crawl):
    site.pages["/help/labels"] = article("Labels", "index.html", "billing?print=1")
    site.pages["/help/index.html"] = site.pages["/help/"]
    site.pages["/help/billing?print=1"] = site.pages["/help/billing"]
    assert crawl() == crawl() == ALL

    site.pages["/help/billing"] = 404
    assert crawl() == ALL - {"billing"} | {"billing?print=1"}


def test_pages_go_through_the_readers(site, crawl):
    russian = article("Оплата", text="Оплатить заказ можно картой.").encode("cp1251")
    site.pages |= {
        "/help/labels": article("Labels", "faq.md", "data.json", "internal/codes", "v1"),
        "/help/faq.md": typed("---\naudience: customers\n---\n# FAQ\n\nAsk us.", "text/plain"),
        "/help/data.json": typed('{"text": "Not a page."}', "application/json"),
        "/help/internal/codes": article("Codes"),
        "/help/v1": '<html><head><meta http-equiv="refresh" content="0; url=labels"></head>Moved.',
        "/help/billing": typed(russian, "text/html; charset=windows-1251"),
    }

    assert crawl() == ALL | {"faq.md", "internal/codes"}
    assert crawl.document("/help/faq.md").access.stated == ("customers",)
    assert crawl.document("/help/internal/codes").with_default(("public",)).audience == (
        "internal",
    )
    assert "картой" in crawl.document("/help/billing").text


def test_links_in_a_doc_lead_where_a_browser_takes_them(site, crawl):
    text = (
        'See <a href="#fees">fees</a>, <a href="faq.md">questions</a> or <a href="/">the shop</a>.'
    )
    site.pages["/help/billing"] = article("Billing", text=f"We send an invoice each month. {text}")
    crawl()

    for path in ("/help/billing#fees", "/help/faq.md", "/"):
        assert f"]({site.url}{path})" in crawl.document("/help/billing").text


def test_a_page_has_one_id_however_its_url_is_spelled():
    spellings = ("HTTP://Example.com:80/a/b/", "https://example.com/a/./b/index.html#top")

    assert {doc_id(parse_url(each)) for each in spellings} == {"example.com/a/b"}
    assert len({doc_id(f"http://example.com/{'a' * 400}{end}")[:300] for end in "12"}) == 2
    assert resolve("http://example.com/a", "https://example.com/") == "https://example.com/a"


@pytest.mark.parametrize("url", ["ftp://example.com/", "https://", "http://ann:secret@example.com"])
def test_a_bad_url_is_refused(url):
    with pytest.raises(InputError) as refusal:
        parse_url(url)

    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    "answer",
    [
        lambda path: article("Welcome to nginx") if path == "/help/" else 404,
        lambda path: f"<h1>Maintenance</h1><p>We are back soon. Request {uuid4()} for {path}</p>",
        lambda path: f"<h1>Maintenance</h1><p>We are back soon. Request {path[6:]}x</p>",
        lambda path: article(f"Down {uuid4()}", head='<meta name="robots" content="noindex">'),
    ],
    ids=["gone", "request id", "id of letters", "noindex"],
)
def test_an_outage_changes_nothing_and_says_how_to_accept_a_move(site, crawl, answer):
    crawl()
    before = crawl.known
    site.pages = {path: answer(path) for path in site.pages}

    assert crawl() == ALL
    assert (crawl.known, crawl.outcome.documents) == (before, {})
    assert f"`deskhand docs remove {crawl.start}` and add it again" in crawl.faults


def test_an_edit_to_every_page_of_one_template_is_no_outage(site, crawl):
    crawl()
    site.pages = {path: page.replace("</p>", " Thanks.</p>") for path, page in site.pages.items()}

    assert crawl() == ALL
    assert len(crawl.outcome.documents) == len(ALL)
    assert not crawl.faults
