"""--base-url is remembered for a path."""

from deskhand.cli.doc_indexing import add_docs
from deskhand.ingestion.readers.options import ReadOptions
from tests.support.feeds import add

BASE = "https://example.com/help/"


def url_of(desk, id):
    [document] = desk.app.stores.document_store.documents("default", [id])
    return document.url


def test_the_base_url_holds_for_later_syncs_until_it_is_taken_back(desk):
    desk.write("docs/orders/returns.md", "# Returns\n\nYou can return an item within 30 days.")
    desk.command("docs", "add", "docs", "--audience", "public", "--base-url", BASE)
    url = url_of(desk, "orders/returns")
    assert url.startswith(f"{BASE}orders/returns")

    add(desk, "docs", prune=True)
    assert url_of(desk, "orders/returns") == url

    (desk.folder / "docs").rename(desk.folder / "help")
    add(desk, "help", "public", prune=True)
    assert url_of(desk, "orders/returns") == url

    add(desk, "help/orders/returns.md")
    assert url_of(desk, "returns") == url

    add_docs(desk.app, [desk.folder / "help"], ReadOptions(base_url=""), None)
    add(desk, "help")
    assert url_of(desk, "orders/returns") is None


def test_a_base_url_must_be_a_web_address(desk):
    refusal = desk.command("docs", "add", "docs", "--base-url", "example.com", expect=1).stderr

    assert "--base-url: example.com is not a web address" in refusal
