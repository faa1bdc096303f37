"""Tells apart the articles or tabs that cover one task for different models or platforms.

Such variants have the same title and headings but for one name: "Resetting the Tern Max" and
"Resetting the Tern Mini", or "Updating: macOS" and "Updating: Windows".
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from deskhand.context.search.hits import Hit, id_of, text_of
from deskhand.context.search.query import Query
from deskhand.context.search.terms import stems
from deskhand.text.markup.markdown import readable
from deskhand.text.negation import is_affirmed

_WORD = re.compile(r"\w+(?:[.+-]\w+)*")
_FIRST_PART = re.compile(r"[a-z]{3,}(?=[A-Z]+$)")
_ON = re.compile(r"\b(?:on|using) ")
_MAX_COMPARED = 12
_MAX_NAME_WORDS = 3
_MAX_OPTIONS = 5
_MIN_SHARED_WORDS = 0.3
# In log-odds. A variant that is further behind was ruled out by something in the conversation.
_NEAR_TIE = 2.0


class Selection(NamedTuple):
    matches: list[Hit]
    """Without the variants that would otherwise count as rivals."""
    options: tuple[str, ...] = ()
    """The names to ask the customer about, if they gave none and the answers differ."""
    alternatives: tuple[Hit, ...] = ()
    """The variants that those other names belong to."""


def on_named_subject(query: Query, matches: list[Hit]) -> list[Hit]:
    """A follow-up such as "And the kettle?" names the article that it moves on to.

    Its few words would otherwise be outweighed by the turns about the earlier subject.
    """
    named = set(stems(query.text))
    if not (matches and query.earlier and 0 < len(named) <= _MAX_NAME_WORDS):
        return matches
    if not named.isdisjoint(stems(f"{_label(matches[0])}\n{text_of(matches[0])}")):
        return matches
    chosen = next((each for each in matches if named <= set(stems(each.document.info.title))), None)
    return _without(matches, chosen, matches[:1]) if chosen else matches


def select_variant(query: Query, matches: list[Hit]) -> Selection:
    """`matches` have one passage each, best first."""
    variants = _variants(matches[0], matches[1:_MAX_COMPARED])
    for text in (query.text, *reversed(query.earlier_questions)):
        plain = _ON.sub("", text.casefold())
        mentioned = [name for name in variants if _spellings(name).search(plain)]
        named = [name for name in mentioned if is_affirmed(_spellings(name), plain)]
        if mentioned and not named and len(mentioned) < len(variants):
            # "I am not on Windows" rules that one out, though its words match best.
            denied = [variants.pop(name) for name in mentioned]
            return select_variant(query, _without(matches, next(iter(variants.values())), denied))
        if named:
            if len(named) > 1:
                return Selection(matches)
            chosen = variants.pop(named[0])
            return Selection(_without(matches, chosen, list(variants.values())))
    best = matches[0]
    rivals = {name: each for name, each in variants.items() if _competes(each, best)}
    if not 0 < len(rivals) < _MAX_OPTIONS:
        return Selection(matches)
    options = tuple(sorted([next(iter(variants)), *rivals], key=str.casefold))
    return Selection(_without(matches, best, list(rivals.values())), options, (*rivals.values(),))


def _variants(best: Hit, others: Sequence[Hit]) -> dict[str, Hit]:
    """The best passage and its variants, by name. Empty if it has none."""
    variants: dict[str, Hit] = {}
    for other in others:
        if names := _differing_names(best, other):
            variants = variants or {names[0]: best}
            if names[0] in variants:
                variants.setdefault(names[1], other)
    return variants


def _differing_names(one: Hit, other: Hit) -> tuple[str, str] | None:
    ours, theirs = _label_words(one), _label_words(other)
    # Aligning is slow, and most labels differ in too many words or in none.
    if ours == theirs or len(set(ours) ^ set(theirs)) > 2 * _MAX_NAME_WORDS:
        return None
    changes = [
        each for each in SequenceMatcher(a=ours, b=theirs).get_opcodes() if each[0] != "equal"
    ]
    if len(changes) != 1 or changes[0][0] != "replace":
        return None
    _, start, end, _, their_end = changes[0]
    if max(end, their_end) - start > _MAX_NAME_WORDS:
        return None
    words = [*ours[start:end], *theirs[start:their_end]]
    if all(word.replace(".", "").isdigit() for word in words):
        # A number needs the word before it. Within one doc, it mostly counts steps or examples.
        is_version = start and (id_of(one) != id_of(other) or "." in "".join(words))
        if not (is_version or (start and ours[start - 1].casefold() == "version")):
            return None
        start -= 1
    elif any(word.islower() and word.isalpha() for word in words) or not (
        _is_proper_name(ours[start:end], one) or _is_proper_name(theirs[start:their_end], other)
    ):
        return None
    return " ".join(ours[start:end]), " ".join(theirs[start:their_end])


def _label(hit: Hit) -> str:
    headings = hit.document.passages[hit.passage].headings
    return "\n".join(dict.fromkeys([hit.document.info.title, *headings]))


def _label_words(hit: Hit) -> list[str]:
    return _WORD.findall(_label(hit))


def _is_proper_name(words: Sequence[str], hit: Hit) -> bool:
    """It has capitals or digits inside, or keeps its capital in the middle of a sentence."""
    if not words[0][0].isalpha():
        return False
    if not words[0].isupper() and not (words[0].isalpha() and words[0].istitle()):
        return True
    text, word = readable(text_of(hit)), re.escape(words[0])
    in_sentence = re.search(rf"\b[a-z]+ (?:[A-Z]\w* ){{0,3}}{word}\b", f"{_label(hit)}\n{text}")
    return bool(in_sentence) and not re.search(rf"\b{word.lower()}\b", text)


def _spellings(name: str) -> re.Pattern[str]:
    """Spacing does not count, "v2" is "version 2", and "mac" is short for "macOS"."""
    words = _WORD.findall(name.casefold())
    spellings = [r"\W?".join(map(re.escape, words))]
    if words[-1][0].isdigit():
        spellings.append(rf"{re.escape(words[0][0])}\W?{re.escape(words[-1])}")
    if short := _FIRST_PART.match(name):
        spellings.append(short[0].casefold())
    return re.compile(rf"\b(?:{'|'.join(spellings)})\b")


def _competes(variant: Hit, best: Hit) -> bool:
    """It is as likely, and gives another answer to the same kind of question."""
    ours, theirs = set(stems(readable(text_of(best)))), set(stems(readable(text_of(variant))))
    is_alike = len(ours & theirs) >= _MIN_SHARED_WORDS * min(len(ours), len(theirs))
    return ours != theirs and is_alike and best.score - variant.score < _NEAR_TIE


def _without(matches: Sequence[Hit], chosen: Hit, others: Sequence[Hit]) -> list[Hit]:
    """The chosen variant comes first, with the best score that any variant had."""
    docs, labels = set(map(id_of, others)) - {id_of(chosen)}, set(map(_label, others))
    rest = (each for each in matches if id_of(each) not in docs and _label(each) not in labels)
    return [chosen.with_score(matches[0].score), *(each for each in rest if each is not chosen)]
