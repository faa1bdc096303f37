import re
import time

import pytest
import sentencex
from hypothesis import given
from hypothesis import strategies as st

from deskhand.text.sentences import sentence_spans, sentence_spans_within, split_sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["It broke.", "why?", "Help!"],
        ["Ask Mr. Smith, e.g. by mail.", "It costs $5.99 at acme.com."],
        ["1. Open the app.", "2. Sign in."],
        ["Steps: 1. Open the app."],
        ["My order is 12.", "Where is it?"],
        ["**Do not unplug it.**", "Wait."],
        ['It says "Stop."', "Then it ends."],
        ["See https://acme.com/faq?Id=2 for java.lang.NullPointerException."],
        ["我要退款。", "可以吗？"],
        ["A lone \ud800 surrogate.", "It stays."],
    ],
)
def test_sentences_are_split_where_a_reader_would(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize("space", ["\xa0", "\u2028", "\u3000"])
def test_unusual_spaces_are_spaces(space):
    assert split_sentences(f"Plan{space}B. Go.{space}Now.")[-1] == "Now."
    assert split_sentences(f"A{space}.*Mr. Smith")


def test_a_lost_space_between_sentences_is_no_obstacle():
    assert split_sentences("Save the page.Then close it.") == ["Save the page.", "Then close it."]


def test_a_line_break_ends_a_sentence_except_within_a_span():
    text = "Hello\nthere. Bye"
    assert split_sentences(text) == ["Hello", "there.", "Bye"]
    assert list(sentence_spans_within(text, (1, len(text)))) == [(1, 12), (13, 16)]


def test_a_long_line_is_split_like_a_short_one():
    sentences = [f"Ask Mr. Smith about order {number}00 today." for number in range(500)]
    assert split_sentences(" ".join(sentences)) == sentences


@given(st.text() | st.text(" \n\r.!?\"'“”()*1aA。é😀"))
def test_only_space_is_lost(text):
    kept = "".join(text[start:end] for start, end in sentence_spans(text))
    assert "".join(kept.split()) == "".join(text.split())


@pytest.mark.parametrize("unit", ["“", "' ", "(a. ", "1. ", ": ", " "])
def test_hostile_input_takes_linear_time(unit):
    started = time.process_time()
    split_sentences(unit * (300_000 // len(unit)))
    assert time.process_time() - started < 3


@given(
    st.text(st.characters(max_codepoint=127, exclude_characters=".!?\n")),
    st.text(".!?", max_size=1),
)
def test_a_line_that_is_not_read_has_one_sentence_for_the_library_too(line, ending):
    assert len(sentencex.get_sentence_boundaries("en", re.sub(r"\s", " ", line) + ending)) <= 1
