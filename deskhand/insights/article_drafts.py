"""Drafts an article for a gap from what agents replied, without anyone's personal details."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from deskhand.domain.actions import Reply
from deskhand.domain.base import digest
from deskhand.domain.events import AnyEvent
from deskhand.domain.models import Encoder
from deskhand.domain.payloads import Delivery, Interpretation, Verdict
from deskhand.domain.reviews import ReviewOutcome
from deskhand.domain.util.strings import one_line
from deskhand.insights.gaps import GapQuestion
from deskhand.insights.personal_details import (
    REMOVED,
    personal_in,
    without_greeting_and_signature,
    without_personal_details,
)
from deskhand.text.sentences import split_sentences

_MAX_REPLIES = 5
_SAME_POINT = 0.85
_TITLE_LENGTH = 120


@dataclass(frozen=True)
class ArticleDraft:
    title: str
    text: str
    replies: int
    """How many agents' replies it was made from."""


def draft_article(
    asked: Iterator[tuple[GapQuestion, Sequence[AnyEvent]]], encoder: Encoder
) -> ArticleDraft:
    """Takes each question with its conversation, the most typical first."""
    title, replies = "", list[str]()
    for question, events in asked:
        known = personal_in(events)
        title = title or _title(without_personal_details(question.text, known))
        if reply := next(_agents_replies(events, question.id), None):
            replies.append(without_greeting_and_signature(without_personal_details(reply, known)))
        if len(replies) == _MAX_REPLIES:
            break
    paragraphs = [each for reply in replies for each in re.split(r"\n\s*\n", reply) if each]
    return ArticleDraft(title, "\n\n".join(_distinct(paragraphs, encoder)), len(replies))


def _agents_replies(events: Sequence[AnyEvent], question_id: str) -> Iterator[str]:
    """What people wrote after the question. A draft that was approved as it stood is not theirs."""
    drafted, is_asked = set[str](), False
    for event in events:
        match event.data:
            case Interpretation(role="request", requests=requests):
                is_asked = is_asked or any(digest(each.text) == question_id for each in requests)
            case Verdict(action=Reply(text=text), approved_by=None):
                drafted.add(text)
            case Delivery(action=Reply(text=text), approved_by=str()) if is_asked:
                yield from {text} - drafted
            case Interpretation(role="agent_reply", text=text) if is_asked:
                yield text
            case ReviewOutcome(accepted=True, review=review) if is_asked:
                yield from {review.text or ""} - drafted if review.decision == "sent" else ()


def _title(question: str) -> str:
    sentences = [
        e for e in split_sentences(without_greeting_and_signature(question)) if REMOVED not in e
    ] or [question]
    return one_line(next((e for e in sentences if e.endswith("?")), sentences[0]), _TITLE_LENGTH)


def _distinct(paragraphs: Sequence[str], encoder: Encoder) -> list[str]:
    """Two that differ in a figure both stay, so that the writer sees that agents disagreed."""
    if not paragraphs:
        return []
    vectors, figures = encoder.encode(paragraphs), [re.findall(r"\d+", e) for e in paragraphs]
    kept: list[int] = []
    for at, vector in enumerate(vectors):
        if not any(vectors[e] @ vector >= _SAME_POINT and figures[e] == figures[at] for e in kept):
            kept.append(at)
    return [paragraphs[at] for at in kept]
