"""Drops our own earlier replies from a message that repeats them without quote marks."""

import re
from collections.abc import Iterator, Sequence

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")
_SENTENCE = re.compile(r"(?:[^.?!。？]++|[.?!](?=[^\s]))++[.?!。？]*\s*|[.?!。？]+\s*")
# A shorter run of our words is as likely to be the customer's answer, such as an order id.
_RUN = 6

_Words = tuple[str, ...]


def without_echoes(lines: Sequence[str], earlier: Sequence[str]) -> list[str]:
    """Line breaks may differ from ours, and an answer may follow our question on its line."""
    if not earlier:
        return list(lines)
    runs = {run for reply in earlier for run in _runs(_words(reply))}
    wholes = {whole for reply in earlier for whole in _short_but_ours(reply) if len(whole) >= 3}
    words = _words("\n".join(lines))
    ours = {at + step for at, run in enumerate(_runs(words)) if run in runs for step in range(_RUN)}
    kept, position = [], 0
    for line in lines:
        echoed, leading = 0, True
        for sentence in _SENTENCE.findall(line):
            said = _words(sentence)
            places = range(position, position + len(said))
            position += len(said)
            leading = leading and bool(said) and (said in wholes or ours.issuperset(places))
            echoed += len(sentence) * leading
        if not echoed or _WORD.search(line, echoed):
            kept.append(line[echoed:])
    return kept


def _words(text: str) -> _Words:
    return tuple(_WORD.findall(text.casefold()))


def _runs(words: _Words) -> Iterator[_Words]:
    return (words[start : start + _RUN] for start in range(len(words) - _RUN + 1))


def _short_but_ours(reply: str) -> Iterator[_Words]:
    """A whole reply, or a whole question, is ours however short."""
    yield _words(reply)
    for line in reply.splitlines():
        yield from (_words(part) for part in _SENTENCE.findall(line) if part.strip().endswith("?"))
