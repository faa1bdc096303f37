import numpy as np
import pytest

from deskhand.context.search.chunking import PROCEDURE_LENGTH, split
from deskhand.context.search.index import DocIndex
from deskhand.context.search.scoring import Weights
from deskhand.context.search.views import views
from deskhand.domain.documents import Document, IndexedDocument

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
    vectors = encoder.encode_many([view.text for view in found])
    return IndexedDocument(document, "1", split(document), found, vectors)


def ids(hits):
    return [hit.document.info.id for hit in hits]


@pytest.fixture(scope="module")
def index(encoder, reranker):
    return DocIndex([indexed(encoder, *each) for each in TEXTS.items()], encoder, reranker)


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


def test_a_forbidden_doc_changes_no_score(index, encoder, reranker):
    rest = [each for each in index.documents if each.info.id != "staff"]
    alone = DocIndex(rest, encoder, reranker).search("return items", np.ones(4, dtype=bool))
    masked = index.search("return items", PUBLIC)
    assert ids(masked) == ids(alone)
    assert [(h.score, h.overlap) for h in masked] == [(h.score, h.overlap) for h in alone]


def test_an_untitled_doc_goes_by_its_heading_and_never_by_its_first_words(encoder):
    assert indexed(encoder, "a", "# Returns\nSend it back.").views[0].text == "Returns"
    assert [each.kind for each in indexed(encoder, "b", "Send it back.").views] == ["summary"]


def test_words_count_for_more_in_a_longer_query(index, encoder):
    def from_words(query):
        plain = DocIndex(index.documents, encoder, None, index, Weights(words=0))
        whole = DocIndex(index.documents, encoder, None, index)
        return whole.search(query, PUBLIC)[0].score - plain.search(query, PUBLIC)[0].score

    assert 0 < from_words("gateway") < from_words("gateway timeout code meaning E-4821")


def test_nothing_to_search_finds_nothing(index, encoder):
    assert DocIndex([], encoder, None).search("returns", EVERY[:0]) == []
    assert index.search("returns", ~EVERY) == []


def test_a_rebuild_forgets_replaced_text(index, encoder):
    changed = [indexed(encoder, "codes", "E-77 means a full disk."), *index.documents[:1]]
    rebuilt = DocIndex(changed, encoder, None, index)
    assert rebuilt.mentioning("E-4821", EVERY[:2]) == []
    assert ids(rebuilt.mentioning("e77", EVERY[:2])) == ["codes"]


def test_ties_go_by_id_unless_a_doc_is_boosted(encoder):
    twins = DocIndex([indexed(encoder, name, "Same text.") for name in "ba"], encoder, None)
    assert ids(twins.search("text", EVERY[:2])) == ["a", "b"]
    assert ids(twins.search("text", EVERY[:2], boosts={"b": 1.0})) == ["b", "a"]


def test_the_doc_that_explains_a_code_comes_before_one_that_names_it(index):
    assert ids(index.mentioning("E-4821", PUBLIC)) == ["codes", "help/refunds"]
    assert index.mentioning("E-482", PUBLIC) == []


def test_links_lead_only_to_permitted_docs(index):
    hit = index.search("return items within 30 days", PUBLIC)[0]
    assert ids(index.linked(hit, EVERY)) == ["help/refunds", "staff"]
    assert ids(index.linked(hit, PUBLIC)) == ["help/refunds"]
