import numpy as np
import pytest

from deskhand.context.search.chunking import PROCEDURE_LENGTH, split
from deskhand.context.search.index import DocIndex
from deskhand.context.search.query import Query
from deskhand.context.search.views import views
from deskhand.domain.documents import Document, IndexedDocument
from deskhand.domain.payloads import Turn

TEXTS = {
    "help/returns": "Return items within 30 days. See [refunds](refunds.md) and [more](../staff).",
    "help/refunds": "Refunds for returned items take a week. After error E-4821 they take two.",
    "codes": "| Code | Meaning |\n|---|---|\n| E-4821 | Gateway timeout |\n| E-48210 | Other |",
    "staff": "Return items secretly: refunds, returns, E-4821.",
    "empty": "",
}
EVERY = np.ones(len(TEXTS), dtype=bool)
PUBLIC = np.array([name != "staff" for name in TEXTS])


def passages(text):
    return split(Document(id="doc", text=text))


def indexed(encoder, name, text):
    document = Document(id=name, text=text, audience="public")
    found = views(document, split(document))
    vectors = encoder.encode_documents([view.text for view in found])
    return IndexedDocument(document, "1", split(document), found, vectors)


def ids(hits):
    return [hit.document.info.id for hit in hits]


@pytest.fixture(scope="module")
def index(encoder):
    return DocIndex([indexed(encoder, *each) for each in TEXTS.items()], encoder)


def test_passages_keep_their_headings_and_a_heading_with_no_text_is_not_lost():
    found = passages("# A\r\n\r\n## B\r\nOne.\r\n\r\n## Closed on Sundays")
    assert found[0].headings == ("A", "B")
    assert "Closed on Sundays" in found[-1].text


def test_steps_stay_with_their_lead_in_across_an_interruption():
    steps = f"Do this:\n\n1. {'Open it. ' * 90}\n\nA note.\n\n2. {'Shut it. ' * 90}".strip()
    assert passages(f"{'Intro text. ' * 70}\n\n{steps}")[-1].text == steps


def test_every_part_of_a_long_table_has_the_header():
    header, rows = ["| SKU | Price |", "|---|---|"], [f"| A-{n} | {n} EUR |" for n in range(200)]
    parts = [each.text.split("\n") for each in passages("\n".join(header + rows))]
    assert len(parts) > 1
    assert all(part[:2] == header for part in parts)
    assert [row for part in parts for row in part[2:]] == rows


@pytest.mark.parametrize(
    "unit", ["a", "[a](", "a. ", "a|-", "1. a\n", "a      ", " an apple.The", "aB"]
)
def test_odd_text_is_cut_to_size_and_nothing_is_lost(unit):
    text = unit * (20_000 // len(unit))
    found = passages(text)
    assert max(len(each.text) for each in found) <= PROCEDURE_LENGTH
    assert sum(each.text.count("a") for each in found) == text.count("a")


def test_a_forbidden_doc_changes_no_score(index, encoder):
    rest = [each for each in index.documents if each.info.id != "staff"]
    alone = DocIndex(rest, encoder).search(Query("return items"), np.ones(4, dtype=bool))
    masked = index.search(Query("return items"), PUBLIC)
    assert ids(masked) == ids(alone)
    assert [hit.passages for hit in masked] == [hit.passages for hit in alone]


def test_an_untitled_doc_goes_by_its_heading_and_never_by_its_first_words(encoder):
    assert indexed(encoder, "a", "# Returns\nSend it back.").views[0].text == "Returns"
    assert {each.text for each in indexed(encoder, "b", "Send it back.").views} == {"Send it back."}


def test_words_count_for_more_in_a_longer_query(index):
    def from_words(text):
        return index.candidates(Query(text), PUBLIC).doc_features["doc_words"].max()

    assert 0 < from_words("gateway") < from_words("gateway timeout code meaning E-4821")


def test_the_passage_that_answers_comes_first_in_its_doc(encoder):
    text = "# Sync\n\nSync copies notes.\n\n## Storage\n\nYou get 5 GB.\n\n## Stuck\n\nSign out."
    index = DocIndex([indexed(encoder, "sync", text)], encoder)

    [hit] = index.search(Query("How much storage do I get?"), EVERY[:1])

    assert hit.document.passages[hit.passage].text == "You get 5 GB."


@pytest.mark.parametrize("thing", ["kettle", "grinder"])
def test_a_follow_up_is_searched_with_the_turns_before_it(encoder, thing):
    names = ["kettle", "grinder"]
    docs = [indexed(encoder, name, f"Clean the {name} once a month.") for name in names]
    query = Query("How often?", (Turn(author="customer", text=f"Can I wash my {thing}?"),))

    assert ids(DocIndex(docs, encoder).search(query, EVERY[:2]))[0] == thing


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("refnds for retruned itmes", "refunds for returned items"),
        ("I cant remeber", "I cant remember"),
        ("a weak getaway", "a weak getaway"),
        ("mail refnds@example.com about E-4812", "mail refnds@example.com about E-4812"),
    ],
)
def test_typos_are_corrected_but_not_real_words_or_addresses(index, typed, meant):
    assert index.corrected(typed, PUBLIC) == meant


def test_a_forbidden_doc_corrects_no_typo(encoder):
    index = DocIndex(
        [indexed(encoder, "a", "Zorblax is secret."), indexed(encoder, "b", "Hi.")], encoder
    )

    assert index.corrected("zorblex", np.array([True, True])) == "zorblax"
    assert index.corrected("zorblex", np.array([False, True])) == "zorblex"


def test_nothing_to_search_finds_nothing(index, encoder):
    assert DocIndex([], encoder).search(Query("returns"), EVERY[:0]) == []
    assert index.search(Query("returns"), ~EVERY) == []


def test_a_rebuild_forgets_replaced_text(index, encoder):
    changed = [indexed(encoder, "codes", "E-77 means a full disk."), *index.documents[:1]]
    rebuilt = DocIndex(changed, encoder, index)
    assert rebuilt.mentioning("E-4821", EVERY[:2]) == []
    assert ids(rebuilt.mentioning("e77", EVERY[:2])) == ["codes"]


def test_ties_go_by_id_unless_a_doc_is_boosted(encoder):
    twins = DocIndex([indexed(encoder, name, "Same text.") for name in "ba"], encoder)
    assert ids(twins.search(Query("text"), EVERY[:2])) == ["a", "b"]
    assert ids(twins.search(Query("text"), EVERY[:2], boosts={"b": 1.0})) == ["b", "a"]


def test_the_doc_that_explains_a_code_comes_before_one_that_names_it(index):
    assert ids(index.mentioning("E-4821", PUBLIC)) == ["codes", "help/refunds"]
    assert index.mentioning("E-482", PUBLIC) == []


def test_links_lead_only_to_permitted_docs(index):
    hit = index.search(Query("return items within 30 days"), PUBLIC)[0]
    assert ids(index.linked(hit, EVERY)) == ["help/refunds", "staff"]
    assert ids(index.linked(hit, PUBLIC)) == ["help/refunds"]
