"""Checks what a reply says about a record's true, false and empty fields."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from deskhand.inference.grounding.findings import BLOCKING_WEIGHT, MISMATCH_WEIGHT, Finding
from deskhand.inference.grounding.polarity import denials
from deskhand.inference.grounding.records import RecordField
from deskhand.inference.grounding.sources import Sources, spellings
from deskhand.inference.grounding.tokens import Sentence, WordToken, tokenize
from deskhand.inference.grounding.vocabulary import (
    AUXILIARIES,
    CONJUNCTIONS,
    DENYING_PREFIXES,
    SUBJECTS,
    are_opposites,
    stem,
)

# Parts of a field's name that a sentence about it leaves out.
_FILLERS = frozenset({"good", "flag", "enabled", "available", "allowed", "accepts", "business"})
_LACKING = frozenset({"lack", "lacks", "lacking", "absence", "non", "instead"})
_ABSENT = frozenset({"unavailable", "disabled", "off", "false", "absent", "missing"})
_ADMITS_IGNORANCE = re.compile(
    r"\b(?:unknown|unclear|unspecified|whether|no (?:\w+ )?(?:information|details?|data|record)"
    r"|(?:not|n['’]t) (?:\w+ )?(?:know|specif|mention|list|state|clear|record|disclos|indicat)"
    r"|(?:information|details?)\b.{0,80}\b(?:not|unavailable)|not \w+ (?:\w+ )?information)",
    re.IGNORECASE,
)

AttributeName = tuple[str, ...]


class Attributes:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        short = [f.value for f in sources.fields if isinstance(f.value, str) and not f.is_prose]
        self._words_in_values = set(re.findall(r"\w+", " ".join(short).lower()))
        self._by_name: dict[AttributeName, list[RecordField]] = defaultdict(list)
        for field in dict.fromkeys(sources.fields):
            is_state = not isinstance(field.value, str) or field.value.isalpha()
            if is_state and (name := _name(field.name)):
                self._by_name[name].append(field)
        self._by_key: dict[str, set[AttributeName]] = defaultdict(set)
        for name, named in self._by_name.items():
            for word in (name[-1], "".join(name), *(str(field.value).lower() for field in named)):
                self._by_key[stem(word)].add(name)

    def _candidates(self, claim: Sentence) -> Iterator[tuple[AttributeName, list[RecordField]]]:
        """The fields that the claim may be about, so that a large record stays cheap."""
        keys = spellings(claim.words)
        keys |= {key.removeprefix(prefix) for key in keys for prefix in DENYING_PREFIXES}
        names = {name for key in keys for name in self._by_key.get(key, ())}
        return ((name, self._by_name[name]) for name in sorted(names))

    def covers(self, claim: Sentence) -> bool:
        """Whether the claim names a field whose truth is checked here."""
        return any(
            _mention(name, claim.words)
            for name, named in self._candidates(claim)
            if any(not isinstance(field.value, str) for field in named)
        )

    def findings(self, claim: Sentence) -> Iterator[Finding]:
        if _ADMITS_IGNORANCE.search(claim.text):
            return
        for name, named in self._candidates(claim):
            if mention := _mention(name, claim.words):
                at, reversed_ = mention
                affirmed = _is_denied(claim.words, at) == reversed_
                meant = [field for field in named if self._is_meant(field, claim, at)]
                if meant and not any(_agrees(field, affirmed, claim, at) for field in meant):
                    yield from self._mismatch(meant[0], name, affirmed, claim)
            yield from _denied_values(named, claim)

    def _mismatch(
        self, field: RecordField, name: Sequence[str], affirmed: bool, claim: Sentence
    ) -> Iterator[Finding]:
        # The record's free text, such as a note, may say what its fields do not.
        mentions = ((each, _mention(name, each.words)) for each in self._sources.prose)
        backed = any(at and _is_denied(each.words, at[0]) != affirmed for each, at in mentions)
        if field.value is not None:
            reason = f"the record has “{field.name}” as {str(field.value).lower()}"
            yield Finding(claim.span, reason, BLOCKING_WEIGHT / 2 if backed else MISMATCH_WEIGHT)
        elif not backed:
            yield Finding(claim.span, f"the record leaves “{field.name}” empty")

    def _is_meant(self, field: RecordField, claim: Sentence, at: int) -> bool:
        """In "Mill Street" and "a lot of" a word is no field, unless its group is the topic."""
        measures = any(token.word == "of" for token in claim.words[at + 1 : at + 2])
        if not (measures or field.name in self._words_in_values):
            return True
        return any(stem(word) in claim.content for word in field.group.split())


def _name(name: str) -> AttributeName:
    words = [token for sentence in tokenize(name) for token in sentence.words]
    while words and (not words[0].is_content or words[0].word in _FILLERS):
        del words[0]
    return tuple(t.word for t in words if t.word not in _FILLERS | {"at", "on", "is", "for"})


def _mention(name: Sequence[str], words: Sequence[WordToken]) -> tuple[int, bool] | None:
    """Where the words name the field, and whether by its opposite, as "unverified" does."""
    keys, joined = [stem(word) for word in name], stem("".join(name))
    for at, token in enumerate(words):
        if joined in spellings(words[at : at + 2]) - {t.key for t in words[at + 1 : at + 2]}:
            return at, False
        reversed_ = token.key.endswith(keys[-1]) and are_opposites(token.key, keys[-1])
        if token.key == keys[-1] or reversed_:
            nearby = {each.key for each in words[max(at - 5, 0) : at + 5]}
            if nearby.issuperset(keys[:-1]):
                return at, reversed_
    return None


def _is_denied(words: Sequence[WordToken], at: int) -> bool:
    """A "not" reaches over a list, both in "no A, B or C" and in "A and B are not offered"."""
    negators = set(denials(words))
    for back in range(at - 1, -1, -1):
        contrasts = [token.word for token in words[back : back + 2]] == ["rather", "than"]
        if back in negators or words[back].word in _LACKING or contrasts:
            return True
        if _starts_statement(words, back):
            break
    for ahead in range(at + 1, len(words)):
        if words[ahead].word in AUXILIARIES and not _starts_statement(words, ahead - 1):
            following = words[ahead + 1 : ahead + 3]
            absent = any(token.word in _ABSENT for token in following)
            return absent or bool(negators & {ahead + 1, ahead + 2})
        if _starts_statement(words, ahead) or ahead in negators:
            break
    return False


def _starts_statement(words: Sequence[WordToken], at: int) -> bool:
    word = words[at].word
    if word == "and" and at + 1 < len(words):
        following = words[at + 1].word
        is_verb = following in AUXILIARIES or following in ("offers", "provides", "accepts")
        after_pause = words[at - 1].followed_by_pause
        return is_verb or following in SUBJECTS or (after_pause and following in ("the", "your"))
    acts = any(token.word in ("can", "may", "will") for token in words[at + 1 : at + 2])
    is_subject = word in SUBJECTS or word in ("the", "this", "your", "our") or acts
    return word in CONJUNCTIONS or (is_subject and at > 0 and words[at - 1].followed_by_pause)


def _agrees(field: RecordField, affirmed: bool, claim: Sentence, at: int) -> bool:
    if isinstance(field.value, str):
        # Only "no warranty" denies that there is one; "the status is not shipped" does not.
        return not any(0 < at - negator <= 3 for negator in denials(claim.words))
    return field.value is affirmed


def _denied_values(named: Sequence[RecordField], claim: Sentence) -> Iterator[Finding]:
    """Catches "has not shipped" where the only status is "shipped"."""
    values = {stem(field.value.lower()) for field in named if isinstance(field.value, str)}
    for at in denials(claim.words) if len(values) == 1 else ():
        denied = next((token for token in claim.words[at:] if token.is_content), None)
        if denied and denied.key in values:
            yield Finding(claim.span, f"the record has “{named[0].name}” as {denied.word}")
