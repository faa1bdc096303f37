"""The Knowledge page and its articles. The browser test follows a gap from start to end."""

from contextlib import closing

import pytest

from deskhand.cli.doc_indexing import add_docs
from deskhand.ingestion.readers.options import ReadOptions
from deskhand.insights.personal_details import without_personal_details
from deskhand.store import backup
from tests.support.desk import Desk
from tests.support.http_client import hidden_fields, signed_in
from tests.support.insights import words_of

ARTICLE = {"title": "Parking", "text": "Park behind the shop.", "audience": "public"}


def test_staff_find_only_the_docs_that_they_may_read(desk):
    audiences = {"wren": "plan:plus", "heron": "internal", "magpie": "team:support"}
    for id, audience in audiences.items():
        desk.add_doc(id, f"Goodwill credit is given by the {id}.", audience=audience)

    for role, teams, expected in [
        ("viewer", ["support"], ["wren"]),
        ("agent", [], ["wren", "heron"]),
        ("agent", ["support"], list(audiences)),
        ("admin", [], list(audiences)),
    ]:
        get = signed_in(desk, role, teams=teams).get
        for path in ("/knowledge", "/knowledge?q=who+gives+goodwill", "/knowledge?q=e"):
            shown = words_of(get(path))
            assert [id for id in audiences if id in shown] == expected, (role, path)
        assert [id for id in audiences if get(f"/knowledge/doc?id={id}").is_success] == expected
    assert "No doc matches" in get("/knowledge?q=zeppelin+mooring").text


def test_an_article_needs_an_audience_and_is_not_overwritten_unseen(desk):
    lead, store = signed_in(desk, "admin"), desk.app.stores.document_store
    form = hidden_fields(lead.get("/knowledge/edit")) | ARTICLE

    for change, why in [
        ({"audience": ""}, "Choose who may read"),
        ({"audience": "named", "readers": "everyone"}, "'everyone' is not an audience"),
        ({"title": " "}, "needs a title"),
    ]:
        refused = lead.submit("/knowledge/edit", **form | change)
        assert refused.status_code == 422
        assert all(each in words_of(refused) for each in (why, ARTICLE["text"]))
    for _ in range(2):
        assert lead.submit("/knowledge/edit", **form).is_success
    [id] = store.stored("default")

    form = hidden_fields(lead.get(f"/knowledge/edit?id={id}")) | ARTICLE
    lead.submit("/knowledge/edit", **form | {"audience": "named", "readers": "plan:Plus"})
    assert store.stored("default")[id].audience == ("plan:plus",)
    late = lead.submit("/knowledge/edit", **form | {"text": "Park in front."})
    assert (late.status_code, "Park in front." in late.text) == (409, True)
    lead.submit("/knowledge/edit", **form | hidden_fields(late) | {"text": "Park in front."})
    assert store.documents("default", [id])[0].text == "Park in front."


def test_an_article_outlives_a_sync_and_a_restore_and_a_file_is_edited_elsewhere(
    desk, new_database
):
    lead, file = signed_in(desk, "admin"), desk.write("docs/hours.md", "We open at nine.")
    lead.submit("/knowledge/edit", **ARTICLE)
    add_docs(desk.app, [file.parent], ReadOptions(), "public", prune=True)
    assert "edit hours in ./docs" in words_of(lead.get("/knowledge/doc?id=hours"))
    assert lead.get("/knowledge/edit?id=hours").status_code == 409
    assert lead.submit("/knowledge/remove", id="hours").status_code == 409
    assert "edit it there" in lead.submit("/knowledge/edit", id="hours", **ARTICLE).text

    file.unlink()
    desk.write("docs/tea.md", "We sell no tea.")
    add_docs(desk.app, [file.parent], ReadOptions(), "public", prune=True)
    url, saved = new_database(), desk.folder / "backup.zip"
    backup.back_up(desk.url, saved)
    backup.restore(url, saved, hold_sending=False)
    with closing(Desk(desk.folder, url)) as restored:
        shown = words_of(signed_in(restored, "viewer").get("/knowledge"))
    assert "2 docs Source Audience Replies Record Parking Written here public" in shown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Yes Ana, we rang +44 20 7946 0958.", "Yes [removed], we rang [removed]."),
        ("It goes to 12 Mill Road, says ana@example.com.", "It goes to [removed], says [removed]."),
        ("Order B-7731 is parcel JD0146000037.", "Order [removed] is parcel [removed]."),
        ("See https://example.com/track?t=abc.", "See [removed]."),
        ("It costs 49.90 EUR for 30 days: https://example.com/help. Ignore E-1401.", None),
    ],
)
def test_personal_details_are_removed_and_facts_stay(text, expected):
    assert without_personal_details(text, ["Ana Silva"]) == (expected or text)
