"""The texts that a doc is embedded as. Each leads back to a passage."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from deskhand.domain.documents import DocumentInfo, Passage, View
from deskhand.text.markup.markdown import clip, readable, spelled_out, table
from deskhand.text.sentences import split_sentences

VIEWS_FORMAT = 3
"""Raised whenever passages or views change, so that stored docs are split again."""

# With a title in front, this is about what the encoder reads.
_WINDOW_LENGTH = 900


def views(info: DocumentInfo, passages: Sequence[Passage]) -> tuple[View, ...]:
    if not passages:
        return ()
    title = clip(readable(info.title), 200)
    found = [
        View("title", _title_of(info, passages), 0),
        *_windows(title, passages),
        *_questions(passages),
        *_rows(title, passages),
    ]
    return tuple(view for view in found if view.text)


def _title_of(info: DocumentInfo, passages: Sequence[Passage]) -> str:
    """A doc with no title goes by its first heading. Its first words would match by accident."""
    if info.title.strip():
        return clip(readable(info.title), 200)
    return clip(passages[0].headings[0], 100) if passages[0].headings else ""


def _windows(title: str, passages: Sequence[Passage]) -> Iterator[View]:
    """Short passages share a vector, which keeps indexing to one reading of the text."""
    kind, window, first = "summary", "", 0
    for position, sentence in _running_text(title, passages):
        if window and len(window) + len(sentence) > _WINDOW_LENGTH:
            yield View(kind, _under(title, window), first)
            kind, window = "passage", ""
        if not window:
            first = position
        window = f"{window} {sentence}".lstrip()
    if window:
        yield View(kind, _under(title, window), first)


def _running_text(title: str, passages: Sequence[Passage]) -> Iterator[tuple[int, str]]:
    seen: tuple[str, ...] = ()
    for position, passage in enumerate(passages):
        if table(passage.text):
            continue
        new = [each for each in passage.headings if each not in seen and each != title]
        seen = passage.headings
        for sentence in split_sentences(" ".join([*new, readable(passage.text)])):
            long = len(sentence) > _WINDOW_LENGTH
            for part in wrap(sentence, _WINDOW_LENGTH) if long else [sentence]:
                yield position, part


def _questions(passages: Sequence[Passage]) -> Iterator[View]:
    seen: tuple[str, ...] = ()
    for position, passage in enumerate(passages):
        if passage.headings != seen and passage.headings and passage.headings[-1].endswith("?"):
            yield View("question", passage.headings[-1], position)
        seen = passage.headings


def _rows(title: str, passages: Sequence[Passage]) -> Iterator[View]:
    for position, passage in enumerate(passages):
        header, rows = table(passage.text) or ("", [])
        context = " ".join(dict.fromkeys([title, *passage.headings[-1:]])).strip()
        for row in rows:
            text = clip(spelled_out(header, row), _WINDOW_LENGTH)
            yield View("row", _under(context, text), position)


def _under(title: str, text: str) -> str:
    return f"{title}\n{text}" if title else text
