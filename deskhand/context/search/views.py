"""The texts that a doc is embedded as. Each leads back to a passage."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from deskhand.domain.documents import DocumentInfo, Passage, View
from deskhand.text.markup.markdown import clip, readable, spelled_out, table
from deskhand.text.sentences import split_sentences

VIEWS_FORMAT = 4
"""Raised whenever passages or views change, so that stored docs are split again."""

# With a title in front, this is about what the encoder reads.
_WINDOW_LENGTH = 900


def views(info: DocumentInfo, passages: Sequence[Passage]) -> tuple[View, ...]:
    if not passages:
        return ()
    title = clip(readable(info.title), 200)
    found = [
        View("title", _title_of(info, passages), 0),
        View("summary", _opening(title, passages), 0),
        *_windows(title, passages),
        *_questions(passages),
        *_rows(title, passages),
    ]
    return tuple(view for view in found if view.text)


def label_of(title: str, passage: Passage) -> str:
    """Where the passage stands: the doc's title and its innermost headings."""
    return ": ".join(filter(None, dict.fromkeys([title, *passage.headings[-2:]])))


def _title_of(info: DocumentInfo, passages: Sequence[Passage]) -> str:
    """A doc with no title goes by its first heading. Its first words would match by accident."""
    if info.title.strip():
        return clip(readable(info.title), 200)
    return clip(passages[0].headings[0], 100) if passages[0].headings else ""


def _opening(title: str, passages: Sequence[Passage]) -> str:
    """The start of the doc, across its sections. It stands for the doc's topic."""
    parts: dict[str, None] = {}
    for passage in passages:
        if sum(map(len, parts)) < _WINDOW_LENGTH and not table(passage.text):
            parts |= dict.fromkeys([*passage.headings, readable(passage.text)])
    parts.pop(title, None)
    return _under(title, next(_packed(" ".join(parts)), "")) if parts else ""


def _windows(title: str, passages: Sequence[Passage]) -> Iterator[View]:
    for position, passage in enumerate(passages):
        if not table(passage.text):
            for window in _packed(readable(passage.text)):
                yield View("passage", _under(label_of(title, passage), window), position)


def _packed(text: str) -> Iterator[str]:
    """The text in runs of whole sentences that the encoder can read to their end."""
    window = ""
    for sentence in split_sentences(text):
        for part in wrap(sentence, _WINDOW_LENGTH):
            if window and len(window) + len(part) > _WINDOW_LENGTH:
                yield window
                window = ""
            window = f"{window} {part}".lstrip()
    if window:
        yield window


def _questions(passages: Sequence[Passage]) -> Iterator[View]:
    seen: tuple[str, ...] = ()
    for position, passage in enumerate(passages):
        if passage.headings != seen and passage.headings and passage.headings[-1].endswith("?"):
            yield View("question", passage.headings[-1], position)
        seen = passage.headings


def _rows(title: str, passages: Sequence[Passage]) -> Iterator[View]:
    for position, passage in enumerate(passages):
        header, rows = table(passage.text) or ("", [])
        for row in rows:
            text = clip(spelled_out(header, row), _WINDOW_LENGTH)
            yield View("row", _under(label_of(title, passage), text), position)


def _under(title: str, text: str) -> str:
    return f"{title}\n{text}" if title else text
