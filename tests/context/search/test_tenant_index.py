"""Indexes that are read from Postgres: loaded on demand, updated, and evicted."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import numpy as np
import pytest

from deskhand.context.search.entries import ENTRY_FORMAT, entry_for, packed
from deskhand.context.search.expected_searches import ExpectedSearches, SearchRequest
from deskhand.context.search.index import DocIndex
from deskhand.context.search.query import Query
from deskhand.context.search.tenant_index import IndexCache
from deskhand.context.search.views import VIEWS_FORMAT
from deskhand.domain.documents import DocumentInfo, IndexedDocument, Passage, View
from deskhand.domain.feeds import SourceChange
from deskhand.domain.recorded_reads import ReadRecorder
from deskhand.domain.util.clock import system_clock
from deskhand.store.repositories import stored_docs
from deskhand.store.repositories.documents import DocumentStore
from deskhand.store.repositories.stored_docs import StoredDocs

WORDS = ["refund", "parcel", "invoice", "password", "helmet", "delivery", "E-4821", "warranty"]
PUBLIC = ["public"]


@pytest.fixture
def store(database, encoder):
    """Its cache holds one doc, so nearly every read goes to Postgres."""
    return DocumentStore(database, encoder.name, VIEWS_FORMAT, cache_bytes=0)


@pytest.fixture
def save(store, encoder):
    def save(tenant, texts, audience="public"):
        documents = [
            IndexedDocument(
                DocumentInfo(id=id, audience=audience),
                text,
                tuple(Passage(word, links=(f"doc-{len(word)}",)) for word in text.split()),
                tuple(View("passage", word, at) for at, word in enumerate(text.split())),
                encoder.encode(text.split()),
            )
            for id, text in texts.items()
        ]
        store.save(tenant, "a test", [(e, "", SourceChange("doc", e.info.id)) for e in documents])

    return save


@pytest.fixture
def entries_read(monkeypatch):
    ids, read = [], StoredDocs.entries
    monkeypatch.setattr(
        StoredDocs, "entries", lambda docs, wanted: ids.extend(wanted) or read(docs, wanted)
    )
    return ids


def found(hits):
    return [(hit.document.info.id, hit.document.version, hit.passages) for hit in hits]


def test_an_updated_index_ranks_exactly_like_one_built_from_the_permitted_docs_alone(
    store, save, encoder, monkeypatch
):
    # With more docs than candidates, and many twins, the order among equals matters.
    monkeypatch.setattr("deskhand.context.search.index._CANDIDATES", 5)
    monkeypatch.setattr("deskhand.context.search.shards._FULL_SHARD_POSTINGS", 40)
    chance, indexes = random.Random(0), IndexCache(store, encoder)
    for _ in range(40):
        ids = [f"doc-{number}" for number in chance.sample(range(60), chance.choice([1, 1, 12]))]
        if chance.random() < 0.25:
            store.remove("a", ids)
        else:
            texts = {id: " ".join(chance.sample(WORDS, chance.randint(1, 3))) for id in ids}
            save("a", texts, chance.choice(["public", "public", "internal"]))

        updated, stored = indexes.current("a"), store.indexed("a", list(store.stored("a")))
        public = [stored[id] for id in sorted(stored) if stored[id].info.audience == ("public",)]
        fresh, every = DocIndex(public, encoder), np.ones(len(public), dtype=bool)
        query = Query(" ".join(chance.sample(WORDS, 2)))
        hits = updated.search(query, PUBLIC, 10)
        assert found(hits) == found(fresh.search(query, every))
        assert found(updated.mentioning("e4821", PUBLIC)) == found(fresh.mentioning("e4821", every))
        for hit in hits[:2]:
            assert found(updated.linked(hit, PUBLIC)) == found(fresh.linked(hit, every))
    assert len(hits) >= 5


def test_expected_searches_find_what_each_finds_alone(store, save, encoder):
    chance = random.Random(0)
    for audience in ("public", "internal", "customer:1", "customer:2"):
        texts = {f"{audience} {n}": " ".join(chance.sample(WORDS, 2)) for n in range(8)}
        save("a", texts, audience)
    readers = [PUBLIC, ["internal"], [], *([*PUBLIC, f"customer:{n}"] for n in (1, 2, 3))]
    searches = [
        (Query(text), audiences, chance.choice([3, 40]))
        for text in (*WORDS, " ")
        for audiences in readers
    ]
    alone = IndexCache(store, encoder).current("a")
    batch = alone.with_grouped_searches()
    for each in searches:
        batch.expect(*each)

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(lambda each: found(batch.search(*each)), searches))

    assert together == [found(alone.search(*each)) for each in searches]


def test_expected_searches_ask_the_database_once_and_leave_out_what_it_hides(
    store, save, encoder, monkeypatch
):
    save("a", {"hidden since": "parcel", "kept": "parcel refund"})
    batch, asked, visible = (
        IndexCache(store, encoder).current("a").with_grouped_searches(),
        [],
        store.visible,
    )
    monkeypatch.setattr(store, "visible", lambda *given: asked.append(given) or visible(*given))
    searches = [(Query(word), [*PUBLIC, f"customer:{word}"], 5) for word in WORDS]
    for each in searches:
        batch.expect(*each)
    save("a", {"hidden since": "parcel"}, "internal")
    recorders = [ReadRecorder() for _ in searches]

    for recorder, each in zip(recorders, searches, strict=True):
        assert [id for id, *_ in found(batch.with_recorder(recorder).search(*each))] == ["kept"]
        [read] = recorder.stage_inputs(system_clock(), "").notes
        assert (read.question, read.answer) == ("withdrawn", ["hidden since"])
    assert len(asked) == 1


def test_a_search_that_is_expected_twice_runs_once():
    search, runs = SearchRequest(Query("parcel"), frozenset(PUBLIC), 5), []
    expected = ExpectedSearches(lambda group: runs.append(group) or {search: "result"})
    expected.add(search)
    expected.add(search)

    assert [expected.result_of(search) for _ in range(3)] == ["result", "result", None]
    assert runs == [[search]]


def test_a_group_that_fails_is_not_run_again():
    first, second = (SearchRequest(Query(word), frozenset(PUBLIC), 5) for word in WORDS[:2])
    expected = ExpectedSearches(lambda _: 1 / 0)
    expected.add(first)
    expected.add(second)

    with pytest.raises(ZeroDivisionError):
        expected.result_of(first)
    assert expected.result_of(second) is None


def test_a_change_reads_only_the_doc_that_changed(store, save, encoder, entries_read):
    save("a", {f"doc-{number}": "parcel" for number in range(20)})
    indexes = IndexCache(store, encoder)
    indexes.current("a")
    entries_read.clear()

    save("a", {"doc-3": "helmet"})
    store.remove("a", ["doc-4"])

    hits = indexes.current("a").search(Query("helmet"), PUBLIC, 50)
    assert (hits[0].document.info.id, len(hits), entries_read) == ("doc-3", 19, ["doc-3"])


def test_the_tenant_unused_for_longest_is_evicted_and_loads_again(
    store, save, encoder, entries_read
):
    for tenant in "abc":
        save(tenant, {tenant: "parcel"})
    room_for_two = IndexCache(store, encoder, max_bytes=25_000)

    for tenant in "abacab":
        [hit] = room_for_two.current(tenant).search(Query("parcel"), PUBLIC, 5)
        assert hit.document.info.id == tenant

    assert entries_read == list("abcb")


def test_one_tenant_loading_holds_up_no_other_and_loads_once(store, save, encoder, monkeypatch):
    save("slow", {"a": "parcel"})
    save("quick", {"b": "parcel"})
    indexes, read = IndexCache(store, encoder), StoredDocs.entries
    has_begun, may_end = threading.Event(), threading.Event()

    def entries(docs, ids):
        if ids == ["a"]:
            has_begun.set()
            assert may_end.wait(30)
        return read(docs, ids)

    monkeypatch.setattr(StoredDocs, "entries", entries)
    with ThreadPoolExecutor() as threads:
        loading = [threads.submit(indexes.current, "slow") for _ in range(2)]
        assert has_begun.wait(30)
        assert indexes.current("quick").search(Query("parcel"), PUBLIC, 5)
        may_end.set()
        assert loading[0].result() is loading[1].result()


def test_a_doc_erased_under_a_search_is_left_out(store, save, encoder, database):
    save("a", {"erased": "parcel", "kept": "parcel refund"})
    index = IndexCache(store, encoder).current("a")
    with database.as_tenant("a") as connection:
        connection.execute("delete from documents where id = 'erased'")

    assert [hit.document.info.id for hit in index.search(Query("parcel"), PUBLIC, 5)] == ["kept"]


def test_a_doc_erased_between_its_scoring_and_its_reading_is_left_out(
    store, save, encoder, database, monkeypatch
):
    save("a", {"erased": "parcel", "kept": "parcel refund"})
    index, read = IndexCache(store, encoder).current("a").index, StoredDocs.documents

    def erase_and_read(docs, ids):
        if ids:
            with database.as_tenant("a") as connection:
                connection.execute("delete from documents where id = 'erased'")
        return read(docs, ids)

    monkeypatch.setattr(StoredDocs, "documents", erase_and_read)

    hits = index.search(Query("parcel"), np.ones(2, dtype=np.bool_))
    assert [hit.document.info.id for hit in hits] == ["kept"]


def test_a_search_parses_only_its_hits_and_each_once(save, encoder, database, monkeypatch):
    save("a", {word: word for word in WORDS})
    roomy = DocumentStore(database, encoder.name, VIEWS_FORMAT, cache_bytes=1 << 20)
    index, parsed, parse = IndexCache(roomy, encoder).current("a"), [], stored_docs.indexed_from
    monkeypatch.setattr(
        stored_docs, "indexed_from", lambda *row: parsed.append(row[0]) or parse(*row)
    )

    first, second = (found(index.search(Query("helmet"), PUBLIC, 1)) for _ in range(2))

    assert first == second
    assert parsed == ["helmet"]


def test_an_erased_doc_leaves_the_cache_with_the_next_revision(save, encoder, database):
    save("a", {"erased": "parcel"})
    roomy = DocumentStore(database, encoder.name, VIEWS_FORMAT, cache_bytes=1 << 20)
    before = roomy.at("a", 1)
    before.documents(["erased"])
    with database.as_tenant("a") as connection:
        connection.execute("delete from documents")
    assert before.documents(["erased"])

    roomy.at("a", 2)

    assert not before.documents(["erased"])


def test_docs_stored_without_an_entry_rank_the_same_and_are_given_one(
    store, save, encoder, database
):
    def search():
        return found(IndexCache(store, encoder).current("a").search(Query("refund"), PUBLIC, 5))

    save("a", {"one": "parcel", "two": "parcel refund"})
    before, entries = search(), "select index_entry, entry_format from documents order by id"
    with database.as_tenant("a") as connection:
        stored = connection.execute(entries).fetchall()
        connection.execute("update documents set index_entry = null, entry_format = null")

    assert search() == before
    store.update_entries()
    with database.as_tenant("a") as connection:
        assert connection.execute(entries).fetchall() == stored


def test_what_is_stored_for_a_doc_changes_only_with_the_format_number():
    document = IndexedDocument(
        DocumentInfo(id="help/returns", title="Returns", url="https://www.example.com/returns/"),
        "1",
        (Passage("**Returned** items: see [the ﬁrst step](a.md), E-4821, 返品.", ("How?",)),),
        (View("question", "Can I send it back?", 0),),
        np.array([[1.0, -1.0, 0.5]], dtype=np.float32),
    )
    digest = sha256(b"".join(packed(entry_for(document)))).hexdigest()[:12]

    assert (ENTRY_FORMAT.partition(",")[0], digest) == ("2", "a23a0280b83c")
