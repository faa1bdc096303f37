"""Sites through the commands and the workers, into the index."""

import json
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest
import typer

from deskhand.app.tasks import periodic_tasks
from deskhand.cli.doc_indexing import add_docs
from deskhand.cli.doc_sites import remove_site
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.store import backup
from deskhand.store.database import Database
from deskhand.store.repositories.sites import LEASE_TIME, LeaseLostError, SiteStore
from tests.support.feeds import audiences, texts
from tests.support.website import article, sitemap

INTERVAL = timedelta(hours=6)


def sync(desk, site, audience=None, path="/help/", prune=True):
    add_docs(desk.app, [], ReadOptions(), audience, urls=[site.url + path], prune=prune)


def refresh(desk, after=INTERVAL):
    desk.now += after
    [task] = [each for each in periodic_tasks(desk.app) if each.name == "refresh a site"]
    return task.work()


def sites(desk):
    return SiteStore(desk.app.database, desk.app.clock)


def test_a_site_is_added_listed_and_removed(desk, site):
    url = f"{site.url}/help/"
    refusal = desk.command("docs", "add", url, expect=1, stdin=subprocess.DEVNULL).stderr
    assert "--audience public" in refusal
    assert (audiences(desk), sites(desk).sites("default")) == ({}, [])

    assert "5 added" in desk.command("docs", "add", url, "--audience", "public").stdout
    listed = json.loads(desk.command("docs", "sites", "--json").stdout)
    assert (listed["url"], listed["docs"], listed["problem"]) == (url, 5, None)

    assert "removed 5 docs" in desk.command("docs", "remove", url.rstrip("/")).stdout
    assert not refresh(desk, timedelta(days=9_999))
    assert audiences(desk) == desk.app.stores.document_store.origin_audiences("default") == {}


def test_workers_refresh_on_schedule_with_the_remembered_audience(desk, site):
    sync(desk, site, "customers")
    site.pages |= {
        "/help/returns": article("Returns", "gifts", text="You have 60 days."),
        "/help/gifts": article("Gifts"),
        "/help/billing": 410,
    }
    assert not refresh(desk, INTERVAL / 2)
    desk.restart()

    assert refresh(desk, INTERVAL / 2)
    assert not refresh(desk, timedelta())
    names = ("", "/returns", "/shipping", "/gifts")
    assert audiences(desk) == {f"{site.host}/help{each}": "customers" for each in names}
    assert "60 days" in texts(desk)[f"{site.host}/help/returns"]
    assert site.paths(304) == ["/help/", "/help/shipping", "/help/labels"]

    desk.configure('[docs]\nrefresh = "never"')
    assert not refresh(desk)


def test_a_site_that_is_down_keeps_its_docs_and_can_still_be_restricted(desk, site):
    site.pages["/help/labels"] = article("Labels", head='<meta name="audience" content="plan:pro">')
    sync(desk, site, "public")
    before = texts(desk)
    site.close()

    assert refresh(desk)
    assert "cannot be fetched" in sites(desk).sites("default")[0].problem
    with pytest.raises(typer.Exit):
        sync(desk, site, "internal")
    assert texts(desk) == before
    assert sorted(audiences(desk).values()) == [*["internal"] * 4, "plan:pro"]


def test_add_removes_nothing_and_fetches_a_missing_doc_again(desk, site):
    sync(desk, site, "public")
    desk.app.stores.document_store.remove("default", [f"{site.host}/help/labels"])
    site.pages["/help/billing"] = 404

    sync(desk, site, prune=False)

    assert len(texts(desk)) == 5


def test_a_site_does_not_open_up_a_restricted_one_inside_it(desk, site):
    site.pages |= {"/help/labels": article("Labels", "pro/"), "/help/pro/": article("Pro")}
    sync(desk, site, "plan:pro", "/help/pro/")
    sync(desk, site, "public")
    site.pages |= {"/help/pro/": article("Pro", "new"), "/help/pro/new": article("New")}
    sync(desk, site)
    assert f"{site.host}/help/pro/new" not in audiences(desk)

    assert [refresh(desk), refresh(desk, timedelta())] == [True, True]
    assert {each for id, each in audiences(desk).items() if "/pro" in id} == {"plan:pro"}


def test_two_sitemaps_in_one_folder_keep_their_own_docs(desk, site):
    returns, billing, labels = (f"{site.url}/help/{e}" for e in ("returns", "billing", "labels"))
    site.pages |= {"/pro.xml": sitemap(billing, labels), "/all.xml": sitemap(returns, labels)}
    sync(desk, site, "plan:pro", "/pro.xml")
    sync(desk, site, "customers", "/all.xml")

    assert [refresh(desk), refresh(desk, timedelta())] == [True, True]
    assert list(audiences(desk).values()) == ["plan:pro", "plan:pro", "customers"]


def test_one_worker_has_a_site_until_its_lease_lapses(desk, site):
    sync(desk, site, "public")
    desk.now += INTERVAL
    crashed = sites(desk).lease_due(INTERVAL)
    sites(desk).renew(crashed, is_indexing=True)

    assert sites(desk).lease("default", crashed.url) is None
    assert not refresh(desk, LEASE_TIME / 2)
    assert refresh(desk, LEASE_TIME / 2)
    with pytest.raises(LeaseLostError):
        sites(desk).renew(crashed)


@pytest.mark.parametrize("keep_docs", [False, True])
def test_a_site_that_is_removed_during_a_crawl_stays_removed(desk, site, keep_docs):
    sync(desk, site, "public")

    def remove_meanwhile():
        remove_site(desk.app, "default", f"{site.url}/help/", keep_docs=keep_docs)
        return article("New labels")

    site.pages["/help/labels"] = remove_meanwhile

    with pytest.raises(LeaseLostError):
        refresh(desk)
    assert len(texts(desk)) == (5 if keep_docs else 0)
    assert sites(desk).sites("default") == []


def test_a_backup_holds_the_sites(desk, site, new_database, tmp_path):
    sync(desk, site, "public")
    backup.back_up(desk.url, tmp_path / "backup.zip")
    backup.restore(url := new_database(), tmp_path / "backup.zip", hold_sending=False)

    with closing(Database(url)) as database:
        restored = SiteStore(database, lambda: desk.now + INTERVAL)
        assert len(restored.pages(restored.lease_due(INTERVAL))) == 5
