"""Splits text into sentences, with the sentencex library."""

import re
from collections.abc import Iterator

import sentencex

from deskhand.text.spans import Span, split_span

# sentencex takes quadratic time on unmatched quotation marks, so it reads a window at a time.
_WINDOW = 2_000
# sentencex refuses lone surrogates, and can panic on a space that is not ASCII.
_UNREADABLE = re.compile(r"[^\S \n]|[\ud800-\udfff]")
# Most lines are one sentence, and sentencex need not read those.
_ONE_SENTENCE = re.compile(r"[^.!?\n\x80-\U0010ffff]*+[.!?]?")
_LINE = re.compile(r"[^\n]+")
# sentencex also cuts inside addresses and code ("faq?Id=2", "java.lang.Error"). So a cut must be
# followed by a space, be in a script that has no spaces, or lie between two ordinary words:
# text scraped from HTML often loses the space between two sentences.
_BOUNDARY = re.compile(
    r"[\"”’')*_]{0,3}(?=\s)|(?<=[。！？])|(?<=[a-z)\"][.!?])(?=[A-Z][a-z]{0,20}[ ,:])"
)
# sentencex takes the number of a list item for a sentence, or for the end of the one before.
_LIST_NUMBER = re.compile(r"(?:^|[\n:])[ \t*#>]*\d\d?\.$")


def split_sentences(text: str) -> list[str]:
    """The sentences in order, without the space around them. A line break ends one too."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> Iterator[Span]:
    """Where each sentence of `split_sentences` starts and ends."""
    for line in _LINE.finditer(text):
        yield from sentence_spans_within(text, line.span())


def sentence_spans_within(text: str, span: Span) -> Iterator[Span]:
    """The sentences in one part of the text. A single line break does not end one here."""
    cuts = (span[0] + end for end in sentence_ends(text[span[0] : span[1]]))
    return split_span(text, span, cuts)


def sentence_ends(text: str) -> Iterator[int]:
    """The position after each sentence but the last, closing quotes and emphasis included."""
    if _ONE_SENTENCE.fullmatch(text):
        return
    start = 0
    while start < len(text):
        window = _UNREADABLE.sub(" ", text[start : start + _WINDOW])
        sentences = sentencex.get_sentence_boundaries("en", window)
        for sentence in sentences[:-1]:
            written = sentence["text"].rstrip()
            boundary = _BOUNDARY.match(text, start + sentence["start_index"] + len(written))
            if boundary and not _LIST_NUMBER.search(written):
                yield boundary.end()
        # The window may have cut its last sentence short, so the next window starts there.
        is_last = start + _WINDOW >= len(text)
        start += _WINDOW if is_last else sentences[-1]["start_index"] or _WINDOW
