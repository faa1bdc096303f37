"""Drops our own earlier replies from a message that repeats them without quote marks."""

import re
from collections.abc import Iterator, Sequence

from deskhand.text.sentences import sentence_spans, split_sentences

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")
# A shorter run of our words is as likely to be the customer's answer, such as an order id.
_MIN_RUN = 6

_Words = tuple[str, ...]


def without_echoes(lines: Sequence[str], earlier: Sequence[str]) -> list[str]:
    """Line breaks may differ from ours, and an answer may follow our question on its line."""
    if not earlier:
        return list(lines)
    runs = {run for reply in earlier for run in _runs(_words(reply))}
    phrases = {each for reply in earlier for each in _whole_phrases(reply) if len(each) >= 3}
    starts = (at for at, run in enumerate(_runs(_words("\n".join(lines)))) if run in runs)
    repeated = {start + step for start in starts for step in range(_MIN_RUN)}
    kept, line_start = [], 0
    for line in lines:
        echo_end, position = 0, line_start
        for start, end in sentence_spans(line):
            words = _words(line[start:end])
            places = range(position, position + len(words))
            if not words or not (words in phrases or repeated.issuperset(places)):
                break
            echo_end, position = end, places.stop
        line_start += len(_words(line))
        if not echo_end:
            kept.append(line)
        elif _WORD.search(line, echo_end):
            kept.append(line[echo_end:].lstrip())
    return kept


def _words(text: str) -> _Words:
    return tuple(_WORD.findall(text.casefold()))


def _runs(words: _Words) -> Iterator[_Words]:
    return (words[start : start + _MIN_RUN] for start in range(len(words) - _MIN_RUN + 1))


def _whole_phrases(reply: str) -> Iterator[_Words]:
    """A whole reply, or a whole question, is ours however short."""
    yield _words(reply)
    yield from (_words(each) for each in split_sentences(reply) if each.endswith("?"))
