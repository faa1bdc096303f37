import pytest

from deskhand.inference.llm.citations import read_citations
from deskhand.inference.llm.parsing import InvalidOutputError


@pytest.mark.parametrize(
    ("reply", "cited"),
    [
        ("It is free [source 2]. It takes a day [source 3].", [(1,), (2,)]),
        ("It is free. [source 2] It takes a day.[Source 3]", [(1,), (2,)]),
        ("It is free [source 2][source 1]. It takes a day [sources 1, 3].", [(1, 0), (0, 2)]),
        ("It is free. It takes a day [source 2].", [(1,), (1,)]),
        ("It is free [source 2]. It takes a day.", [(1,), (0,)]),
        ("It is free. It takes a day.", [(0,), (0,)]),
    ],
)
def test_each_sentence_gets_its_citations_and_the_marks_go(reply, cited):
    draft = read_citations(reply, 3)

    assert draft.text == "It is free. It takes a day."
    assert draft.sentences == (("It is free.", cited[0]), ("It takes a day.", cited[1]))


def test_lists_and_brackets_of_the_docs_are_kept():
    draft = read_citations("1. Open the list. [source 1]\n2. Print args[2]. [source 2]", 2)

    assert draft.text == "1. Open the list.\n2. Print args[2]."
    assert [cited for _, cited in draft.sentences] == [(0,), (1,)]


@pytest.mark.parametrize("reply", ["Yes [source 3].", "Yes [source 0].", "[source 1]"])
def test_an_unknown_passage_or_a_bare_mark_is_invalid(reply):
    with pytest.raises(InvalidOutputError):
        read_citations(reply, 2)
