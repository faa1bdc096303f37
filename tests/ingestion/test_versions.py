"""An older version neither replaces a newer one nor brings back what was deleted."""

import json
from itertools import permutations

import pytest

from deskhand.cli.commands.records import add_records
from deskhand.ingestion import service as feeding
from deskhand.ingestion.readers.options import ReadOptions
from tests.support.feeds import (
    EARLY,
    LATE,
    MIDDLE,
    add,
    as_first_released,
    audiences,
    consume,
    message,
    rows,
    send,
    texts,
)


def doc(word, updated_at, **more):
    text = f"The parcel is {word}."
    return {"id": "a", "text": text, "audience": "public", "updated_at": updated_at, **more}


def order(word, updated_at, **more):
    fields = {"kind": "orders", "id": "a", "customer_id": "C-1", "updated_at": updated_at}
    return {**fields, "values": {"note": f"The parcel is {word}."}, **more}


class Feed:
    def __init__(self, desk, topic):
        self.desk, self.topic = desk, topic
        self.version = doc if topic == "docs" else order

    def send(self, *values):
        assert send(self.desk, self.topic, *values) == []

    def deletion(self, updated_at=None, id="a"):
        return {"kind": "orders", "id": id, "deleted": True, "updated_at": updated_at}

    def add_file(self, *values, **options):
        file = self.desk.write("orders.jsonl", "\n".join(map(json.dumps, values)))
        if self.topic == "docs":
            add(self.desk, file, **options)
        else:
            add_records(self.desk.app, [file], ReadOptions(), **options)

    def words(self):
        notes = {id: each["note"] for id, each in rows(self.desk).items()}
        return {id: text.split()[-1][:-1] for id, text in (texts(self.desk) | notes).items()}


@pytest.fixture(params=["docs", "records"])
def feed(request, desk):
    return Feed(desk, request.param)


def test_the_newest_wins_in_every_order_of_a_batch(feed):
    changes = [("old", EARLY), (None, MIDDLE), ("new", LATE)]
    for id, arrival in enumerate(permutations(changes)):
        feed.send(
            *(feed.version(w, at, id=id) if w else feed.deletion(at, id) for w, at in arrival)
        )

    assert feed.words() == dict.fromkeys("012345", "new")


def test_files_and_topics_share_one_order(feed):
    feed.add_file(feed.version("old", EARLY), feed.version("new", LATE))
    feed.send(feed.version("old", MIDDLE))
    feed.add_file(feed.version("old", MIDDLE))
    assert feed.words() == {"a": "new"}

    feed.add_file(feed.version("restored", EARLY), replace_newer=True)
    assert feed.words() == {"a": "restored"}


def test_ties_and_undated_versions_count_in_the_order_of_arrival(feed):
    for word, at in [("first", None), ("dated", EARLY), ("tied", EARLY), ("undated", None)]:
        feed.send(feed.version(word, at))
        assert feed.words() == {"a": word}


@pytest.mark.parametrize("deleted_at", [None, MIDDLE, LATE])
def test_a_deleted_thing_returns_only_in_a_later_version(feed, deleted_at):
    feed.send(feed.version("deleted", MIDDLE), feed.deletion(deleted_at))
    feed.send(feed.version("old", EARLY), feed.version("deleted", MIDDLE))
    feed.add_file(feed.version("old", EARLY))
    assert feed.words() == {}

    feed.send(feed.version("new", "2026-01-01"))
    assert feed.words() == {"a": "new"}


def test_a_batch_that_is_delivered_again_loses_nothing(feed):
    values = [feed.version("old", EARLY), feed.deletion(), feed.version("new", LATE)]
    batch = [message(feed.topic, each) for each in values]

    assert consume(feed.desk, *batch) == consume(feed.desk, *batch) == []

    assert feed.words() == {"a": "new"}


def test_what_the_first_release_stored_keeps_its_date(feed, new_database):
    feed.send(feed.version("new", LATE), feed.version("undated", None, id="b"))
    as_first_released(feed.desk, new_database())

    feed.send(feed.version("old", EARLY), feed.version("dated", EARLY, id="b"))

    assert feed.words() == {"a": "new", "b": "dated"}


def test_an_older_version_never_opens_a_doc_but_may_close_the_same_text(desk):
    for id, stored, older, word in [
        ("closed", "internal", "public", "late"),
        ("same", "public", "internal", "late"),
        ("other", "public", "internal", "lost"),
    ]:
        send(desk, "docs", doc("late", LATE, id=id, audience=stored))
        send(desk, "docs", doc(word, EARLY, id=id, audience=older))

    assert audiences(desk) == {"closed": "internal", "same": "internal", "other": "public"}


def test_a_newer_version_that_arrives_during_embedding_stays(desk, monkeypatch):
    embed = feeding.index_documents

    def overtaken(*arguments):
        monkeypatch.undo()
        send(desk, "docs", doc("new", LATE, audience="internal"))
        return embed(*arguments)

    desk.app.processor()
    monkeypatch.setattr(feeding, "index_documents", overtaken)
    send(desk, "docs", doc("old", EARLY))

    assert audiences(desk) == {"a": "internal"}
