"""What several replies have in common, without what was written for one customer.

Rules miss some names and cannot tell a promise from a policy. So a word stays only if several
customers were sent it in the same place.
"""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from deskhand.context.search.terms import STOP_WORDS, stem_each
from deskhand.handlers.verify.checks.consistency import makes_commitment
from deskhand.insights.personal_details import REMOVED, without_greeting_and_signature
from deskhand.saved_replies.agent_replies import AgentReply
from deskhand.saved_replies.recognition import WORD, spelling
from deskhand.templates.saved_replies import BLANK, blank
from deskhand.text.quantities import find_quantities, is_money
from deskhand.text.sentences import sentence_spans

MIN_CUSTOMERS = 3

_MAX_COMPARED = 30
_MAX_TRIED = 5
_MIN_WORDS_PER_BLANK = 16
_LABELS = {"word": "detail", "id": "number"}
_NAME = rf"(?:[A-ZÀ-Þ][\w'’-]*|{re.escape(REMOVED)})"
# On social media a reply ends in its writer's initials, and in "1/2" if it runs on.
_END_MARKS = re.compile(
    rf"(?:\s*(?:[\^*~]|(?<=[.!?] )[-–/]) ?{_NAME}(?: [A-Z])?\.?|\s+\(?\d/\d\)?)+$"
)
_OPENING = re.compile(rf"\A(?:@\w+ +)*(?:\w+(?: \w+)?, {_NAME}[.!]+ +)?")
_ADDRESSED = re.compile(
    rf"(\b[a-zß-ÿ][\w'’]*), {_NAME}(?=[.!?;]|$)|, {re.escape(REMOVED)}(?=[.!?])"
)
# "I", or the first word of a sentence, unless a comma follows as it does a name.
_ORDINARY_CAPITAL = re.compile(r"I\b|(?:^|(?<=[.!?] )|(?<=[.!?]  ))[\w'’]++(?!,)", re.MULTILINE)
_TOKEN = re.compile(rf"{re.escape(REMOVED)}|{WORD.pattern}")


class _Token(NamedTuple):
    start: int
    end: int
    key: str
    kind: str
    """`word`, `name`, or what a blank for it would ask for."""


def body_of(reply: str) -> str:
    """Without its greeting, its signature and the name by which it addresses the customer."""
    reply = html.unescape(reply).strip()
    text = _END_MARKS.sub("", reply)
    # A reply that runs on into a second message may stop in the middle of a sentence.
    is_cut = "1/" in reply[len(text) :] and not text.endswith((".", "!", "?"))
    if is_cut or text.endswith(("...", "…")):
        text = text[: max((start for start, _ in sentence_spans(text)), default=0)]
    text = _OPENING.sub("", text)
    return _ADDRESSED.sub(lambda found: found[1] or "", without_greeting_and_signature(text))


def shared_wording(replies: Sequence[AgentReply]) -> str:
    """Takes one reply for each customer, the most typical first."""
    compared = replies[:_MAX_COMPARED]
    tokens = [_tokens(each.text) for each in compared]
    asked = {each.key for reply in compared for each in _tokens(reply.question)} - STOP_WORDS
    versions = [
        _agreed_wording(reply.text, own, tokens, asked)
        for reply, own in zip(compared[:_MAX_TRIED], tokens, strict=False)
    ]
    return max(versions, key=_words_saved)


def _words_saved(wording: str) -> int:
    """The words that an agent need not type. Filling in a blank costs about as much as four."""
    rest, blanks = BLANK.subn("", wording)
    return len(WORD.findall(rest)) - 4 * blanks


def _agreed_wording(
    text: str, tokens: list[_Token], replies: list[list[_Token]], asked: set[str]
) -> str:
    """One reply, without the words that the other replies do not share."""
    support, varied = _support(tokens, replies)
    own = {e for at, e in enumerate(tokens) if not _is_shared(e, support[at], len(replies), asked)}
    # A blank for a name makes sense only where most of the replies have some name.
    stray = {
        each
        for at, each in enumerate(tokens)
        if each in own
        and _needs_name(text, each)
        and 2 * (support[at] + varied[at]) <= len(replies)
    }
    kept, position = [], 0
    for start, end in sentence_spans(text):
        inside = [each for each in tokens if start <= each.start < end]
        unshared = [each for each in inside if each in own]
        counts = [
            support[at] for at, each in enumerate(tokens) if each in inside and each not in own
        ]
        is_sound = stray.isdisjoint(inside) and not _is_rare_promise(text[start:end], counts)
        if is_sound and _can_be_blanked(inside, unshared, asked):
            kept += [text[position:start], _with_blanks(text, start, end, unshared)]
        position = end
    return "".join(kept).strip()


def _is_rare_promise(sentence: str, counts: list[int]) -> bool:
    """Two customers may be one person with two addresses, or two who were made an exception."""
    return makes_commitment(sentence) and min(counts, default=0) < MIN_CUSTOMERS


def _needs_name(text: str, token: _Token) -> bool:
    """Whether it is a name that cannot simply go, as one that addresses the customer can."""
    is_address = text.endswith(", ", 0, token.start) or text.startswith(", ", token.end)
    return token.kind == "name" and not is_address


def _can_be_blanked(sentence: list[_Token], unshared: list[_Token], asked: set[str]) -> bool:
    """A blank can stand for a name, a figure or the customer's own word, but not for a phrase."""
    if any(each.kind == "word" and each.key in STOP_WORDS for each in unshared):
        return False
    phrasing = sum(each.kind == "word" and each.key not in asked for each in unshared)
    return len(sentence) > 2 * len(unshared) and len(sentence) >= _MIN_WORDS_PER_BLANK * phrasing


def _tokens(text: str) -> list[_Token]:
    figures = {each.span: each for each in reversed(find_quantities(text))}
    tokens, position = list[_Token](), 0
    for (start, end), figure in sorted(figures.items()):
        if start >= position:
            kind = "amount" if is_money(figure.unit) else figure.kind
            tokens += _words(text, position, start)
            tokens.append(_Token(start, end, spelling(text[start:end]), kind))
            position = end
    return [*tokens, *_words(text, position, len(text))]


def _words(text: str, start: int, end: int) -> Iterator[_Token]:
    for found in _TOKEN.finditer(text, start, end):
        kind = "word"
        if found[0] == REMOVED:
            kind = "detail"
        elif any(map(str.isdigit, found[0])):
            kind = "id"
        elif found[0][0].isupper() and not _ORDINARY_CAPITAL.match(text, found.start()):
            kind = "name"
        # By its stem, "our Agents" is not taken for a name that "our Agent" lacks.
        key = spelling(found[0])
        is_stemmed = kind in ("word", "name") and key not in STOP_WORDS
        yield _Token(*found.span(), stem_each([key])[0] if is_stemmed else key, kind)


def _support(
    tokens: list[_Token], replies: list[list[_Token]]
) -> tuple[Counter[int], Counter[int]]:
    """For each token's place, how many replies have it there, and how many another name."""
    support, varied = Counter[int](), Counter[int]()
    matcher = SequenceMatcher(b=[e.key for e in tokens], autojunk=False)
    for other in replies:
        matcher.set_seq1([each.key for each in other])
        for change, other_start, other_end, start, end in matcher.get_opcodes():
            if change == "equal":
                support.update(range(start, end))
            elif any(each.kind in ("name", "detail") for each in other[other_start:other_end]):
                varied.update(range(start, end))
    return support, varied


def _is_shared(token: _Token, support: int, customers: int, asked: set[str]) -> bool:
    match token.kind:
        case "word":
            return support >= max(2, customers / 3)
        case "name":
            return support >= max(MIN_CUSTOMERS, customers / 2)
        case "number" | "link":
            # A number that a customer gave, such as a flight's, belongs to their case.
            return support == customers and token.key not in asked
    return False


def _with_blanks(text: str, start: int, end: int, unshared: list[_Token]) -> str:
    parts, position = list[str](), start
    for token in unshared:
        before, after = text[position : token.start], text[token.end : end]
        position = token.end
        if token.kind == "name" and token.start == start and after.startswith(", "):
            position += len(", ")
        elif token.kind == "name" and before.endswith(", ") and not re.match(r" ?\w", after):
            parts.append(before.removesuffix(", "))
        elif before.strip() or not parts:
            parts += [before, blank(_LABELS.get(token.kind, token.kind))]
    sentence = "".join([*parts, text[position:end]])
    return sentence[:1].upper() + sentence[1:] if text[start].isupper() else sentence
