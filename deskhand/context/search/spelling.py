"""Corrects typos in an English question, preferring the words that the team's own texts use."""

import re
from collections.abc import Callable, Sequence
from functools import cache

from spellchecker import SpellChecker

CountInDocs = Callable[[Sequence[str]], list[int]]
"""For each word, how many of those texts hold it in some form."""

# Parts of addresses, paths, codes and contractions are not words to correct.
_WORD = re.compile(r"(?<![\w'’./@-])[A-Za-z][a-z]{3,19}(?![\w'’/@-]|\.\w)")
# A long ticket has enough right words, and its odd ones are mostly pasted.
_MAX_TEXT_LENGTH = 400
_MIN_CAPITALISED_LENGTH = 6


def correct_typos(text: str, count_in_docs: CountInDocs) -> str:
    if len(text) > _MAX_TEXT_LENGTH:
        return text
    return _WORD.sub(lambda match: _corrected(match[0], count_in_docs), text)


def is_word(word: str) -> bool:
    return word in _dictionary()


def _corrected(written: str, count_in_docs: CountInDocs) -> str:
    word, dictionary = written.lower(), _dictionary()
    may_be_a_name = written != word
    if word in dictionary or (may_be_a_name and len(word) < _MIN_CAPITALISED_LENGTH):
        return written
    if any(count_in_docs([word])):
        return written
    edits = sorted(filter(str.isalpha, dictionary.edit_distance_1(word) - {word}))
    in_docs = {edit: n for edit, n in zip(edits, count_in_docs(edits), strict=True) if n}
    if in_docs:
        return max(in_docs, key=lambda edit: (edit in dictionary, in_docs[edit], dictionary[edit]))
    real_words = [edit for edit in edits if edit in dictionary and not may_be_a_name]
    return max(real_words, key=dictionary.__getitem__, default=written)


@cache
def _dictionary() -> SpellChecker:
    return SpellChecker(language="en", distance=1)
